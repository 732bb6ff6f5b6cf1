package rules

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// nameSet is nil for a list that the rule does not have.
type nameSet map[string]bool

func setOf(names []string) nameSet {
	if names == nil {
		return nil
	}
	set := nameSet{}
	for _, name := range names {
		set[name] = true
	}
	return set
}

func (s nameSet) hasAny(names []string) bool {
	return s != nil && slices.ContainsFunc(names, func(name string) bool { return s[name] })
}

// whose is a spec.Whose made ready for use.
type whose struct {
	queues, users, groups, accounts, qos nameSet
	// patterns are the entries for users that have a wildcard, or may name a host.
	patterns []string
}

func whoseOf(w spec.Whose) whose {
	ready := whose{queues: setOf(w.Queues), users: setOf(w.Users), groups: setOf(w.Groups), accounts: setOf(w.Accounts), qos: setOf(w.QOS)}
	for _, entry := range w.Users {
		if strings.ContainsAny(entry, "*?@") {
			ready.patterns = append(ready.patterns, entry)
			delete(ready.users, entry)
		}
	}
	return ready
}

func (w *whose) hasQueue(f *Facts) bool { return w.queues[f.job.Queue] || w.queues.hasAny(f.via) }

func (w *whose) hasUser(config *spec.Spec, f *Facts) bool {
	return w.users[f.job.Owner] || w.patterns != nil && config.ListsUser(w.patterns, f.job.Owner, f.job.SubmitHost)
}

func (w *whose) hasGroup(f *Facts) bool {
	return w.groups[f.job.Group] || w.groups.hasAny(f.groups) || w.groups.hasAny(f.knownGroups)
}

// matchesAll passes over the lists that w does not have.
func (w *whose) matchesAll(config *spec.Spec, f *Facts) bool {
	return (w.queues == nil || w.hasQueue(f)) &&
		(w.users == nil || w.hasUser(config, f)) &&
		(w.groups == nil || w.hasGroup(f)) &&
		(w.accounts == nil || w.accounts.hasAny(f.accounts)) &&
		(w.qos == nil || w.qos[f.qos])
}

func (w *whose) matchesAny(config *spec.Spec, f *Facts) bool {
	return w.queues != nil && w.hasQueue(f) ||
		w.users != nil && w.hasUser(config, f) ||
		w.groups != nil && w.hasGroup(f) ||
		w.accounts.hasAny(f.accounts) ||
		w.qos != nil && w.qos[f.qos]
}

// selectsByOrigin reports whether the rule looks only at a job's queues, its owner and whether it is interactive.
func (r *rule) selectsByOrigin() bool {
	byCredentials := r.only.accounts != nil || r.only.qos != nil || r.except.accounts != nil || r.except.qos != nil
	return !byCredentials && len(r.asks)+len(r.above)+len(r.upTo) == 0
}

func (b *Book) selects(r *rule, f *Facts) bool {
	if r.interactive != nil && *r.interactive != f.job.Interactive || !r.only.matchesAll(b.config, f) {
		return false
	}
	for _, t := range r.asks {
		if !t.in(f, &f.has) {
			return false
		}
	}
	for _, a := range r.above {
		if f.span(a).most <= a.Value {
			return false
		}
	}
	for _, a := range r.upTo {
		if f.span(a).most > a.Value {
			return false
		}
	}
	return !r.except.matchesAny(b.config, f)
}
