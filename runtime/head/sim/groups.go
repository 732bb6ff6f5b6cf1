package sim

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// groups gives each user the groups that their jobs ran in, and those that RanUnder has assumed.
func (w *Workload) groups() map[string][]string {
	type membership struct{ user, group string }
	groups, seen := map[string][]string{}, map[membership]bool{}
	for i := range w.Jobs {
		j := &w.Jobs[i]
		if m := (membership{j.User, j.Group}); !seen[m] {
			seen[m] = true
			groups[j.User] = append(groups[j.User], j.Group)
		}
	}
	for user, assumed := range w.assumed {
		groups[user] = slices.Concat(groups[user], assumed)
	}
	return groups
}

// RanUnder says which configuration the log comes from. A record names only one of its user's groups,
// so a user who ran in a queue that admits none of those is taken to be in the groups that it does admit.
func (w *Workload) RanUnder(config *spec.Spec) {
	w.assumed = map[string][]string{}
	groups := w.groups()
	for i := range w.Jobs {
		j := &w.Jobs[i]
		if j.asked == nil {
			continue
		}
		if acl := config.Queues[j.asked.Queue].ACL; !acl.AdmitsGroup(groups[j.User]...) {
			groups[j.User] = append(groups[j.User], acl.Groups...)
			w.assumed[j.User] = append(w.assumed[j.User], acl.Groups...)
		}
	}
}
