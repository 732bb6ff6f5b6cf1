package node_test

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

var (
	stepNodes    = flag.Int("nodes", 1000, "the simulated nodes of BenchmarkWideStep")
	stepPrograms = flag.String("programs", "", "a folder with torsion and torsion-node, instead of building them")
)

// The one real mom has no part in the job. It relays the commands, as that of a submit host does.
const wideConfig = `package cluster
server: {name: "wide", hosts: ["head"], defaultQueue: "batch", allowNodeSubmit: true}
nodes: {"n[1-%[1]d]": np: 1, login: np: 1}
queues: batch: hosts: ["n[1-%[1]d]"]
web: listen: "127.0.0.1:0"
`

// wideCluster is a real server and a real mom, and one job on all of many simulated nodes.
type wideCluster struct {
	testing.TB
	dir, bin    string
	address     string
	server, mom *exec.Cmd
	direct      *api.Client
	job         job.ID

	running, launched atomic.Int64
	// mood is what the tasks do.
	mood atomic.Pointer[mood]
	// written is the bytes that the tasks have written.
	written atomic.Int64
}

// mood is one step's course: the tasks are silent until flood is closed, and write all they can until end is.
type mood struct{ flood, end chan struct{} }

// BenchmarkWideStep runs the real srun with a task on each node. Each figure is the median of the runs.
func BenchmarkWideStep(b *testing.B) {
	c := newWideCluster(b)
	b.Run("Start", func(b *testing.B) { c.repeat(b, (*wideCluster).timeStart) })
	b.Run("Output", func(b *testing.B) { c.repeat(b, (*wideCluster).timeOutput) })
}

// reporter takes one run's figure.
type reporter func(unit string, value float64)

func (c *wideCluster) repeat(b *testing.B, run func(*wideCluster, reporter)) {
	c.TB = b
	figures := map[string][]float64{}
	for b.Loop() {
		run(c, func(unit string, value float64) { figures[unit] = append(figures[unit], value) })
	}
	b.ReportMetric(0, "ns/op")
	for unit, values := range figures {
		slices.Sort(values)
		b.ReportMetric(values[len(values)/2], unit)
	}
}

// startStep returns when every node has been told to launch its task.
func (c *wideCluster) startStep() (*exec.Cmd, *mood) {
	m := &mood{make(chan struct{}), make(chan struct{})}
	c.mood.Store(m)
	c.launched.Store(0)
	srun := c.command("srun", "--jobid", c.job.String(), "task")
	c.start(srun)
	c.until(func() bool { return int(c.launched.Load()) == *stepNodes })
	return srun, m
}

func (c *wideCluster) timeStart(report reporter) {
	processes := map[string]int{"server": c.server.Process.Pid, "relay": c.mom.Process.Pid, "nodes": os.Getpid()}
	before := map[string]time.Duration{}
	for name, pid := range processes {
		before[name] = c.processorTime(pid)
	}
	began := time.Now()
	srun, m := c.startStep()
	report("start-ms", milliseconds(time.Since(began)))
	processes["srun"] = srun.Process.Pid
	for name, pid := range processes {
		report(name+"-cpu-ms", milliseconds(c.processorTime(pid)-before[name]))
	}
	close(m.end)
	close(m.flood)
	c.must(srun.Wait())
}

func (c *wideCluster) timeOutput(report reporter) {
	srun, m := c.startStep()
	c.timeSubmissions("quiet", report)
	c.written.Store(0)
	began := time.Now()
	before := c.processorTime(c.server.Process.Pid)
	close(m.flood)
	c.timeSubmissions("flood", report)
	megabytes := float64(c.written.Load()) / 1e6
	report("flood-MB/s", megabytes/time.Since(began).Seconds())
	report("server-cpu-ms/MB", milliseconds(c.processorTime(c.server.Process.Pid)-before)/megabytes)
	close(m.end)
	c.must(srun.Wait())
}

// command calls the server through the real mom, so a submission shares that with the step's output.
func (c *wideCluster) command(name string, args ...string) *exec.Cmd {
	cmd := exec.Command(c.path(name), args...)
	cmd.Env = append(os.Environ(), api.SocketVariable+"="+c.path("mom.sock"))
	cmd.Stderr = os.Stderr
	return cmd
}

func (c *wideCluster) timeSubmissions(label string, report reporter) {
	var times []time.Duration
	for range 100 {
		time.Sleep(10 * time.Millisecond)
		qsub := c.command("qsub", "-h", c.path("script"))
		began := time.Now()
		c.must(qsub.Run())
		times = append(times, time.Since(began))
	}
	slices.Sort(times)
	report(label+"-qsub-median-ms", milliseconds(times[len(times)/2]))
	report(label+"-qsub-p99-ms", milliseconds(times[len(times)*99/100]))
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

func newWideCluster(b *testing.B) *wideCluster {
	dir, err := os.MkdirTemp("", "wide") // short enough for a socket
	c := &wideCluster{TB: b, dir: dir, bin: *stepPrograms}
	c.must(err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	if c.bin == "" {
		c.bin = dir
		out, err := exec.Command("go", "build", "-trimpath", "-o", dir, "../../cmd/torsion", "../../cmd/torsion-node").CombinedOutput()
		if err != nil {
			b.Fatalf("build the programs: %v\n%s", err, out)
		}
	}
	for _, name := range []string{"srun", "qsub"} {
		c.must(os.Symlink(filepath.Join(c.bin, "torsion-node"), c.path(name)))
	}
	c.must(os.WriteFile(c.path("script"), []byte("true\n"), 0o600))
	c.startServer()
	c.must(c.enrol("login"))
	c.mom = exec.Command(filepath.Join(c.bin, "torsion-node"), "mom", "--local", "--name", "login",
		"--server", c.address, "--state", c.path("login"), "--socket", c.path("mom.sock"))
	c.start(c.mom)
	c.awaitAnswer(api.NewClient(c.path("mom.sock")))
	var nodes errgroup.Group
	nodes.SetLimit(32)
	for i := range *stepNodes {
		nodes.Go(func() error { return c.connectNode(fmt.Sprint("n", i+1)) })
	}
	c.must(nodes.Wait())

	wide := &api.Submission{Options: job.Options{Name: "wide"}, WorkDir: "/", Dialect: job.Slurm}
	wide.Resources.Nodes = resource.NodeSpec(fmt.Sprint(*stepNodes))
	receipt, err := c.direct.Submit(b.Context(), wide)
	c.must(err)
	c.job = receipt.ID
	c.until(func() bool { return int(c.running.Load()) == *stepNodes })
	return c
}

// startServer uses local mode, in which root may have jobs too.
func (c *wideCluster) startServer() {
	c.must(os.Mkdir(c.path("config"), 0o700))
	c.must(os.WriteFile(c.path("config/cluster.cue"), fmt.Appendf(nil, wideConfig, *stepNodes), 0o600))
	l, err := net.Listen("tcp", "127.0.0.1:0")
	c.must(err)
	defer l.Close()
	c.address = l.Addr().String()
	port, err := l.(*net.TCPListener).File()
	c.must(err)
	defer port.Close()
	c.server = exec.Command(filepath.Join(c.bin, "torsion"), "server", "--local", "--host", "head",
		"--config", c.path("config"), "--state", c.path("state"), "--socket", c.path("server.sock"))
	c.server.ExtraFiles = []*os.File{port}
	c.start(c.server)
	c.direct = api.NewClient(c.path("server.sock"))
	c.awaitAnswer(c.direct)
}

// enrol leaves the host's credentials in a folder of its name.
func (c *wideCluster) enrol(host string) error {
	dir := c.path(host)
	err := os.Mkdir(dir, 0o755)
	if err != nil {
		return err
	}
	key, err := pki.PublicKey(dir)
	if err != nil {
		return err
	}
	credentials, err := c.direct.Enrol(c.Context(), host, api.Enrolment{PublicKey: key})
	if err != nil {
		return err
	}
	return pki.Install(dir, credentials)
}

func (c *wideCluster) start(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	c.must(cmd.Start())
	c.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM) // it may have ended
		_ = cmd.Wait()
	})
}

func (c *wideCluster) awaitAnswer(client *api.Client) {
	c.until(func() bool {
		_, err := client.Identity(c.Context())
		return err == nil
	})
}

func (c *wideCluster) processorTime(pid int) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	c.must(err)
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	c.must(err)
	return (user + system) * 10 * time.Millisecond
}

func (c *wideCluster) path(name string) string { return filepath.Join(c.dir, name) }

func (c *wideCluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *wideCluster) until(holds func() bool) {
	c.Helper()
	for giveUp := time.Now().Add(time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			c.Fatal("gave up waiting")
		}
	}
}
