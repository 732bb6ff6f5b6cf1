package job

import (
	"cmp"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Ruling is what the site's rules need to judge a job again, and what they have set. It never changes.
// Only a job that a rule has changed, or that came through a routing queue of a site with rules, has one.
type Ruling struct {
	// Via is the routing queues that sent the job to its queue.
	Via []string `json:"via,omitempty"`
	// Asked is the owner's resources without the defaults of routing queues. If it is nil, the job's Asked has none of those.
	Asked *resource.List `json:"asked,omitempty"`
	// Own is what the owner asked for, where a rule has set something else.
	Own Own       `json:"own,omitzero"`
	Set []Setting `json:"set,omitempty"`
}

// Own is the options that a rule can replace.
type Own struct {
	Account   string `json:"account,omitempty"`
	Priority  *int   `json:"priority,omitempty"`
	NoRerun   *bool  `json:"noRerun,omitempty"`
	Exclusive bool   `json:"exclusive,omitempty"`
}

// Setting is a value that a rule gave a job. Name is that of the field in the rule's set.
type Setting struct {
	Rule  string `json:"rule"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// The names of the settings that are not resources of qsub -l.
const (
	SetAccount    = "account"
	SetPriority   = "priority"
	SetRerunnable = "rerunnable"
	SetExclusive  = "exclusive"
)

// Settings is what rules have set. r may be nil.
func (r *Ruling) Settings() []Setting {
	if r == nil {
		return nil
	}
	return r.Set
}

// Sets reports whether a rule has set the named field. r may be nil.
func (r *Ruling) Sets(name string) bool {
	return slices.ContainsFunc(r.Settings(), func(s Setting) bool { return s.Name == name })
}

// Altered is the ruling once the owner has asked for a change. r may be nil.
func (r *Ruling) Altered(change Options) *Ruling {
	if r == nil {
		return nil
	}
	altered := *r
	altered.Own = Own{
		Account:   cmp.Or(change.Account, r.Own.Account),
		Priority:  cmp.Or(change.Priority, r.Own.Priority),
		NoRerun:   cmp.Or(change.NoRerun, r.Own.NoRerun),
		Exclusive: change.Exclusive || r.Own.Exclusive,
	}
	if r.Asked != nil {
		altered.Asked = new(change.Resources.Over(*r.Asked))
	}
	return &altered
}

// Requested is all the resources that the job is scheduled by. Its Scheduling wins over its list, and a rule over both.
// Its two lists of generic resources add up, but either sets a default aside.
func (j *Job) Requested() resource.List {
	all := j.Scheduling.Over(j.Resources)
	for _, s := range j.Ruling.Settings() {
		switch s.Name {
		case "qos":
			all.QOS = j.Resources.QOS
		case "advres":
			all.Reservation = j.Resources.Reservation
		case "partition":
			all.Partition = j.Resources.Partition
		case SetExclusive:
			all.NodeAccess = j.Resources.NodeAccess
		}
	}
	all.NodeAccess = cmp.Or(all.NodeAccess, all.Place.NodeAccess())
	if j.Scheduling.Gres == "" || j.Asked.Gres == "" {
		return all
	}
	both := resource.List{Gres: j.Asked.Gres}
	if err := both.AddGres(j.Scheduling.Gres); err == nil {
		all.Gres = both.Gres
	}
	return all
}
