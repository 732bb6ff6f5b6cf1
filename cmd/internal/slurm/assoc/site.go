// Package assoc is sacctmgr and sshare, which show users, accounts and QOS as Slurm's associations. They change nothing.
package assoc

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/columns"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const lead = "Problem talking to the cluster"

// site is what the server says of its credentials.
type site struct {
	identity api.Identity
	usage    api.Usage
	members  []api.Member
	subjects map[credential]*api.Subject
}

type credential struct{ kind, name string }

// row is an account, a user, a user in an account, a QOS, or the cluster.
type row struct {
	site    *site
	account string
	// member is nil unless the row is a user's.
	member     *api.Member
	membership api.Membership
	// terms has the limits and the use of the user, or else of the account or the QOS.
	terms *api.Subject
}

type field = columns.Field[row]

func column(name string, width int, value func(row) string) field {
	return field{Name: name, Width: width, Value: value}
}

func readSite(ctx context.Context, c *cli.Call, client *api.Client) (*site, error) {
	identity, err := client.Identity(ctx)
	if err != nil {
		return nil, call.Refused(c, lead, err)
	}
	usage, err := client.Usage(ctx)
	if err != nil {
		return nil, call.Refused(c, lead, err)
	}
	s := &site{identity: identity, usage: usage, subjects: map[credential]*api.Subject{}}
	for i, subject := range usage.Subjects {
		s.subjects[credential{subject.Kind, subject.Name}] = &usage.Subjects[i]
	}
	return s, nil
}

// readMembers takes no users for all.
func (s *site) readMembers(ctx context.Context, c *cli.Call, client *api.Client, users []string) (err error) {
	s.members, err = client.Members(ctx, users...)
	return call.Refused(c, lead, err)
}

// subject falls back on the entry for everyone.
func (s *site) subject(kind, name string) *api.Subject {
	for _, candidate := range []string{name, spec.Each} {
		if found := s.subjects[credential{kind, candidate}]; found != nil && name != "" {
			return found
		}
	}
	return new(api.Subject)
}

func (s *site) names(kind string) (names []string) {
	for _, subject := range s.usage.Subjects {
		if subject.Kind == kind && subject.Name != spec.Each {
			names = append(names, subject.Name)
		}
	}
	return names
}

func (s *site) accountRow(name string) row {
	return row{site: s, account: name, terms: s.subject("account", name)}
}

func (s *site) userRow(m *api.Member, in api.Membership) row {
	return row{site: s, account: in.Account, member: m, membership: in, terms: s.subject("user", m.User)}
}

// associations are in the order of the tree: each account, its users, and then the accounts below it. Users without any come first.
func (s *site) associations() []row {
	users := map[string][]row{}
	for i, m := range s.members {
		for _, in := range m.Memberships {
			users[in.Account] = append(users[in.Account], s.userRow(&s.members[i], in))
		}
	}
	var undeclared []string // the defaults of users, on a site that takes any name
	for name := range users {
		if name != "" && s.subjects[credential{"account", name}] == nil {
			undeclared = append(undeclared, name)
		}
	}
	slices.Sort(undeclared)
	rows := users[""]
	for _, name := range append(s.names("account"), undeclared...) {
		rows = append(append(rows, s.accountRow(name)), users[name]...)
	}
	return rows
}

func (r row) user() string {
	if r.member == nil {
		return ""
	}
	return r.member.User
}

// level is the zero value outside a tree of accounts.
func (r row) level() api.AccountLevel {
	if level := r.site.subject("account", r.account).Level; level != nil {
		return *level
	}
	return api.AccountLevel{}
}

// indented is the account's name at its depth in the tree.
func (r row) indented() string {
	depth := r.level().Depth
	if r.member != nil && r.account != "" {
		depth++
	}
	return strings.Repeat(" ", depth) + r.account
}

func among(list []string, name string) bool { return len(list) == 0 || slices.Contains(list, name) }

// printTable leaves out empty rows, which a tool that lists a user's accounts would take for one without a name.
func printTable(c *cli.Call, table columns.Table[row], rows []row) {
	fmt.Fprint(c.Stdout, table.Heading())
	for _, r := range rows {
		if slices.ContainsFunc(table.Fields, func(f field) bool { return f.Value(r) != "" }) {
			fmt.Fprint(c.Stdout, table.Line(r))
		}
	}
}
