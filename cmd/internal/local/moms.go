package local

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

const (
	// maxNodes keeps a large production configuration from exhausting a laptop: each mom is a process.
	maxNodes     = 1000
	startTimeout = 2 * time.Minute
	followEvery  = 200 * time.Millisecond
)

type mom struct {
	*daemon
	revision int64 // in force when it was started
}

// awaitNodes starts a mom for each node, and returns once all have reported.
func (c *cluster) awaitNodes(ctx context.Context, server *daemon) (api.Status, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("the nodes are not up after %s", startTimeout))
	defer cancel()
	for pause := 2 * time.Millisecond; ; pause = min(pause+time.Millisecond, followEvery) {
		status, err := c.client.StatusWithoutJobs(ctx)
		if err == nil {
			if err := c.matchMoms(status); err != nil {
				return status, err
			}
			if !slices.ContainsFunc(status.Hosts, func(h api.Host) bool { return h.Revision == 0 }) {
				c.say("cluster %s is up with %s", status.Name, countNodes(len(status.Hosts)))
				c.tellRefusal(status)
				c.tellDashboard(status.Web)
				return status, nil
			}
		}
		if err := server.trouble(); err != nil {
			return status, err
		}
		for _, mom := range c.moms {
			if err := mom.trouble(); err != nil {
				return status, err
			}
		}
		select {
		case <-ctx.Done():
			return status, context.Cause(ctx)
		case <-time.After(pause):
		}
	}
}

func countNodes(n int) string {
	if n == 1 {
		return "1 node"
	}
	return fmt.Sprint(n, " nodes")
}

// follow keeps the moms equal to the nodes as the configuration is edited, and says what became of each edit.
func (c *cluster) follow(ctx context.Context, last api.Status) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(followEvery):
		}
		status, err := c.client.StatusWithoutJobs(ctx)
		if err != nil { // the server is restarting
			continue
		}
		err = c.matchMoms(status)
		if status.Revision != last.Revision {
			c.say("revision %d is in force", status.Revision)
			if err != nil {
				c.say("%v", err)
			}
		}
		if status.Refused != nil && (last.Refused == nil || !slices.Equal(status.Refused.Findings, last.Refused.Findings)) {
			c.tellRefusal(status)
		}
		if status.Web != nil && (last.Web == nil || *status.Web != *last.Web) {
			c.tellDashboard(status.Web)
		}
		last = status
	}
}

func (c *cluster) tellRefusal(status api.Status) {
	if status.Refused != nil {
		c.say("the files were refused, and revision %d stays in force:\n%s", status.Revision, strings.Join(status.Refused.Findings, "\n"))
	}
}

func (c *cluster) tellDashboard(web *api.WebStatus) {
	if web != nil {
		c.say("dashboard: %s", cmp.Or(web.Error, web.URL))
	}
}

func (c *cluster) matchMoms(status api.Status) error {
	if len(status.Hosts) > maxNodes {
		return fmt.Errorf("the configuration has %d nodes, and local mode runs at most %d", len(status.Hosts), maxNodes)
	}
	declared := map[string]bool{}
	for _, h := range status.Hosts {
		declared[h.Name] = true
		if mom := c.moms[h.Name]; mom != nil && h.Key == "" && mom.revision != status.Revision {
			c.stopMom(h.Name) // it may have been removed and declared again, so it must enrol again
			delete(c.moms, h.Name)
		}
		if c.moms[h.Name] == nil {
			c.moms[h.Name] = &mom{c.startMom(h.Name), status.Revision}
		}
	}
	for name := range c.moms {
		if !declared[name] {
			c.stopMom(name)
			delete(c.moms, name)
		}
	}
	return nil
}

func (c *cluster) momState(name string) string { return filepath.Join(c.state, "nodes", name) }

func (c *cluster) startMom(name string) *daemon {
	enrolled := false // only once, so that a mom can restart while the server is away
	return c.startDaemon(&daemon{
		name: "the mom of " + name,
		argv: []string{
			c.torsionNode, "mom", "--local", "--name", name, "--server", c.address,
			"--state", c.momState(name), "--bin", c.bin, "--job-socket", c.socket,
		},
		files: filepath.Join(c.momState(name), "mom"),
		before: func(ctx context.Context) (err error) {
			if !enrolled {
				err = c.enrol(ctx, name)
				enrolled = err == nil
			}
			return err
		},
	})
}

// enrol does for a mom what apply does over SSH.
func (c *cluster) enrol(ctx context.Context, name string) error {
	if err := os.MkdirAll(c.momState(name), 0o755); err != nil {
		return err
	}
	key, err := c.momCommand(name, "mom-key", nil)
	if err != nil {
		return err
	}
	credentials, err := api.NewClient(c.socket).Enrol(ctx, name, api.Enrolment{PublicKey: key})
	if err != nil {
		return err
	}
	text, err := json.Marshal(credentials)
	if err != nil {
		return err
	}
	_, err = c.momCommand(name, "mom-credentials", bytes.NewReader(text))
	return err
}

func (c *cluster) momCommand(name, command string, stdin io.Reader) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.Command(c.torsionNode, command, "--state", c.momState(name))
	cmd.Stdin, cmd.Stderr, cmd.SysProcAttr = stdin, &stderr, detached()
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(out), nil
}

// stopMom stops a mom and then its jobs, which would outlive it.
func (c *cluster) stopMom(name string) {
	c.moms[name].stop()
	if _, err := c.momCommand(name, "mom-purge", nil); err != nil {
		c.say("jobs may be left on %s: %v", name, err)
	}
}

func (c *cluster) stopMoms() {
	var stopping sync.WaitGroup
	for name := range c.moms {
		stopping.Go(func() { c.stopMom(name) })
	}
	stopping.Wait()
}
