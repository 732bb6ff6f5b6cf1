package rolling

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// headRest is how long a rebooted head has to catch up with the others before the next one goes.
const headRest = 15 * time.Second

// Node is a node of a run, with what the server knows of it.
type Node struct {
	Name string
	Turn
	Head bool
	// Ready says that its mom has reported and it is not being switched off. Gone says that it has long been silent, and is not asleep.
	Ready, Gone bool
	// Asleep is a node that power saving wakes once it drains.
	Asleep bool
	// Booted is the boot that its mom last reported, and Unhealthy why a health check fails.
	Booted, Unhealthy string
	Jobs              int
	// FreeAt orders the nodes by when their jobs should have ended.
	FreeAt int64
}

// Cluster is what a step needs to know besides the nodes.
type Cluster struct {
	Now time.Time
	// Listening is since when this server could have heard a node.
	Listening   time.Time
	Restoration int64
	Heads       int
	// HeadAway is a head without a session, if there is one, and HeadGone one that has long been so.
	HeadAway, HeadGone string
	// Servers is how many could lead. ServerGone says that one has long been missing although its head is up.
	Servers    int
	ServerGone bool
}

// sparesHead reports whether the cluster goes on without one of its heads, or has no other to wait for.
func (c Cluster) sparesHead() bool { return c.Heads == 1 || c.HeadAway == "" && c.Servers >= c.Heads }

// Step moves the run and the nodes' turns on. It reports whether there is more to come.
func (r *Run) Step(nodes []Node, c Cluster) (more bool) {
	if r.State == api.RebootRunning && r.Restoration != c.Restoration {
		r.State = api.RebootStopped
		r.Why = "the server was restored from a backup, which does not know the nodes that were rebooted since"
	}
	for i := range nodes {
		r.follow(&nodes[i], c)
	}
	if r.State == api.RebootRunning {
		r.giveTurns(nodes, c)
	}
	for i := range nodes {
		n := &nodes[i]
		if n.Stage == api.RebootDraining && (r.State != api.RebootRunning || n.Gone) {
			n.enter(api.RebootWaiting, c)
		}
		more = more || n.Stage.Out() || n.Stage.Ahead() && r.State == api.RebootRunning
	}
	if !more && r.State == api.RebootRunning {
		r.State = api.RebootFinished
	}
	return more
}

func (n *Node) enter(stage api.RebootStage, c Cluster) {
	n.Stage = stage
	n.Since = c.Now
}

// follow moves on a node that is out of service.
func (r *Run) follow(n *Node, c Cluster) {
	if !n.Stage.Out() {
		return
	}
	rebooted := n.Ready && n.Booted != "" && n.Booted != n.Boot
	// Another head may have failed while the command ran.
	if n.Stage == api.RebootUpdating && n.Updated && (!n.Head || rebooted || c.sparesHead()) {
		n.enter(api.RebootRebooting, c) // which is over at once if the command has rebooted the node itself
	}
	if n.Stage == api.RebootRebooting && rebooted {
		n.Stage = api.RebootChecking // one timeout covers both stages
	}
	if n.Stage == api.RebootChecking && n.Ready && n.Unhealthy == "" {
		n.Why = ""
		n.enter(api.RebootDone, c)
		return
	}
	n.Why = cmp.Or(n.Why, r.overdue(n, c))
	if n.Why == "" {
		return
	}
	n.enter(api.RebootFailed, c)
	if r.State == api.RebootRunning {
		r.State = api.RebootStopped
		r.Why = n.Name + ": " + n.Why
	}
}

// overdue is why a node that is out is given up, or empty.
func (r *Run) overdue(n *Node, c Cluster) string {
	waited := min(c.Now.Sub(n.Since), c.Now.Sub(c.Listening))
	switch {
	case n.Stage == api.RebootUpdating && waited >= r.CommandTimeout && n.Updated:
		return "the command has succeeded, but another head does not work, so this one was not rebooted"
	case n.Stage == api.RebootUpdating && waited >= r.CommandTimeout:
		return fmt.Sprintf("the command did not end within %s, and may still be running", r.CommandTimeout)
	case n.Stage == api.RebootUpdating || waited < r.Timeout:
		return ""
	case !n.Ready:
		return fmt.Sprintf("it did not come back within %s", r.Timeout)
	case n.Stage == api.RebootChecking:
		return fmt.Sprintf("it was not healthy within %s: %s", r.Timeout, n.Unhealthy)
	}
	return fmt.Sprintf("it did not reboot within %s", r.Timeout)
}

// giveTurns takes out the nodes that are empty, and drains those that will be so soonest. Heads go last, one at a time.
func (r *Run) giveTurns(nodes []Node, c Cluster) {
	var line, heads, gone []*Node
	out, rested := 0, true
	for i := range nodes {
		switch n := &nodes[i]; {
		case n.Stage.Out():
			out++
		case !n.Stage.Ahead():
			rested = rested && (!n.Head || n.Stage != api.RebootDone || c.Now.Sub(n.Since) >= headRest)
		case n.Gone:
			gone = append(gone, n)
		case n.Ready && n.Booted == "":
			n.skip("its mom cannot reboot it; torsion apply installs one that can", c)
		case n.Head:
			heads = append(heads, n)
		default:
			line = append(line, n)
		}
	}
	switch {
	case len(line) > 0:
		r.takeOut(line, r.Batch-out, c)
	case out > 0:
	case len(heads) == 0:
		for _, n := range gone {
			n.skip("it is down", c)
		}
	case c.HeadGone != "":
		for _, n := range heads {
			n.skip(fmt.Sprintf("it is a head, and head %s is down", c.HeadGone), c)
		}
	case c.ServerGone:
		for _, n := range heads {
			n.skip(fmt.Sprintf("it is a head, and the server works on only %d of the %d heads: see torsion doctor", c.Servers, c.Heads), c)
		}
	case c.sparesHead() && (rested || c.Heads == 1):
		r.takeOut(heads, 1, c)
	}
}

func (n *Node) skip(why string, c Cluster) {
	n.enter(api.RebootSkipped, c)
	n.Why = why
}

// takeOut gives so many places to the nodes in line. An empty one does not wait behind one that drains.
func (r *Run) takeOut(line []*Node, places int, c Cluster) {
	waits := func(n *Node) int {
		if n.Stage == api.RebootWaiting {
			return 1
		}
		return 0
	}
	slices.SortStableFunc(line, func(a, b *Node) int { return cmp.Or(waits(a)-waits(b), cmp.Compare(a.FreeAt, b.FreeAt)) })
	for _, n := range line {
		if places <= 0 || n.Jobs > 0 || !n.Ready {
			continue
		}
		places--
		n.Boot = n.Booted
		if r.Command != "" {
			n.enter(api.RebootUpdating, c)
		} else {
			n.enter(api.RebootRebooting, c)
		}
	}
	for _, n := range line {
		if n.Stage == api.RebootWaiting && places > 0 && (n.Ready || n.Asleep) {
			n.enter(api.RebootDraining, c)
		}
		if n.Stage == api.RebootDraining {
			places--
		}
	}
}
