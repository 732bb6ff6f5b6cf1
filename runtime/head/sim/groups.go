package sim

import (
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/logfile"
	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// knownGroups gives each user the groups that their jobs ran in, and those that they are otherwise known to be in.
func (w *Workload) knownGroups() map[string][]string {
	type membership struct{ user, group string }
	groups, seen := map[string][]string{}, map[membership]bool{}
	add := func(user, group string) {
		if m := (membership{user, group}); !seen[m] {
			seen[m] = true
			groups[user] = append(groups[user], group)
		}
	}
	for i := range w.Jobs {
		add(w.Jobs[i].User, w.Jobs[i].Group)
	}
	for user := range groups {
		for _, group := range w.members[user] {
			add(user, group)
		}
	}
	return groups
}

// groups is for access lists: it adds those that RanUnder has assumed, of which a user may be in only one.
func (w *Workload) groups() map[string][]string {
	groups := w.knownGroups()
	for user, assumed := range w.assumed {
		groups[user] = slices.Concat(groups[user], assumed)
	}
	return groups
}

func (w *Workload) tellGroups(p *sched.Policy) {
	for user, groups := range w.knownGroups() {
		p.SetGroups(user, groups)
	}
}

func (w *Workload) addMember(user, group string) {
	if w.members == nil {
		w.members = map[string][]string{}
	}
	w.members[user] = append(w.members[user], group)
}

// ReadGroups reads the users' supplementary groups, which no log has, in the format of /etc/group.
// Errors begin with name and the line.
func (w *Workload) ReadGroups(name string, r io.Reader) error {
	return logfile.EachLine(name, r, func(at logfile.Position, line string) error {
		if strings.HasPrefix(line, "#") {
			return nil
		}
		fields := strings.Split(line, ":")
		if len(fields) != 4 || fields[0] == "" {
			return errors.New("a group is NAME:PASSWORD:NUMBER:USER,USER, as getent group prints it")
		}
		for user := range strings.SplitSeq(fields[3], ",") {
			w.addMember(strings.TrimSpace(user), fields[0])
		}
		return nil
	})
}

// RanUnder says which configuration the log comes from. A record names only one of its user's groups, so a user
// who ran in a queue or an account that admits none of those is taken to be in a group that it does admit.
func (w *Workload) RanUnder(config *spec.Spec) {
	w.assumeAccountGroups(config)
	w.assumed = map[string][]string{}
	groups := w.groups()
	for i := range w.Jobs {
		j := &w.Jobs[i]
		if j.asked == nil {
			continue
		}
		acl := config.Queues[j.asked.Queue].ACL
		asUser := acl.EitherSuffices() && acl.AdmitsUser(config, j.User, j.asked.SubmitHost)
		if !asUser && !acl.AdmitsGroup(groups[j.User]...) {
			groups[j.User] = append(groups[j.User], acl.Groups...)
			w.assumed[j.User] = append(w.assumed[j.User], acl.Groups...)
		}
	}
}

func (w *Workload) assumeAccountGroups(config *spec.Spec) {
	if !config.UsesOwnersGroups() {
		return
	}
	type use struct{ user, account string }
	seen := map[use]bool{}
	policy := sched.NewPolicy(config)
	w.tellGroups(policy)
	for i := range w.Jobs {
		j := &w.Jobs[i]
		if j.asked == nil || seen[use{j.User, j.asked.Account}] {
			continue
		}
		seen[use{j.User, j.asked.Account}] = true
		group := policy.GroupNeeded(&job.Job{Owner: j.User, Options: job.Options{Group: j.Group, Account: j.asked.Account}})
		if group != "" {
			w.addMember(j.User, group)
			policy.SetGroups(j.User, append(policy.GroupsOf(j.User), group))
		}
	}
}
