package power

import (
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxStopping bounds the off scripts that run at once. They are never queued: one that ran late could find jobs on its node.
const maxStopping = 64

// Changes is the nodes to switch, by their place in the list.
type Changes struct {
	Off, On []int
	// Due is when there may be more although nothing has happened, or sched.Never.
	Due sched.Time
}

// Balance wakes the nodes that jobs need, keeps the spares, and switches off the rest once they have been idle for long enough.
// The demand is worked out only if it can matter.
func Balance(nodes []Node, p *spec.Power, now time.Time, demand func() sched.Demand) Changes {
	c := Changes{Due: sched.Never}
	var asleep, tired []int
	stopping := 0
	for i := range nodes {
		switch n := &nodes[i]; {
		case !n.Switchable || n.Offline:
		case n.State == api.PowerAsleep:
			asleep = append(asleep, i)
		case n.State == api.PowerStopping && n.Switched.IsZero():
			stopping++
		case n.IdleSince.IsZero():
		case n.sleepsAt(p) > sched.At(now):
			c.Due = min(c.Due, n.sleepsAt(p))
		default:
			tired = append(tired, i)
		}
	}
	if len(asleep)+len(tired) == 0 {
		return c
	}
	d := demand()
	c.Due = min(c.Due, d.Due)
	idle, coming := countSpares(nodes, d)
	for _, i := range asleep {
		needed := d.Now[nodes[i].Name]
		if !needed && idle+coming >= p.Spare {
			continue
		}
		c.On = append(c.On, i)
		if !needed {
			coming++
		}
	}
	for _, i := range slices.Backward(tired) {
		name := nodes[i].Name
		if !d.Now[name] && !d.Soon[name] && idle > p.Spare && stopping+len(c.Off) < maxStopping {
			c.Off = append(c.Off, i)
			idle--
		}
	}
	return c
}

// sleepsAt rounds up, so that no node goes early.
func (n *Node) sleepsAt(p *spec.Power) sched.Time {
	at := n.IdleSince.Add(p.IdleTime.Std())
	if n.KeepUntil.After(at) {
		at = n.KeepUntil
	}
	return sched.At(at.Add(time.Second - 1))
}

// countSpares counts the empty nodes that no job is about to take: those that are on, and those that are waking.
func countSpares(nodes []Node, d sched.Demand) (idle, coming int) {
	for i := range nodes {
		switch n := &nodes[i]; {
		case !n.Switchable || n.Offline || d.Now[n.Name]:
		case n.State == api.PowerWaking:
			coming++
		case !n.IdleSince.IsZero():
			idle++
		}
	}
	return idle, coming
}

// Closure is what the scheduler is told of a node that is saving power.
func (s Status) Closure(p *spec.Power) sched.Closure {
	if s.State == api.PowerWaking {
		return sched.Closure{Kind: sched.Waking, Back: sched.At(s.Since) + sched.Time(p.WakeTime)}
	}
	return sched.Closure{Kind: sched.Asleep}
}
