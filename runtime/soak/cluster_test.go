//go:build soak

package soak

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
)

const (
	serverName    = "soak"
	serverAddress = "127.0.0.1:15001"

	simulatedNodes = 200
	realNodes      = 4

	nodeDownAfter = 3 * time.Second
	nodeLostAfter = 15 * time.Second
)

// A full spool fails starts, and nobody is there to clear an offline mark.
const config = `package cluster
server: {name: %q, hosts: ["head"], keepCompleted: 1, nodeDownAfter: %.0f, nodeLostAfter: %.0f, maxStartFailures: 1000000}
server: jobHistory: maxSize: "16gb"
nodes: {"sim[1-%[4]d]": np: 16, "real[1-%[5]d]": np: 4}
queues: {simulated: hosts: ["sim[1-%[4]d]"], real: hosts: ["real[1-%[5]d]"]}
usecp: [{host: "*", from: "/", to: "/"}]
web: listen: "127.0.0.1:0"
`

// cluster is a real server, real and simulated moms, and the ledger of their jobs.
type cluster struct {
	*testing.T
	dir       string
	client    *api.Client
	server    *daemon
	real      []*daemon
	simulated []*simulatedMom
	ledger    *ledger
}

func (c *cluster) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) path(names ...string) string {
	return filepath.Join(c.dir, filepath.Join(names...))
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{T: t, dir: os.Getenv(isolatedVariable), ledger: newLedger(t)}
	for _, folder := range []string{"config", "home", "work", "logs", "keys"} {
		c.must(os.Mkdir(c.path(folder), 0o755))
	}
	t.Setenv(api.HomeVariable, c.path("home"))
	text := fmt.Appendf(nil, config, serverName, nodeDownAfter.Seconds(), nodeLostAfter.Seconds(), simulatedNodes, realNodes)
	c.must(os.WriteFile(c.path("config", "cluster.cue"), text, 0o644))

	var running sync.WaitGroup
	t.Cleanup(func() {
		running.Wait()
		c.cleanUp()
	})
	c.server = c.newDaemon("server")
	c.server.inherits = []*os.File{c.listen()}
	running.Go(func() {
		c.server.keepRunning(t.Context(), t, filepath.Join(*programs, "torsion"), "server", "--local", "--host", "head",
			"--config", c.path("config"), "--state", c.path("server", "state"), "--socket", c.path("sock"))
	})
	c.client = api.NewClient(c.path("sock"))
	c.client.Patience = 2 * time.Minute
	c.until("the server answers", func() bool {
		_, err := c.client.Identity(t.Context())
		return err == nil
	})

	for i := range realNodes {
		mom := c.newDaemon(fmt.Sprint("real", i+1))
		c.enrol(mom.name, string(mom.disk))
		c.real = append(c.real, mom)
		running.Go(func() {
			mom.keepRunning(t.Context(), t, filepath.Join(*programs, "torsion-node"), "mom", "--local", "--name", mom.name,
				"--server", serverAddress, "--state", string(mom.disk), "--bin", *programs)
		})
	}
	for i := range simulatedNodes {
		name := fmt.Sprint("sim", i+1)
		c.must(os.Mkdir(c.path("keys", name), 0o700))
		c.enrol(name, c.path("keys", name))
		secure, err := pki.ClientConfig(c.path("keys", name))
		c.must(err)
		mom := newSimulatedMom(name, secure, c.ledger)
		c.simulated = append(c.simulated, mom)
		running.Go(func() { mom.keepSession(t.Context()) })
	}
	return c
}

// listen opens the moms' port, which a server in local mode inherits. Only in that mode may root run jobs.
func (c *cluster) listen() *os.File {
	l, err := net.Listen("tcp", serverAddress)
	c.must(err)
	defer l.Close()
	file, err := l.(*net.TCPListener).File()
	c.must(err)
	return file
}

func (c *cluster) newDaemon(name string) *daemon {
	d := &daemon{name: name, disk: disk(c.path(name)), log: c.path("logs", name)}
	c.must(d.disk.mount())
	return d
}

func (c *cluster) enrol(host, dir string) {
	key, err := pki.PublicKey(dir)
	c.must(err)
	credentials, err := c.client.Enrol(c.Context(), host, api.Enrolment{PublicKey: key})
	c.must(err)
	c.must(pki.Install(dir, credentials))
}

// cleanUp follows the end of the daemons.
func (c *cluster) cleanUp() {
	var commands []*exec.Cmd
	if c.Failed() && *evidence != "" {
		commands = append(commands, exec.Command("cp", "-r", c.dir, *evidence))
	}
	for _, mom := range c.real {
		commands = append(commands, exec.Command(filepath.Join(*programs, "torsion-node"), "mom-purge", "--state", string(mom.disk)))
	}
	for _, cmd := range commands {
		out, err := cmd.CombinedOutput()
		if err != nil {
			c.Errorf("%v: %v: %s", cmd, err, out)
		}
	}
}

// patience is how long the cluster may go without progress.
const patience = 2 * time.Minute

func (c *cluster) until(what string, holds func() bool) {
	c.Helper()
	for giveUp := time.Now().Add(patience); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(giveUp) {
			c.logUnfinished()
			c.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (c *cluster) logUnfinished() {
	ctx, cancel := context.WithTimeout(c.Context(), 10*time.Second)
	defer cancel()
	list, err := c.client.Jobs(ctx, api.JobQuery{})
	if err != nil {
		c.Log(err)
	}
	for _, j := range list.Jobs[:min(len(list.Jobs), 10)] {
		c.Logf("%s is in state %v: %s\n%+v", j.ID, j.State, j.Comment, j.Attempt)
	}
}

// awaitEmpty returns when every job has left qstat and the simulated moms.
func (c *cluster) awaitEmpty() {
	listed := func() int {
		status, err := c.client.Status(c.Context())
		c.must(err)
		return status.Jobs.Total()
	}
	for left := listed(); left > 0; left = listed() {
		c.until("another job ends", func() bool { return listed() < left })
	}
	for _, mom := range c.simulated {
		c.until(mom.name+" is told to forget its attempts", mom.isEmpty)
	}
}
