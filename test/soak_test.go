//go:build soak

package test

import (
	"bufio"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var soakJobs = flag.Int("jobs", 10_000, "how many jobs the soak runs among the kills")

const soakConfig = `package cluster
server: {name: "soak", defaultQueue: "batch", keepCompleted: 1}
nodes: "n[1-4]": np: 4
queues: batch: {}
usecp: [{host: "*", from: "/", to: "/"}]
web: listen: "127.0.0.1:0"
`

var soakDaemons = []string{"server.pid", "nodes/n1/mom.pid", "nodes/n2/mom.pid", "nodes/n3/mom.pid", "nodes/n4/mom.pid"}

type soak struct {
	*testing.T
	dir    string
	client *api.Client
	mu     sync.Mutex
	want   map[string]int // exit status by id
}

func (s *soak) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func startSoak(t *testing.T) *soak {
	s := &soak{T: t, dir: t.TempDir(), want: map[string]int{}}
	s.must(os.WriteFile(filepath.Join(s.dir, "cluster.cue"), []byte(soakConfig), 0o644))
	cmd := exec.Command(filepath.Join(bin, "torsion"), "local", "--state", "state", "--", "sh", "-c", `echo "$TORSION_SOCKET"; exec cat`)
	cmd.Dir, cmd.Env = s.dir, append(os.Environ(), api.HomeVariable+"="+s.dir)
	stdin, err := cmd.StdinPipe()
	s.must(err)
	stdout, err := cmd.StdoutPipe()
	s.must(err)
	s.must(cmd.Start())
	t.Cleanup(func() {
		stdin.Close()
		s.must(cmd.Wait())
	})
	socket, err := bufio.NewReader(stdout).ReadString('\n')
	s.must(err)
	s.client = api.NewClient(strings.TrimSpace(socket))
	s.client.Patience = 2 * time.Minute
	return s
}

// run submits jobs from several clients, each of which waits for its job. One in ten spans two nodes, and one has output.
func (s *soak) run(jobs int) {
	const clients = 25
	var all sync.WaitGroup
	for range clients {
		all.Go(func() {
			for i := range jobs / clients {
				status := rand.IntN(100)
				sub := &api.Submission{WorkDir: s.dir, Options: job.Options{Name: "job", Shell: "/bin/sh", Join: "oe"}}
				sub.Script = fmt.Appendf(nil, "echo $PBS_JOBID >>runs; echo $PBS_JOBID; exit %d", status)
				if i%10 == 1 {
					sub.Resources.Nodes = "2"
				}
				if i%10 != 2 {
					sub.Stdout.Path = "/dev/null"
				}
				receipt, err := s.client.Submit(s.Context(), sub)
				if err != nil {
					s.Error(err)
					return
				}
				id := receipt.ID.On("soak")
				if j, err := s.client.Await(s.Context(), receipt.ID); err != nil || j.ExitStatus == nil || *j.ExitStatus != status {
					s.Errorf("%s exits %d, but: %v %+v", id, status, err, j.Events)
				}
				if output, _ := os.ReadFile(filepath.Join(s.dir, "job.o"+receipt.ID.String())); i%10 == 2 && string(output) != id+"\n" {
					s.Errorf("the output of %s is %q", id, output)
				}
				s.mu.Lock()
				s.want[id] = status
				s.mu.Unlock()
			}
		})
	}
	all.Wait()
}

func (s *soak) pid(file string) int {
	text, err := os.ReadFile(filepath.Join(s.dir, "state", file))
	s.must(err)
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	s.must(err)
	return pid
}

// killUntil kills the server and the moms, as often the one as the others.
func (s *soak) killUntil(done <-chan struct{}) (kills int) {
	last := map[string]int{}
	for {
		select {
		case <-done:
			return kills
		case <-time.After(rand.N(time.Second)):
		}
		daemon := soakDaemons[rand.IntN(2)*(1+rand.IntN(4))]
		if pid := s.pid(daemon); pid != last[daemon] && syscall.Kill(pid, syscall.SIGKILL) == nil {
			last[daemon] = pid
			kills++
		}
	}
}

type footprint struct{ descriptors, privateKB, goroutines int }

func number(pattern string, text []byte) int {
	n, _ := strconv.Atoi(string(regexp.MustCompile(`(?m)` + pattern).FindSubmatch(text)[1]))
	return n
}

// measure sums over the daemons, once the finished jobs have left qstat.
func (s *soak) measure() (f footprint) {
	status, err := s.client.Status(s.Context())
	for ; err == nil && status.Jobs.Total() > 0; status, err = s.client.Status(s.Context()) {
		time.Sleep(100 * time.Millisecond)
	}
	s.must(err)
	for _, daemon := range soakDaemons {
		proc := fmt.Sprint("/proc/", s.pid(daemon))
		open, err := os.ReadDir(proc + "/fd")
		s.must(err)
		memory, err := os.ReadFile(proc + "/status")
		s.must(err)
		f.descriptors, f.privateKB = f.descriptors+len(open), f.privateKB+number(`^RssAnon:\s*(\d+)`, memory)
	}
	answer, err := http.Get(strings.TrimSuffix(status.Web.URL, "/") + "/metrics")
	s.must(err)
	defer answer.Body.Close()
	metrics, err := io.ReadAll(answer.Body)
	s.must(err)
	f.goroutines = number(`^torsion_process_goroutines (\d+)`, metrics)
	return f
}

func (s *soak) checkRecords() {
	runs, err := os.ReadFile(filepath.Join(s.dir, "runs"))
	s.must(err)
	ran, ended := map[string]int{}, map[string]int{}
	for id := range strings.FieldsSeq(string(runs)) {
		ran[id]++
	}
	days, _ := filepath.Glob(filepath.Join(s.dir, "state/server/accounting/*"))
	for _, day := range days {
		book, err := os.ReadFile(day)
		s.must(err)
		for _, record := range regexp.MustCompile(`;E;([^;]*);.* Exit_status=(\d+) `).FindAllStringSubmatch(string(book), -1) {
			if record[2] == strconv.Itoa(s.want[record[1]]) {
				ended[record[1]]++
			}
		}
	}
	for id := range s.want {
		if ran[id] != 1 || ended[id] != 1 {
			s.Errorf("%s ran %d times, and has %d true end records", id, ran[id], ended[id])
		}
	}
	if len(ran) != len(s.want) {
		s.Errorf("%d jobs were acknowledged, and %d ran", len(s.want), len(ran))
	}
}

func TestSoak(t *testing.T) {
	s := startSoak(t)
	done := make(chan struct{})
	go func() {
		s.run(*soakJobs)
		close(done)
	}()
	t.Logf("%d jobs, %d kills", *soakJobs, s.killUntil(done))

	// A kill would hide a leak, so growth is measured without.
	s.run(*soakJobs / 5)
	before := s.measure()
	s.run(*soakJobs / 2)
	after := s.measure()
	t.Logf("before %d more jobs: %+v; after: %+v", *soakJobs/2, before, after)
	if after.descriptors > before.descriptors+20 || after.goroutines > before.goroutines+10 || after.privateKB > before.privateKB*3/2 {
		t.Error("the daemons grow")
	}
	s.checkRecords()
}
