package spec

import (
	"cmp"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Yielding is how the jobs of a preemptee give way.
type Yielding struct {
	Preemption string            `json:"preemption,omitempty"`
	Grace      resource.Duration `json:"grace,omitempty"`
	Signal     string            `json:"signal,omitempty"`
}

// maxGrace keeps a slip such as "30:00:00" for thirty minutes from undoing preemption.
const maxGrace resource.Duration = 24 * 3600

// YieldingOf is how a QOS's jobs give way, with the scheduler's choice filled in. It is zero unless the QOS is a preemptee.
func (p *Policy) YieldingOf(qos string) Yielding {
	q := p.QOS[qos]
	if !q.Preemptee {
		return Yielding{}
	}
	how := cmp.Or(q.Preemption, p.Scheduler.Preemption)
	if how == PreemptBySuspend {
		return Yielding{Preemption: how}
	}
	return Yielding{Preemption: how, Grace: q.Grace, Signal: q.Signal}
}

func (p policyChecker) checkYielding() {
	for _, name := range names(p.QOS) {
		q, at := p.QOS[name], p.at("qos", name)
		warns := q.Grace > 0 || q.Signal != ""
		switch {
		case q.Grace > maxGrace:
			at.at("grace").errorf("a grace time is at most %s", maxGrace)
		case q.Yielding != Yielding{} && !q.Preemptee:
			at.warnf("preemption, grace and signal have no effect without preemptee: true")
		case warns && p.YieldingOf(name).Preemption == PreemptBySuspend:
			at.warnf("grace and signal have no effect on a job that is suspended, which loses no work")
		}
	}
	for _, name := range names(p.Queues) {
		p.checkScavengerQueue(name)
	}
}

// checkScavengerQueue finds a queue for jobs that yield, in which somebody may choose a QOS that does not.
func (p policyChecker) checkScavengerQueue(name string) {
	q := p.Queues[name]
	if !p.QOS[q.QOS].Preemptee || q.OnlyQOS != nil {
		return
	}
	granted := map[string]Grants{}
	for user, party := range p.Users {
		granted["user "+user] = party.Grants
	}
	for group, party := range p.Groups {
		granted["group "+group] = party.Grants
	}
	for account, party := range p.Accounts {
		granted["account "+account] = party.Grants
	}
	for _, who := range names(granted) {
		g := granted[who]
		for _, other := range slices.Concat([]string{g.QOS}, g.AllowQOS, g.OnlyQOS) {
			if qos, declared := p.QOS[other]; declared && !qos.Preemptee && !qos.Preemptor {
				p.at("queues", name, "qos").warnf("a job of %s may have QOS %s here, which never yields: add onlyQOS: [%q]", who, other, q.QOS)
				return
			}
		}
	}
}
