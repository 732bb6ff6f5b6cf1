package assoc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/columns"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
)

// Sacctmgr is the command.
func Sacctmgr() cli.Command {
	return cli.Command{Name: "sacctmgr", Usage: "[options] show user|account|association|qos|cluster [NAME] [CONDITION...] [format=FIELDS]", Run: runSacctmgr,
		Help: `Show the accounts that users may charge, and their QOS and limits, as Slurm does. It changes nothing:
those are set in the cluster's CUE files.

  sacctmgr show user $USER withassoc format=account,qos
  sacctmgr show assoc tree format=account,user,grptres
  sacctmgr -nP show qos format=name,priority,maxtrespu`}
}

// entity is what sacctmgr lists.
type entity string

const (
	users        entity = "users"
	accounts     entity = "accounts"
	associations entity = "associations"
	qualities    entity = "qos"
	clusters     entity = "clusters"
)

// wordFor is the first of the words that what was typed is short for, or "".
func wordFor[W ~string](typed string, words ...W) W {
	for _, word := range words {
		if columns.Abbreviates(typed, string(word)) {
			return word
		}
	}
	return ""
}

func entityFor(typed string) entity {
	if strings.EqualFold(typed, "acct") {
		return accounts
	}
	return wordFor(typed, users, accounts, associations, qualities, clusters)
}

// listing is one question to sacctmgr.
type listing struct {
	entity                        entity
	withAssociations, asTree      bool
	withCoordinators              bool
	users, accounts, qos, cluster []string
	formats                       []string
}

func runSacctmgr(ctx context.Context, c *cli.Call) error {
	var l listing
	var style columns.Style
	options := append(style.Options(),
		getopt.Flag("associations s", "show the associations of users and accounts too", &l.withAssociations),
		getopt.Implied("immediate i", ""), getopt.Implied("readonly r", ""), getopt.Implied("quiet Q", ""),
		getopt.Absent("verbose v", "", ""),
	)
	words, err := call.Parse(c, options, getopt.Anywhere, 1)
	if err != nil {
		return err
	}
	if err := l.read(words); err != nil {
		return call.Errorf(c, 1, "%v", err)
	}
	fields, err := columns.Parse(managerFields(l.asTree), cmp.Or(strings.Join(l.formats, ","), l.defaultFormat()))
	if err != nil {
		return call.Errorf(c, 1, "%v", err)
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	s, err := readSite(ctx, c, client)
	if err != nil {
		return err
	}
	if l.entity == users || l.entity == associations || l.entity == accounts && (l.withAssociations || l.users != nil) {
		if err := s.readMembers(ctx, c, client, l.users); err != nil {
			return err
		}
	}
	printTable(c, columns.Table[row]{Style: style, Fields: fields}, l.rows(s))
	return nil
}

func (l *listing) read(words []string) error {
	if len(words) == 0 {
		return errors.New("a command is needed, such as: sacctmgr show user")
	}
	const changes = "add create modify update delete remove load archive clear reconfigure rollup shutdown"
	if wordFor(words[0], "show", "list") == "" {
		if wordFor(words[0], strings.Fields(changes)...) == "" {
			return fmt.Errorf("%.40s is not supported: use show or list", words[0])
		}
		return refuseChange(words[1:])
	}
	if len(words) > 1 {
		l.entity = entityFor(words[1])
	}
	if l.entity == "" {
		return fmt.Errorf("%.80s is not supported: name user, account, association, qos or cluster", strings.Join(words[:min(2, len(words))], " "))
	}
	for _, word := range words[2:] {
		if err := l.readCondition(word); err != nil {
			return err
		}
	}
	return nil
}

func refuseChange(words []string) error {
	where := "accounts, users and qos"
	if len(words) > 0 {
		switch entityFor(words[0]) {
		case users, associations:
			where = "accounts.NAME.users, and users.NAME for a default account, QOS and limits"
		case accounts:
			where = "accounts.NAME, which has parent, users, groups, shares, budget and limits"
		case qualities:
			where = "qos.NAME, and allowQOS of a user, group, account or queue"
		case clusters:
			where = "server.name, and limits"
		}
		if wordFor(words[0], "coordinators") != "" {
			where = "accounts.NAME.coordinators"
		}
	}
	return fmt.Errorf("changes are made in the cluster's CUE files, and then with torsion apply: see %s", where)
}

func (l *listing) readCondition(word string) error {
	key, value, isPair := strings.Cut(word, "=")
	if !isPair {
		return l.readWord(word)
	}
	var list *[]string
	switch wordFor(key, "format", "names", "users", "accounts", "acct", "clusters", "qoslevel") {
	case "format":
		list = &l.formats
	case "names":
		list = l.ownNames()
	case "users":
		list = &l.users
	case "accounts", "acct":
		list = &l.accounts
	case "clusters":
		list = &l.cluster
	case "qoslevel":
		list = &l.qos
	}
	ofAssociations := list == &l.users || list == &l.accounts
	if list == nil || ofAssociations && (l.entity == qualities || l.entity == clusters) {
		return fmt.Errorf("the condition %.80s is not supported for %s", word, l.entity)
	}
	*list = append(*list, columns.List(value)...)
	return nil
}

// readWord takes a word that is no keyword for a name.
func (l *listing) readWord(word string) error {
	is := func(keyword string, least int) bool { return len(word) >= least && columns.Abbreviates(word, keyword) }
	switch {
	case is("where", 5), is("withdeleted", 5): // nothing deleted is kept
	case is("withassociations", 5):
		l.withAssociations = true
	case is("withcoordinators", 5):
		l.withCoordinators = true
	case is("tree", 4):
		l.asTree = true
	case is("withsubaccounts", 5), is("withrawqoslevel", 5), is("wolimits", 3), is("woplimits", 4), is("wopinfo", 4), is("onlydefaults", 4), l.ownNames() == nil:
		return fmt.Errorf("the condition %.80s is not supported for %s", word, l.entity)
	default:
		*l.ownNames() = append(*l.ownNames(), columns.List(word)...)
	}
	return nil
}

// ownNames is nil for associations, which have none.
func (l *listing) ownNames() *[]string {
	switch l.entity {
	case users:
		return &l.users
	case accounts:
		return &l.accounts
	case qualities:
		return &l.qos
	case clusters:
		return &l.cluster
	}
	return nil
}

func (l *listing) defaultFormat() string {
	var format, more string
	switch l.entity {
	case users:
		format = "User,DefaultAccount,AdminLevel"
		more = ",Cluster,Account,Partition,Share,Priority,MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"
	case accounts:
		format = "Account,Description,Organization"
		more = ",Cluster,ParentName,User,Share,Priority,GrpJobs,GrpNodes,GrpCPUs,GrpMem,GrpSubmit,GrpWall,GrpCPUMins," +
			"MaxJobs,MaxNodes,MaxCPUs,MaxSubmit,MaxWall,MaxCPUMins,QOS,DefaultQOS"
	case associations:
		format = "Cluster,Account,User,Partition,Share,Priority,GrpJobs,GrpTRES,GrpSubmit,GrpWall,GrpTRESMins," +
			"MaxJobs,MaxTRES,MaxTRESPerNode,MaxSubmit,MaxWall,MaxTRESMins,QOS,DefaultQOS,GrpTRESRunMins"
	case qualities:
		format = "Name,Priority,Flags,GrpTRES,GrpTRESRunMins,GrpJobs,GrpWall,MaxTRESPU,MaxJobsPU"
	case clusters:
		format = "Cluster"
	}
	if l.withAssociations {
		format += more
	}
	if l.withCoordinators {
		format += ",Coordinators"
	}
	return format
}

func (l *listing) rows(s *site) (rows []row) {
	here := func(name string) bool { return name == "all" || s.identity.AnswersTo(name) }
	if l.cluster != nil && !slices.ContainsFunc(l.cluster, here) {
		return nil
	}
	switch l.entity {
	case clusters:
		return []row{{site: s, terms: new(api.Subject)}}
	case qualities:
		for _, name := range s.names("qos") {
			if among(l.qos, name) {
				rows = append(rows, row{site: s, terms: s.subject("qos", name)})
			}
		}
		return rows
	}
	rows = slices.DeleteFunc(s.associations(), func(r row) bool { return !l.selects(r) })
	name := row.user
	switch l.entity {
	case associations:
		return rows
	case accounts:
		name = func(r row) string { return r.account }
	}
	rows = slices.DeleteFunc(rows, func(r row) bool { return name(r) == "" })
	slices.SortStableFunc(rows, func(a, b row) int { return cmp.Compare(name(a), name(b)) })
	if l.withAssociations {
		return rows
	}
	rows = slices.CompactFunc(rows, func(a, b row) bool { return name(a) == name(b) })
	for i, r := range rows {
		if l.entity == users {
			rows[i] = s.userRow(r.member, api.Membership{})
		} else {
			rows[i] = s.accountRow(r.account)
		}
	}
	return rows
}

func (l *listing) selects(r row) bool {
	allowed := func(qos string) bool { return slices.Contains(r.membership.AllowedQOS, qos) }
	return among(l.users, r.user()) && among(l.accounts, r.account) && (l.qos == nil || slices.ContainsFunc(l.qos, allowed))
}
