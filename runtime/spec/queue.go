package spec

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Queue is an execution queue, or a routing queue if Route is set.
type Queue struct {
	Enabled   bool     `json:"enabled"`
	Started   bool     `json:"started"`
	NeedNodes []string `json:"neednodes,omitempty"`

	Default resource.List `json:"default,omitzero"`
	Min     resource.List `json:"min,omitzero"`
	Max     resource.List `json:"max,omitzero"`

	// Route lists the destinations in order of preference. Routing makes a
	// routing queue of one that has none yet.
	Route         []string `json:"route,omitempty"`
	Routing       bool     `json:"routing,omitempty"`
	FromRouteOnly bool     `json:"fromRouteOnly,omitempty"`
	ACL           ACL      `json:"acl,omitzero"`

	// Zero is no limit.
	MaxQueuable     int `json:"maxQueuable,omitempty"`
	MaxUserQueuable int `json:"maxUserQueuable,omitempty"`
	MaxRunning      int `json:"maxRunning,omitempty"`
	MaxUserRun      int `json:"maxUserRun,omitempty"`
	MaxGroupRun     int `json:"maxGroupRun,omitempty"`

	// Nil leaves the server's setting in force.
	KeepCompleted *resource.Duration `json:"keepCompleted,omitempty"`
	KillDelay     *resource.Duration `json:"killDelay,omitempty"`

	QueuePolicy
}

// Routes reports whether the queue passes jobs on instead of running them.
func (q Queue) Routes() bool { return q.Routing || len(q.Route) > 0 }

// maxQueues is the most queues of one cluster.
const maxQueues = 1000

func (c *checker) checkQueues() {
	queues := names(c.Queues)
	if len(queues) == 0 {
		c.at("queues").warnf("there are no queues, so no job can be submitted")
	}
	if len(queues) > maxQueues {
		c.at("queues").errorf("there are more than %d queues", maxQueues)
		return
	}
	for _, name := range queues {
		q, here := c.Queues[name], c.at("queues", name)
		here.at("neednodes").needs(q.NeedNodes)
		here.checkResources(q.Default, q.Min, q.Max)
		here.checkBounds(q.Default, q.Min, q.Max)
		c.checkInherited(name)
		for i, destination := range q.Route {
			here.at("route").index(i).oneOf("queue", destination, queues)
		}
		if loop := c.routeBetween(name, name, map[string]bool{}); loop != nil {
			here.at("route").errorf("jobs would go round in a circle: %s, %s", name, strings.Join(loop, ", "))
		}
		if q.Routing && len(q.Route) == 0 {
			here.at("routing").warnf("the queue has no route, so it can pass no job on")
		}
		if q.FromRouteOnly && !slices.ContainsFunc(queues, func(from string) bool { return slices.Contains(c.Queues[from].Route, name) }) {
			here.at("fromRouteOnly").warnf("no queue routes to this one, so no job can reach it")
		}
	}
	if q := c.Queues[c.Server.DefaultQueue]; q.FromRouteOnly {
		c.at("server", "defaultQueue").warnf("%s takes jobs only from a routing queue", c.Server.DefaultQueue)
	}
}

// routeBetween lists the queues by which a job gets from one queue to another, or is nil.
func (c *checker) routeBetween(from, to string, seen map[string]bool) []string {
	for _, next := range c.Queues[from].Route {
		if next == to {
			return []string{next}
		}
		if !seen[next] {
			seen[next] = true
			if rest := c.routeBetween(next, to, seen); rest != nil {
				return append([]string{next}, rest...)
			}
		}
	}
	return nil
}

// checkResources looks at the default, min and max of the server or of a queue, each by itself.
func (p place) checkResources(defaults, minima, maxima resource.List) {
	valid := true
	for i, list := range []resource.List{defaults, minima, maxima} {
		for name, text := range list.All() {
			here := p.at([]string{"default", "min", "max"}[i], name)
			if err := new(resource.List).Set(name, text); err != nil {
				here.errorf("%v", err)
				valid = false
			} else if i > 0 && !isAmount(name) {
				here.errorf("%s is not an amount, so it can have a default but no bound", name)
			}
		}
	}
	if _, err := defaults.Shape(); err != nil && valid {
		p.at("default").errorf("%v", err)
	}
	p.at("default").checkNamedDefaults(defaults)
	p.at("min", "nodes").checkNoNamedBound(minima.Nodes)
	p.at("max", "nodes").checkNoNamedBound(maxima.Nodes)
	p.at("default", "qos").oneOf("QOS", defaults.QOS, names(p.checker.QOS))
}

func isAmount(name string) bool {
	return slices.Contains(strings.Fields("nodes nodect procs ncpus gpus ngpus walltime cput pcput mem pmem vmem pvmem file"), name)
}

func (p place) checkBounds(defaults, minima, maxima resource.List) {
	for _, b := range defaults.Above(maxima) {
		p.at("default", b.Resource).errorf("the default of %s is above the maximum of %s", b.Asked, b.Bound)
	}
	for _, b := range below(defaults, minima) {
		p.at("default", b.Resource).errorf("the default of %s is below the minimum of %s", b.Asked, b.Bound)
	}
	for _, b := range minima.Above(maxima) {
		p.at("min", b.Resource).errorf("the minimum of %s is above the maximum of %s", b.Asked, b.Bound)
	}
}

// below leaves out the one processor that a list stands for when it names none:
// a queue for wide jobs need not have a default width.
func below(defaults, minima resource.List) []resource.Breach {
	if defaults.Nodes == "" && defaults.Select == "" && defaults.Procs+defaults.NCPUs+defaults.NodeCount == 0 {
		minima.Nodes, minima.NodeCount, minima.Procs, minima.NCPUs = "", 0, 0, 0
	}
	return defaults.Below(minima)
}

// checkInherited compares a queue with the server's values that fill its gaps.
func (c *checker) checkInherited(name string) {
	q, here := c.Queues[name], c.at("queues", name)
	for _, b := range q.Default.Above(unset(c.Server.Max, q.Max)) {
		here.at("default", b.Resource).errorf("the default of %s is above server.max of %s", b.Asked, b.Bound)
	}
	if q.Routes() {
		return
	}
	for _, b := range unset(c.Server.Default, q.Default).Above(q.Max) {
		if len(q.Default.Over(c.Server.Default).Above(q.Max)) > 0 {
			here.at("max", b.Resource).warnf("server.default of %s is above this maximum of %s: give the queue a default of its own", b.Asked, b.Bound)
		}
	}
}

// unset is the part of l for which other has no value.
func unset(l, other resource.List) resource.List {
	taken := map[string]bool{}
	for name := range other.All() {
		taken[name] = true
	}
	var rest resource.List
	for name, text := range l.All() {
		if !taken[name] {
			_ = rest.Set(name, text) // a bad value is reported where it stands
		}
	}
	return rest
}
