package head_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/porttest"
)

// bigCluster is a server process with a site's queue and history, and a simulated mom for each node.
type bigCluster struct {
	*headtest.Rig
	nodes int
	work  *workload
	moms  []*simulatedMom
	// etcd is the member's URL, or empty for the embedded store.
	etcd   string
	member *os.Process
	server *exec.Cmd
	// down is locked while the server restarts.
	down sync.RWMutex

	starts   atomic.Int64
	sessions atomic.Int64
	rounds   int
	running  chan runningJob
	// ending has an element for each end that the server has yet to answer.
	ending chan struct{}
}

type runningJob struct {
	mom *simulatedMom
	key link.Key
}

// endsUnderWay keeps the cluster about full while jobs end as fast as the server can take them.
const endsUnderWay = 1000

// newBigCluster has neither started its server nor connected its moms.
func newBigCluster(b *testing.B, nodes int, onEtcd bool) *bigCluster {
	dir, err := os.MkdirTemp("", "scale")
	headtest.Must(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	c := &bigCluster{
		Rig:   &headtest.Rig{TB: b, Dir: dir, Root: api.NewClient(filepath.Join(dir, "sock"))},
		nodes: nodes, work: newWorkload(*scaleAlike),
		running: make(chan runningJob, 64*nodes), ending: make(chan struct{}, endsUnderWay),
	}
	c.Address = porttest.Reserve(c)
	c.run("go", "build", "-o", dir, "../../cmd/torsion")
	b.Cleanup(c.killServer)

	kept := filepath.Join(*scaleKeep, fmt.Sprintf("nodes=%d,alike=%d,etcd=%t", nodes, *scaleAlike, onEtcd))
	_, err = os.Stat(kept)
	if *scaleKeep != "" && err == nil {
		c.run("tar", "-xf", kept, "-C", dir)
	} else {
		c.prepare(onEtcd)
	}
	if *scaleKeep != "" && err != nil {
		c.run("tar", "-cf", kept, "-C", dir, "--exclude", "./torsion", ".")
	}
	c.run("sync", "-f", dir) // or the first commits would wait for all that
	if onEtcd {
		c.startEtcd()
	}
	c.writeConfig("")
	c.makeMoms()
	return c
}

// prepare leaves the configuration and a full store in the cluster's folder.
func (c *bigCluster) prepare(onEtcd bool) {
	if onEtcd {
		stop := c.startEtcd()
		defer stop()
	}
	headtest.Must(c, os.Mkdir(filepath.Join(c.Dir, "config"), 0o700))
	c.writeConfig("")
	c.startServer()
	c.killServer()
	c.fill()
}

// writeConfig saves the site's file with more lines at its end.
func (c *bigCluster) writeConfig(more string) {
	draft := filepath.Join(c.Dir, "draft")
	headtest.Must(c, os.WriteFile(draft, []byte(siteFile(c.nodes)+more), 0o600))
	headtest.Must(c, os.Rename(draft, filepath.Join(c.Dir, "config", "cluster.cue")))
}

func (c *bigCluster) run(program string, args ...string) {
	out, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		c.Fatalf("%s: %v: %s", program, err, out)
	}
}

func (c *bigCluster) startServer() {
	c.server = exec.Command(filepath.Join(c.Dir, "torsion"), "server", "--host", "head", "--listen", c.Address,
		"--config", filepath.Join(c.Dir, "config"), "--state", filepath.Join(c.Dir, "state"), "--socket", filepath.Join(c.Dir, "sock"))
	if c.etcd != "" {
		c.server.Args = append(c.server.Args, "--etcd", c.etcd)
	}
	log, err := os.Create(filepath.Join(c.Dir, "log"))
	headtest.Must(c, err)
	defer log.Close()
	c.server.Stderr = log
	headtest.Must(c, c.server.Start())
	c.until(func() bool {
		_, err := c.Root.Identity(context.Background())
		return err == nil
	})
}

func (c *bigCluster) killServer() {
	if c.server != nil {
		_ = c.server.Process.Kill()
		_ = c.server.Wait()
	}
}

func (c *bigCluster) until(holds func() bool) {
	for giveUp := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			c.Fatal("gave up waiting")
		}
	}
}

func (c *bigCluster) peakMemory() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.server.Process.Pid))
	headtest.Must(c, err)
	kb, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	headtest.Must(c, err)
	return kb / 1024
}

// processorTime is what a process has used.
func (c *bigCluster) processorTime(pid int) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	headtest.Must(c, err)
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	headtest.Must(c, err)
	return (user + system) * 10 * time.Millisecond
}

// processorTimes is that of the server, the simulated moms and etcd.
func (c *bigCluster) processorTimes() (times [3]time.Duration) {
	times[0] = c.processorTime(c.server.Process.Pid)
	times[1] = c.processorTime(os.Getpid())
	if c.member != nil {
		times[2] = c.processorTime(c.member.Pid)
	}
	return times
}

// submission is a job of the site's usual kinds, without dependencies.
func (c *bigCluster) submission() *api.Submission {
	c.work.left = 0
	_, sub := c.work.next(job.ID{})
	return sub
}

func (c *bigCluster) submit(sub *api.Submission) job.ID {
	if os.Geteuid() == 0 {
		sub.As = "nobody"
	}
	receipt, err := c.Root.Submit(context.Background(), sub)
	headtest.Must(c, err)
	return receipt.ID
}

func (c *bigCluster) connectMoms() {
	for _, m := range c.moms {
		go m.keepSession(c.Context())
	}
	c.awaitMoms()
}

// awaitMoms waits until each has begun one more session.
func (c *bigCluster) awaitMoms() {
	c.rounds++
	c.until(func() bool { return int(c.sessions.Load()) >= c.rounds*len(c.moms) })
}

// awaitFull waits until there is a job for each node, and no more start.
func (c *bigCluster) awaitFull() {
	var starts int64
	var changed time.Time
	c.until(func() bool {
		if now := c.starts.Load(); now != starts {
			starts, changed = now, time.Now()
		}
		return int(starts) >= c.nodes && time.Since(changed) > time.Second && c.hasNoMoreToStart()
	})
}

// awaitBackup waits for the one that a server takes at its start. The next is an hour away, so it is no part of the usual load.
func (c *bigCluster) awaitBackup() {
	c.until(func() bool {
		time.Sleep(100 * time.Millisecond)
		status, err := c.Root.StatusWithoutJobs(c.Context())
		headtest.Must(c, err)
		return status.Backups.Kept > 0
	})
}

// hasNoMoreToStart asks the loop for something, which comes after any batch that is under way.
func (c *bigCluster) hasNoMoreToStart() bool {
	starts := c.starts.Load()
	c.submit(c.submission())
	time.Sleep(200 * time.Millisecond)
	return c.starts.Load() <= starts+1
}

// endJobs ends running jobs, the oldest first, until that many more have started. It pauses for the given time after
// each, or until a start. One end need not make one start: its room may be kept for a wide job.
func (c *bigCluster) endJobs(starts int, pause time.Duration) {
	for goal := c.starts.Load() + int64(starts); c.starts.Load() < goal; {
		c.ending <- struct{}{}
		r := <-c.running
		r.mom.end(r.key)
		for until := time.Now().Add(pause); c.starts.Load() < goal && time.Now().Before(until); {
			time.Sleep(100 * time.Microsecond)
		}
	}
}

// endAnswered makes room for another end. After a restart the server may answer one twice.
func (c *bigCluster) endAnswered() {
	select {
	case <-c.ending:
	default:
	}
}
