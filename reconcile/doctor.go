package reconcile

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// maxSkew is where build tools and workflow managers begin to misjudge the age of shared files.
const maxSkew = 2 * time.Second

// Check is one of the doctor's checks, and what it found wrong.
type Check struct {
	Name     string     `json:"name"`
	Failures []*Failure `json:"failures,omitempty"`
}

// Doctor looks for faults of the site that apply cannot mend. It works before the first apply too.
// Users are those to check; with none, the people known on the submit hosts and the owners of jobs.
func (s *Session) Doctor(ctx context.Context, users []string) ([]Check, error) {
	if err := s.survey(ctx); err != nil {
		return nil, err
	}
	if err := s.checkLimitNames(); err != nil {
		return nil, err
	}
	d := doctor{s, those(s.declared, func(h *host) bool { return h.err == nil }), map[string]bool{}}
	for _, node := range s.spec.ExpandNodes() {
		d.runsJobs[node.Name] = !node.Timeshared
	}
	checks := []Check{
		{"ssh", each(those(s.declared, func(h *host) bool { return !h.asleep() }), s.obstacle)},
		{"clocks", d.clocks(ctx)},
		{"ports", d.ports(ctx)},
		{"users", append(d.users(ctx, users), d.accountingGroup(ctx)...)},
		{"usecp", d.usecp(ctx)},
	}
	if s.sharesState() {
		checks = append(checks, Check{"store", s.checkMembers(ctx)})
	}
	if failures := s.unreported(); failures != nil {
		checks = append(checks, Check{"reports", failures})
	}
	return checks, context.Cause(ctx)
}

type doctor struct {
	*Session
	reached  []*host // the server first
	runsJobs map[string]bool
}

func (d doctor) clocks(ctx context.Context) []*Failure {
	server, err := provision.ReadClock(ctx, d.reached[0].conn)
	if err != nil {
		return []*Failure{{d.reached[0].Name, err}}
	}
	return each(d.reached[1:], func(h *host) error {
		clock, err := provision.ReadClock(ctx, h.conn)
		if err != nil {
			return err
		}
		return judgeClock(clock, server)
	})
}

func judgeClock(clock, server provision.Clock) error {
	skew, side := clock.Ahead-server.Ahead, "ahead of"
	if skew.Abs() <= maxSkew+clock.Doubt+server.Doubt {
		return nil
	}
	if skew < 0 {
		side = "behind"
	}
	return fmt.Errorf("its clock is %v %s the server's; run NTP on both", skew.Abs().Round(time.Second), side)
}

func (d doctor) users(ctx context.Context, names []string) []*Failure {
	var mu sync.Mutex
	known := map[*host]map[string]provision.Account{}
	lookUp := func(names ...string) func(*host) error {
		return func(h *host) error {
			accounts, err := provision.Accounts(ctx, h.conn, names...)
			mu.Lock()
			defer mu.Unlock()
			known[h] = map[string]provision.Account{}
			for _, a := range accounts {
				if len(names) > 0 || a.IsPerson() {
					known[h][a.Name] = a
				}
			}
			return err
		}
	}
	submitters := those(d.reached, func(h *host) bool { return h.Submit })
	if len(names) == 0 {
		each(submitters, lookUp()) // a host that fails here fails below too
		names = d.owners(ctx)
		for _, accounts := range known {
			names = slices.AppendSeq(names, maps.Keys(accounts))
		}
	}
	if names = slices.Compact(slices.Sorted(slices.Values(names))); len(names) == 0 {
		return nil
	}
	if failures := each(d.reached, lookUp(names...)); failures != nil {
		return failures
	}
	var failures []*Failure
	for _, h := range d.reached {
		for _, name := range names {
			if err := d.judgeUser(name, h, submitters, known); err != nil {
				failures = append(failures, &Failure{h.Name, err})
			}
		}
	}
	return failures
}

func (d doctor) accountingGroup(ctx context.Context) []*Failure {
	group := d.spec.Server.AccountingGroup
	if group == "" {
		return nil
	}
	return each(those(d.reached, func(h *host) bool { return h.Server }), func(h *host) error {
		known, err := provision.KnowsGroup(ctx, h.conn, group)
		if err == nil && !known {
			return fmt.Errorf("there is no group %q, which server.accountingGroup names", group)
		}
		return err
	})
}

// judgeUser compares a host's idea of a user with that of the first submit host that has one.
func (d doctor) judgeUser(name string, h *host, submitters []*host, known map[*host]map[string]provision.Account) error {
	here, found := known[h][name]
	if !found && d.runsJobs[h.Name] {
		return fmt.Errorf("there is no user %s, whose jobs would fail here", name)
	}
	for _, submitter := range submitters {
		if there, ok := known[submitter][name]; ok && found {
			if here.UID != there.UID || here.GID != there.GID {
				return fmt.Errorf("%s has uid %d and gid %d, but %d and %d on %s", name, here.UID, here.GID, there.UID, there.GID, submitter.Name)
			}
			break
		}
	}
	return nil
}

// owners finds users whom a directory service knows but does not list.
func (d doctor) owners(ctx context.Context) (names []string) {
	if d.status != nil {
		listing, _ := d.client.JobRows(ctx, api.JobQuery{}) // the check of ports reports a server that is away
		for _, row := range listing.Jobs {
			names = append(names, row.Owner)
		}
	}
	return names
}

// usecp tries each rule on the nodes that have it.
func (d doctor) usecp(ctx context.Context) (failures []*Failure) {
	var rules []spec.Usecp
	nodesWith := map[spec.Usecp]map[string]bool{}
	for _, node := range d.spec.ExpandNodes() {
		for _, rule := range d.spec.UsecpOf(&node.Node) {
			if nodesWith[rule] == nil {
				nodesWith[rule] = map[string]bool{}
				rules = append(rules, rule)
			}
			nodesWith[rule][node.Name] = d.runsJobs[node.Name]
		}
	}
	for _, rule := range rules {
		nodes := those(d.reached, func(h *host) bool { return nodesWith[rule][h.Name] })
		for _, from := range d.reached {
			if from.Submit && spec.MatchHost(rule.Host, from.Name) {
				failures = append(failures, checkShared(ctx, rule, from, nodes)...)
			}
		}
	}
	return failures
}

func checkShared(ctx context.Context, rule spec.Usecp, from *host, nodes []*host) []*Failure {
	mark, remove, err := provision.PutMark(ctx, from.conn, rule.From)
	if err != nil {
		return []*Failure{{from.Name, fmt.Errorf("usecp from %s: %w", rule.From, err)}}
	}
	defer remove()
	return each(nodes, func(h *host) error {
		seen, err := mark.SeenIn(ctx, h.conn, rule.To)
		if err == nil && !seen {
			return fmt.Errorf("%s is not the %s of %s, though usecp says so; output would not come back", rule.To, rule.From, from.Name)
		}
		return err
	})
}
