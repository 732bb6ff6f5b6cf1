package spec

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Each names the entry of users, groups or accounts that fills in what one's own entry does not set.
const Each = "*"

// Policy holds the top-level settings that steer the scheduler.
// A list that is tagged omitzero means one thing when it is nil and another when it is empty.
type Policy struct {
	QOS          map[string]QOS         `json:"qos,omitempty"`
	Users        map[string]Party       `json:"users,omitempty"`
	Groups       map[string]Party       `json:"groups,omitempty"`
	Accounts     map[string]Account     `json:"accounts,omitempty"`
	Gres         map[string]int         `json:"gres,omitempty"`
	Limits       Limits                 `json:"limits,omitzero"` // on all running jobs together
	Reservations map[string]Reservation `json:"reservations,omitempty"`
	Scheduler    Scheduler              `json:"scheduler"`
}

// Terms are what may be set on each of a job's credentials: user, group, account, queue and QOS.
type Terms struct {
	Fairshare  Share    `json:"fairshare,omitzero"`
	Limits     Limits   `json:"limits,omitzero"`
	SoftLimits Limits   `json:"softLimits,omitzero"`
	Eligible   Limits   `json:"eligible,omitzero"`
	Partitions []string `json:"partitions,omitzero"`
}

// Share is a credential's claim on the cluster, in percent of all usage. Zero is not set.
type Share struct {
	Target  float64 `json:"target,omitempty"`
	Floor   float64 `json:"floor,omitempty"`
	Ceiling float64 `json:"ceiling,omitempty"`
	Cap     float64 `json:"cap,omitempty"`
}

// Limits bound the sum over a credential's jobs. Zero is no limit.
type Limits struct {
	Jobs      int               `json:"jobs,omitempty"`
	Procs     int               `json:"procs,omitempty"`
	Nodes     int               `json:"nodes,omitempty"`
	GPUs      int               `json:"gpus,omitempty"`
	Mem       resource.Size     `json:"mem,omitzero"`
	Walltime  resource.Duration `json:"walltime,omitempty"`
	ProcHours float64           `json:"procHours,omitempty"`
	Resources Resources         `json:"resources,omitempty"` // of nodes or of the cluster
}

// Amounts is the limits on named resources, GPUs among them.
func (l Limits) Amounts() resource.Amounts {
	return resource.AmountsOf(l.Resources).Plus(resource.Of(resource.GPUs, resource.Count(l.GPUs)))
}

// Grants say which QOS a credential's jobs get, and which they may ask for.
type Grants struct {
	QOS      string   `json:"qos,omitempty"`
	AllowQOS []string `json:"allowQOS,omitzero"`
	OnlyQOS  []string `json:"onlyQOS,omitzero"`
}

// Party is a user or a group.
type Party struct {
	Priority *int64 `json:"priority,omitempty"` // nil leaves it to the entry for Each
	Account  string `json:"account,omitempty"`
	Grants
	Terms
}

// Account is a project that jobs are charged to.
type Account struct {
	Priority *int64   `json:"priority,omitempty"`
	Users    []string `json:"users,omitzero"`
	Groups   []string `json:"groups,omitzero"`
	Budget   Budget   `json:"budget,omitzero"`
	Parent   string   `json:"parent,omitempty"`
	// Shares is its weight among the accounts of the same parent. Zero is not set.
	Shares       float64  `json:"shares,omitempty"`
	Coordinators []string `json:"coordinators,omitzero"`
	Grants
	Terms
}

// Budget is an allocation of hours, as Prices count them.
type Budget struct {
	Hours  float64 `json:"hours"`
	Period string  `json:"period"` // day, week, month, quarter, year or once
}

// QOS is a quality of service.
type QOS struct {
	Priority        int64   `json:"priority,omitempty"`
	Preemptor       bool    `json:"preemptor,omitempty"`
	Preemptee       bool    `json:"preemptee,omitempty"`
	Exclusive       bool    `json:"exclusive,omitempty"`
	Exempt          bool    `json:"exempt,omitempty"`
	QueueTimeWeight float64 `json:"queueTimeWeight,omitempty"`
	XFactorWeight   float64 `json:"xfactorWeight,omitempty"`
	UserLimits      Limits  `json:"userLimits,omitzero"`
	Yielding
	Terms
	ChargeFactor *float64 `json:"chargeFactor,omitempty"` // nil is 1
}

// QueuePolicy is the scheduler's part of a queue.
type QueuePolicy struct {
	Priority   int64    `json:"priority,omitempty"`
	Hosts      []string `json:"hosts,omitzero"` // host patterns
	UserLimits Limits   `json:"userLimits,omitzero"`
	Grants
	Terms
	ChargeFactor *float64 `json:"chargeFactor,omitempty"` // nil is 1
}

// DefaultPartition holds the nodes that name no partition.
const DefaultPartition = "DEFAULT"

// NodePolicy is the scheduler's part of a node.
type NodePolicy struct {
	Partition string `json:"partition,omitempty"`
}

// policyChecker gathers what the credentials use, to find the settings that can have no effect.
type policyChecker struct {
	*checker
	weights    map[string]float64 // by their names in the files
	partitions []string
	granted    map[string]bool // QOS
}

func (c *checker) checkPolicy() {
	p := policyChecker{checker: c, granted: map[string]bool{}}
	text, _ := json.Marshal(c.Scheduler.Weights) // plain numbers
	_ = json.Unmarshal(text, &p.weights)
	p.weights["job"], _ = c.Scheduler.JobWeight()
	for _, n := range c.nodes {
		if name := cmp.Or(n.Partition, DefaultPartition); !slices.Contains(p.partitions, name) {
			p.partitions = append(p.partitions, name)
		}
	}
	p.checkParties("user", "User", c.Users)
	p.checkParties("group", "Group", c.Groups)
	p.checkAccounts()
	c.at("limits").checkNamedLimits(c.Limits)
	for _, name := range names(c.Queues) {
		q, at := c.Queues[name], c.at("queues", name)
		p.checkGrants(at, q.Grants)
		p.checkTerms(at, q.Terms, q.Priority != 0, "queue", "Queue")
		at.at("userLimits").checkNamedLimits(q.UserLimits)
		p.checkHosts(at.at("hosts"), q.Hosts)
		if q.Hosts != nil && len(q.Hosts) == 0 {
			at.at("hosts").warnf("the list is empty, so no job of this queue can run: leave it out to allow every node")
		}
	}
	p.checkQOS()
	p.checkScheduler()
	for _, name := range names(c.Reservations) {
		p.checkReservation(c.at("reservations", name), c.Reservations[name])
	}
}

func (p policyChecker) checkParties(kind, title string, parties map[string]Party) {
	for _, name := range names(parties) {
		party, at := parties[name], p.at(kind+"s", name)
		if name == "DEFAULT" {
			at.warnf(`this is a %s named DEFAULT: the entry for every %s is "*"`, kind, kind)
		}
		p.checkDefaultAccount(at.at("account"), party.Account)
		p.checkGrants(at, party.Grants)
		p.checkTerms(at, party.Terms, party.Priority != nil && *party.Priority != 0, kind, title)
	}
}

func (p policyChecker) checkGrants(at place, g Grants) {
	at.at("qos").oneOf("QOS", g.QOS, names(p.QOS))
	at.at("allowQOS").allOf("QOS", g.AllowQOS, names(p.QOS))
	at.at("onlyQOS").allOf("QOS", g.OnlyQOS, names(p.QOS))
	if g.QOS != "" && len(g.OnlyQOS) > 0 && !slices.Contains(g.OnlyQOS, g.QOS) {
		at.at("qos").errorf("the default QOS %s is not among onlyQOS", g.QOS)
	}
	if g.QOS != "" && g.OnlyQOS != nil && len(g.OnlyQOS) == 0 {
		at.at("qos").warnf("this has no effect, since onlyQOS is empty")
	}
	for _, name := range slices.Concat(g.AllowQOS, g.OnlyQOS, []string{g.QOS}) {
		p.granted[name] = true
	}
}

func (p place) allOf(what string, list, declared []string) {
	for i, name := range list {
		p.index(i).oneOf(what, name, declared)
	}
}

func (p policyChecker) checkTerms(at place, t Terms, hasPriority bool, kind, title string) {
	at.at("partitions").allOf("partition", t.Partitions, p.partitions)
	if hasPriority && (kind != "qos" || p.Scheduler.Policy != Responsive) {
		p.needsWeights(at.at("priority"), "credentials", kind)
	}
	share := t.Fairshare
	if t.hasShare() {
		p.needsWeights(at.at("fairshare"), "fairshare", "fairshare"+title)
	}
	if share.Ceiling > 0 && share.Floor > share.Ceiling {
		at.at("fairshare", "floor").errorf("the floor, %g, is above the ceiling, %g", share.Floor, share.Ceiling)
	}
	soft, hard := t.SoftLimits.byName(), t.Limits.byName()
	for _, name := range names(soft) {
		if hard[name] > 0 && soft[name] > hard[name] {
			at.at("softLimits", name).errorf("the soft limit is above limits.%s", name)
		}
	}
	for _, name := range names(t.SoftLimits.Resources) {
		if hard, set := t.Limits.Resources[name]; set && t.SoftLimits.Resources[name].Value > hard.Value {
			at.at("softLimits", "resources", name).errorf("the soft limit is above limits.resources.%s", name)
		}
	}
	at.at("limits").checkNamedLimits(t.Limits)
	at.at("softLimits").checkNamedLimits(t.SoftLimits)
	at.at("eligible").checkNamedLimits(t.Eligible)
}

func (l Limits) byName() map[string]float64 {
	return map[string]float64{
		"jobs": float64(l.Jobs), "procs": float64(l.Procs), "nodes": float64(l.Nodes), "gpus": float64(l.GPUs),
		"mem": float64(l.Mem.Bytes()), "walltime": float64(l.Walltime), "procHours": l.ProcHours,
	}
}

func (p policyChecker) needsWeights(at place, weights ...string) {
	for _, name := range weights {
		if p.weights[name] == 0 && p.Scheduler.Weights != (Weights{}) {
			at.warnf("this has no effect while scheduler.weights.%s is 0", name)
			return
		}
	}
}

func (p policyChecker) checkQOS() {
	var preemptor, preemptee bool
	for _, q := range p.QOS {
		preemptor, preemptee = preemptor || q.Preemptor, preemptee || q.Preemptee
	}
	for _, name := range names(p.QOS) {
		q, at := p.QOS[name], p.at("qos", name)
		p.checkTerms(at, q.Terms, q.Priority != 0, "qos", "QOS")
		at.at("userLimits").checkNamedLimits(q.UserLimits)
		switch {
		case !p.granted[name]:
			at.warnf("no job can have QOS %s: name it in the qos or allowQOS of a queue, user, group or account", name)
		case q.Preemptor && !preemptee:
			at.at("preemptor").warnf("this has no effect, since no QOS is a preemptee")
		case q.Preemptee && !preemptor:
			at.at("preemptee").warnf("this has no effect, since no QOS is a preemptor")
		}
	}
}

// checkHosts returns the declared nodes among some patterns.
func (p policyChecker) checkHosts(at place, patterns []string) map[string]bool {
	if len(patterns) == 0 {
		return nil
	}
	declared := make([]string, len(p.nodes))
	known, chosen := map[string]bool{}, map[string]bool{}
	for i, n := range p.nodes {
		declared[i], known[n.Name] = n.Name, true
	}
	for i, pattern := range patterns {
		for _, name := range at.index(i).expand(pattern) {
			if chosen[name] = true; !known[name] {
				at.index(i).oneOf("node", name, declared)
				break
			}
		}
	}
	return chosen
}
