package sched

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Cluster is the nodes and the jobs under one policy. A new policy needs a new cluster.
type Cluster struct {
	policy *Policy
	nodes  []*node
	// owner marks the nodes that no clone shares, which may be changed in place.
	owner    *int
	up, open nodeSet // open is up with a processor free
	closed   nodeSet // those with a closure
	dormant  nodeSet // those that a job would have to wake
	outdated nodeSet
	idle     int  // free processors on hosts that are up
	private  int  // tenants that share with their own user only
	total    load // of the hosts, as far as it is known

	waiting, parked   line // parked jobs are over a limit on eligible jobs
	runs              *btree.BTreeG[*Run]
	yielded           *btree.BTreeG[*Run] // suspended by preemption
	running, eligible tallies
	held              map[string]load // by user, under equal shares
	heldByAccount     accountLoads
	preemptors        int  // that wait
	sumsOwner         *int // may change running, held and heldByAccount, which clones share
	mayAdmit          bool
}

// NewCluster has the declared nodes, all down, and no jobs.
func NewCluster(p *Policy) *Cluster {
	byEnd := func(a, b *Run) bool { return cmp.Or(cmp.Compare(a.end(), b.end()), a.ID.Compare(b.ID)) < 0 }
	c := &Cluster{
		policy: p, owner: new(int), up: p.setOf(), open: p.setOf(), closed: p.setOf(), dormant: p.setOf(), held: map[string]load{}, heldByAccount: accountLoads{},
		waiting: newLine(p.distinguished(), p.Scheduler.MaxWait > 0), parked: newLine([kinds]bool{}, false),
		runs: btree.NewG(treeDegree, byEnd), yielded: btree.NewG(treeDegree, byEnd), running: tallies{}, eligible: tallies{},
	}
	c.outdated = p.setOf()
	for i, declared := range p.declared {
		c.nodes = append(c.nodes, &node{named: p.amounts[i], owner: c.owner})
		c.change(i, func(n *node) { n.Node = declared })
		if p.compute.has(i) {
			c.total.named = c.total.named.Plus(p.amounts[i])
		}
	}
	return c
}

// Clone is a copy that later changes to c do not reach. It is cheap: the two share what neither changes.
func (c *Cluster) Clone() *Cluster {
	c.owner = new(int)
	o := *c
	o.owner, o.nodes, o.up, o.open = new(int), slices.Clone(c.nodes), slices.Clone(c.up), slices.Clone(c.open)
	o.waiting, o.parked, o.runs, o.yielded = c.waiting.clone(), c.parked.clone(), c.runs.Clone(), c.yielded.Clone()
	o.eligible = maps.Clone(c.eligible)
	o.closed, o.dormant = slices.Clone(c.closed), slices.Clone(c.dormant)
	o.outdated = slices.Clone(c.outdated)
	return &o
}

// ownSums comes before a change of the sums over running jobs. So a submission does not copy one for each account.
func (c *Cluster) ownSums() {
	if c.sumsOwner != c.owner {
		c.running = maps.Clone(c.running)
		c.held = maps.Clone(c.held)
		c.heldByAccount = maps.Clone(c.heldByAccount)
		c.sumsOwner = c.owner
	}
}

// SetNode records a node's size and health, and reports whether that is news.
func (c *Cluster) SetNode(name string, to Node) bool {
	i, declared := c.policy.index[name]
	if !declared || c.nodes[i].Node == to {
		return false
	}
	c.change(i, func(n *node) { n.Node = to })
	return true
}

// change edits a node and keeps the sums over nodes right.
func (c *Cluster) change(i int, edit func(*node)) {
	n := c.nodes[i]
	if n.owner != c.owner {
		n = &node{n.Node, n.named, slices.Clone(n.tenants), n.private, c.owner}
		c.nodes[i] = n
	}
	compute := c.policy.compute.has(i)
	count := func(sign int) {
		if compute {
			c.total.procs += sign * n.Procs
			c.total.mem += int64(sign) * n.Mem
			c.idle += sign * n.idle()
			c.private += sign * n.private
		}
	}
	count(-1)
	edit(n)
	count(1)
	c.up.put(i, n.Up)
	c.closed.put(i, n.Closure.Kind != Open)
	c.dormant.put(i, n.dormant())
	c.outdated.put(i, n.Outdated)
	c.open.put(i, n.idle() > 0)
}

// Equivalents is the processors that a job's largest share of the cluster is worth.
func (c *Cluster) Equivalents(r *Request) float64 { return c.equivalents(r.size().load()) }

func (c *Cluster) equivalents(amount load) float64 {
	procs := float64(amount.procs)
	if c.total.mem > 0 {
		procs = max(procs, float64(amount.mem)/float64(c.total.mem)*float64(c.total.procs))
	}
	for a := range amount.named.All() {
		if total := c.total.named.Get(a.Name); total > 0 {
			procs = max(procs, float64(a.Value)/float64(total)*float64(c.total.procs))
		}
	}
	return procs
}

// Add puts a job in line. Under a limit on eligible jobs it stays aside until Admit lets it in.
func (c *Cluster) Add(j *Job) {
	limited := slices.ContainsFunc(j.rules, func(l rule) bool { return l.eligible != amounts{} })
	if limited && (!j.Admitted || c.overEligible(j.Request).rule != nil) {
		c.parked.add(j)
		c.mayAdmit = true
		return
	}
	c.enter(j)
}

func (c *Cluster) enter(j *Job) {
	if j.own != 0 {
		c.waiting.distinguish(User)
	}
	c.waiting.add(j)
	if j.competes() {
		c.countEligible(j, 1)
		c.preemptors += int(count(j.Preemptor))
	}
}

// countEligible keeps sums only where a limit on eligible jobs needs them.
func (c *Cluster) countEligible(j *Job, sign int) {
	for i := range j.rules {
		if j.rules[i].eligible != (amounts{}) {
			c.eligible.add(j.rules[i:i+1], j.amounts(j.Nodes), sign)
		}
	}
}

// competes is false for a job that can start only after the configuration changes.
func (r *Request) competes() bool { return r.Flaw == nil && !r.stopped }

// Remove takes a job out of line.
func (c *Cluster) Remove(j *Job) {
	if !c.waiting.remove(j) {
		c.parked.remove(j)
	} else if j.competes() {
		c.countEligible(j, -1)
		c.preemptors -= int(count(j.Preemptor))
		c.mayAdmit = true
	}
}

func (c *Cluster) overEligible(r *Request) breach {
	asked := r.amounts(r.Nodes)
	for i := range r.rules {
		l := &r.rules[i]
		used := c.eligible[l.scope]
		if b := l.check(job.RuleEligibleLimit, &l.eligible, &asked, &used, &amounts{}); b.rule != nil {
			return b
		}
	}
	return breach{}
}

// Admit lets in, oldest first, the jobs that the limits on eligible jobs now have room for.
// It returns their new entries, which replace the old.
func (c *Cluster) Admit(now Time) (admitted []*Job) {
	if !c.mayAdmit {
		return nil
	}
	c.mayAdmit = false
	q := newHeap(nil, (*candidate).older)
	offer := func(b *branch) {
		if smallest := b.smallest(); c.overEligible(&smallest).rule == nil {
			q.push(b.candidate())
		}
	}
	c.parked.index.families.Ascend(func(f family) bool {
		offer(f.root)
		return true
	})
	for !q.empty() {
		j, b := q.top().job, q.top().branch
		q.pop()
		if b != nil {
			offer(b.halves[0])
			offer(b.halves[1])
			continue
		}
		if c.overEligible(j.Request).rule != nil {
			continue
		}
		if next := c.parked.after(j); next != nil {
			q.push(candidate{job: next})
		}
		c.parked.remove(j)
		in := *j
		if !in.Admitted {
			in.Since, in.Admitted = max(now, in.Since), true
		}
		c.enter(&in)
		admitted = append(admitted, &in)
	}
	return admitted
}

// Runs yields the running jobs by their planned end.
func (c *Cluster) Runs() iter.Seq[*Run] { return func(yield func(*Run) bool) { c.runs.Ascend(yield) } }

// Waiting is the number of entries in line, eligible or not.
func (c *Cluster) Waiting() int { return c.waiting.jobs.Len() + c.parked.jobs.Len() }

// Committed is the seconds that an account's running jobs have reserved of its budget.
func (c *Cluster) Committed(account string) float64 {
	return c.running[scope{subject: Subject{Account, account}}].fixed[ofCharge]
}

// GresInUse is how many units of one of the cluster's own resources running jobs hold.
func (c *Cluster) GresInUse(name string) int {
	return int(c.nodes[c.policy.gresIndex[name]].held(0).named.Get(name))
}

// WaitingByID indexes the jobs in line, for a reader of them all: it is cheaper than working out each one's request again.
func (c *Cluster) WaitingByID() map[job.ID]*Job {
	jobs := make(map[job.ID]*Job, c.waiting.jobs.Len()+c.parked.jobs.Len())
	for _, l := range []line{c.waiting, c.parked} {
		l.jobs.Ascend(func(j *Job) bool {
			jobs[j.ID] = j
			return true
		})
	}
	return jobs
}
