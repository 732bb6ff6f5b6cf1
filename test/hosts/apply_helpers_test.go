//go:build hosts

package hosts

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// lab is a configuration with node1 as the server, one queue, and whatever follows.
func lab(more string) string {
	return "server: {name: \"lab\", hosts: [\"node1\"], defaultQueue: \"batch\"}\nqueues: batch: {}\n" + more + "\n"
}

// daemons changes whenever a unit on one of the hosts is restarted.
func (b *bed) daemons(hosts ...string) (ids string) {
	b.t.Helper()
	for _, host := range hosts {
		ids += b.Root(host, "systemctl show -p InvocationID torsion-server torsion-mom torsion-jobs torsion-store").OK()
	}
	return ids
}

// keepsDaemons fails if what is done restarts a unit on one of the hosts.
func (b *bed) keepsDaemons(do func(), hosts ...string) {
	b.t.Helper()
	before := b.daemons(hosts...)
	if do(); b.daemons(hosts...) != before {
		b.t.Fatalf("a unit was restarted on one of %v", hosts)
	}
}

// isSettled checks that there is nothing to do, and that apply does nothing.
func (b *bed) isSettled(hosts ...string) {
	b.t.Helper()
	b.keepsDaemons(func() { b.Torsion("apply").Exits(0).Says("No changes").Omits("done") }, hosts...)
}

func (b *bed) isBare(host string) {
	b.t.Helper()
	const traces = `shopt -s nullglob dotglob; echo /usr/local/bin/* /{usr/local/lib,usr/local/libexec,etc,var/lib}/torsio[n] /etc/systemd/system/{,*/}torsion* /etc/systemd/logind.conf.d/*torsion*
		systemctl list-units --all --no-legend 'torsion*'; pgrep -l 'torsion|sleep'; find /sys/fs/cgroup -name 'torsion*'`
	if left := b.Root(host, traces).OK(); left != "" {
		b.t.Fatalf("left on %s: %s", host, left)
	}
}

// runsJobOn has alice submit from node1 and checks the output.
func (b *bed) runsJobOn(node string) {
	b.t.Helper()
	b.As("alice", "node1", fmt.Sprintf(`rm -f out; echo 'echo ran on $(cat $PBS_NODEFILE)' | qsub -l nodes=%s -W block=true -o out && cat out`, node)).
		Exits(0).Says("ran on " + node)
}

// heldJob is one of alice's that runs until it is released, and then exits with 7.
type heldJob struct {
	*bed
	id, server, node, pid string
}

func (b *bed) startJob(server, node, options string) heldJob {
	b.t.Helper()
	const script = `echo $$ >/tmp/$PBS_JOBID.pid; until [ -e /tmp/$PBS_JOBID.go ]; do sleep 0.3; done; echo released; exit 7`
	id := b.As("alice", server, fmt.Sprintf("echo '%s' | qsub -N held -l nodes=%s %s", script, node, options)).OK()
	b.Until(node, "test -s /tmp/"+id+".pid")
	return heldJob{b, id, server, node, b.Root(node, "cat /tmp/"+id+".pid").OK()}
}

func (j heldJob) stillRuns() {
	j.t.Helper()
	j.Root(j.node, fmt.Sprintf("kill -0 %s && grep -x %[1]s /tmp/%s.pid", j.pid, j.id)).Exits(0)
	j.Root(j.server, "qstat -f "+j.id).Exits(0).Says("job_state = R", "start_count = 1")
}

func (j heldJob) release() { j.Root(j.node, "touch /tmp/"+j.id+".go").Exits(0) }

func (j heldJob) hasFinished() {
	j.t.Helper()
	j.Until(j.server, "qstat -f "+j.id+" | grep -q 'job_state = C'")
	number, _, _ := strings.Cut(j.id, ".")
	j.Root(j.server, fmt.Sprintf("qstat -f %s; cat /home/alice/held.o%s", j.id, number)).Says("exit_status = 7", "start_count = 1", "released")
}

// anotherRelease is a folder of programs with other digests than the built ones.
// Replacements name a file to stand in for a program.
func anotherRelease(t testing.TB, replacements map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range []string{"torsion", "torsion-node", "torsion-store"} {
		source, ok := replacements[name]
		if !ok {
			source = filepath.Join(binDir, name)
		}
		content, err := os.ReadFile(source)
		if err != nil {
			t.Fatal(err)
		}
		writeFile(t, filepath.Join(dir, name), string(content)+dir)
	}
	return dir
}

// background is a command on the laptop that goes on while the test does.
type background struct {
	t     testing.TB
	cmd   *exec.Cmd
	Stdin io.WriteCloser

	mu     sync.Mutex
	output strings.Builder
	spoke  chan struct{}
}

func (b *bed) start(args ...string) *background {
	b.t.Helper()
	p := &background{t: b.t, cmd: b.Laptop(args...), spoke: make(chan struct{}, 1)}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	p.Stdin, _ = p.cmd.StdinPipe()
	if err := p.cmd.Start(); err != nil {
		b.t.Fatal(err)
	}
	b.t.Cleanup(func() {
		if r := p.stop(syscall.SIGKILL); b.t.Failed() {
			b.t.Log(r)
		}
	})
	return p
}

func (p *background) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case p.spoke <- struct{}{}:
	default:
	}
	return p.output.Write(data)
}

func (p *background) said() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// awaits does not poll, since a test may mean to kill the command before its next step.
func (p *background) awaits(text string) {
	p.t.Helper()
	for tired := time.After(patience); !strings.Contains(p.said(), text); {
		select {
		case <-p.spoke:
		case <-tired:
			p.t.Fatalf("gave up waiting until the output has %s", text)
		}
	}
}

func (p *background) wait() result {
	_ = p.cmd.Wait() // the status says it
	return result{t: p.t, command: p.cmd.String(), Stdout: p.said(), Status: p.cmd.ProcessState.ExitCode()}
}

func (p *background) stop(signal syscall.Signal) result {
	_ = p.cmd.Process.Signal(signal) // it may have ended
	return p.wait()
}
