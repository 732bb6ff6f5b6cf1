// Package rules says which of a site's rules select a job, what they set, and which of them it breaks.
// Package admit decides when to ask.
package rules

import (
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Book is a configuration's rules made ready for use. It never changes.
type Book struct {
	config *spec.Spec
	all    shelf
	// byQueue leaves out the rules that cannot select a job that came straight to the queue.
	byQueue map[string]shelf
}

// shelf is some rules in the order of their names, and those among them that set something.
type shelf struct{ rules, setters []*rule }

func (s *shelf) add(r *rule) {
	s.rules = append(s.rules, r)
	if r.set != nil {
		s.setters = append(s.setters, r)
	}
}

type rule struct {
	name, message string

	only, except whose
	interactive  *bool
	asks         []trait
	above, upTo  []amount

	require, forbid []trait
	refuse          bool
	bounds          []bound
	set             []job.Setting
}

// New is nil for a configuration without rules.
func New(config *spec.Spec) *Book {
	if len(config.Rules) == 0 {
		return nil
	}
	b := &Book{config: config, byQueue: map[string]shelf{}}
	for _, name := range slices.Sorted(maps.Keys(config.Rules)) {
		r := config.Rules[name]
		b.all.add(&rule{
			name: name, message: strings.Join(strings.Fields(r.Message), " "),
			only: whoseOf(r.Whose), except: whoseOf(r.Except), interactive: r.Interactive,
			asks: traitsOf(r.Asks), above: amountsOf(r.Above), upTo: amountsOf(r.UpTo),
			require: traitsOf(r.Require), forbid: traitsOf(r.Forbid), refuse: r.Refuse,
			bounds: boundsOf(r), set: r.Set.List(name),
		})
	}
	for queue := range config.Queues {
		var s shelf
		for _, r := range b.all.rules {
			if r.only.queues == nil || r.only.queues[queue] {
				s.add(r)
			}
		}
		b.byQueue[queue] = s
	}
	return b
}

func (b *Book) shelfFor(f *Facts) shelf {
	s, known := b.byQueue[f.job.Queue]
	if !known || f.via != nil {
		return b.all
	}
	return s
}

// NextSettings is what the first rule sets that selects the job and is not among those applied, or nil.
func (b *Book) NextSettings(f *Facts, applied []string) []job.Setting {
	for _, r := range b.shelfFor(f).setters {
		if !slices.Contains(applied, r.name) && b.selects(r, f) {
			return r.set
		}
	}
	return nil
}

// ApplyFirst applies the leading rules that select by a job's origin alone, and names them.
// That spares working out the job's defaults before each.
func (b *Book) ApplyFirst(p *sched.Policy, j *job.Job, groups []string) (applied []string) {
	f := origin(p, j, groups)
	for _, r := range b.shelfFor(&f).setters {
		if !r.selectsByOrigin() {
			break
		}
		if b.selects(r, &f) {
			Apply(j, r.set)
			applied = append(applied, r.name)
		}
	}
	return applied
}

// Judge lists what the job does against the rules that select it, in the order of their names.
func (b *Book) Judge(f *Facts) Breaches {
	var found Breaches
	for _, r := range b.shelfFor(f).rules {
		if b.selects(r, f) {
			found = r.judge(f, found)
		}
	}
	return found
}
