package assoc

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/columns"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
)

// Sshare is the command.
func Sshare() cli.Command {
	return cli.Command{Name: "sshare", Usage: "[options]", Run: runSshare,
		Help: `Show the shares and recent use of the accounts, and your own, as Slurm does. A user's use is that in
all accounts. "diagnose -f" has the figures by which jobs are ordered.

  sshare -U           your accounts
  sshare -a -A chem   everybody in one account`}
}

// shareQuery is one run of sshare.
type shareQuery struct {
	style                    columns.Style
	users, accounts, formats []string
	clusters                 string

	allUsers, onlyUsers, long, partitions, listFields bool
}

func (q *shareQuery) options() []getopt.Option {
	return append(q.style.Options(),
		getopt.Flag("h", "", &q.style.NoHeader), // the older letter
		getopt.Flag("all a", "every user", &q.allUsers),
		columns.ListOption("users u", "these users", &q.users),
		columns.ListOption("accounts A", "these accounts", &q.accounts),
		getopt.Flag("Users U", "only the lines of users", &q.onlyUsers),
		getopt.Flag("long l", "more fields", &q.long),
		getopt.Flag("partition m", "", &q.partitions),
		columns.ListOption("format o", "the fields, each as NAME or NAME%WIDTH", &q.formats),
		getopt.Flag("helpformat e", "list the fields", &q.listFields),
		getopt.Text("clusters cluster M", "NAME", "this cluster's name, or all", &q.clusters),
		getopt.Absent("verbose v", "", ""),
	)
}

func (q *shareQuery) format() string {
	who := "Account,User"
	if q.partitions {
		who += ",Partition"
	}
	if q.long {
		return who + ",RawShares,NormShares,RawUsage,NormUsage,EffectvUsage,FairShare,LevelFS,GrpTRESMins"
	}
	return who + ",RawShares,NormShares,RawUsage,EffectvUsage,FairShare"
}

func runSshare(ctx context.Context, c *cli.Call) error {
	var q shareQuery
	operands, err := call.Parse(c, q.options(), getopt.Anywhere, 1)
	if err != nil {
		return err
	}
	if len(operands) > 0 {
		return call.Errorf(c, 1, "Unknown arguments: %.200s", strings.Join(operands, " "))
	}
	if q.listFields {
		fmt.Fprint(c.Stdout, columns.Names(shareFields(false)))
		return nil
	}
	fields, err := columns.Parse(shareFields(!q.onlyUsers), cmp.Or(strings.Join(q.formats, ","), q.format()))
	if err != nil {
		return call.Errorf(c, 1, "%v", err)
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	if _, err := call.Cluster(ctx, c, client, q.clusters); err != nil {
		return err
	}
	s, err := readSite(ctx, c, client)
	if err != nil {
		return err
	}
	if q.allUsers {
		q.users = nil
	} else if q.users == nil {
		q.users = []string{s.identity.User}
	}
	if err := s.readMembers(ctx, c, client, q.users); err != nil {
		return err
	}
	rows := slices.DeleteFunc(s.associations(), func(r row) bool { return !among(q.accounts, r.account) || q.onlyUsers && r.member == nil })
	printTable(c, columns.Table[row]{Style: q.style, Fields: fields}, rows)
	return nil
}

func shareFields(asTree bool) []field {
	account := row.indented
	if !asTree {
		account = func(r row) string { return r.account }
	}
	fraction := func(percent float64) string { return fmt.Sprintf("%f", percent/100) }
	// byTarget is empty for those who are due no particular share.
	byTarget := func(value func(due, used float64) string) func(row) string {
		return func(r row) string {
			due, used := r.standing()
			if due == 0 {
				return ""
			}
			return value(due, used)
		}
	}
	return append([]field{
		column("Account", -20, account),
		column("Cluster", 10, func(r row) string { return r.site.identity.Server }),
		column("EffectvUsage", 13, func(r row) string {
			_, used := r.standing()
			return fraction(used)
		}),
		column("FairShare", 10, byTarget(func(due, used float64) string { return fmt.Sprintf("%f", math.Exp2(-used/due)) })),
		column("GrpTRESMins", 30, row.budget),
		column("LevelFS", 10, byTarget(func(due, used float64) string {
			if used == 0 {
				return "inf"
			}
			return fmt.Sprintf("%f", due/used)
		})),
		column("NormShares", 11, byTarget(func(due, _ float64) string { return fraction(due) })),
		column("NormUsage", 11, func(r row) string { return fraction(r.terms.Percent) }),
		column("Partition", 12, none),
		column("RawShares", 10, row.shares),
		{Name: "RawUsage", Width: 11, Whole: true, Value: row.rawUsage},
		column("User", 10, row.user),
	}, columns.Lacking[row]("GrpTRESRaw ID TRESRunMins")...)
}

// standing is in percent: of the parent for an account of a tree, and else of the cluster.
func (r row) standing() (due, used float64) {
	if level := r.terms.Level; level != nil {
		return level.Target, level.Used
	}
	return r.terms.Fairshare.Target, r.terms.Percent
}

// rawUsage is in decayed seconds of one processor, or of what the site charges instead.
func (r row) rawUsage() string {
	var total float64
	for age, used := range r.site.usage.Windows {
		total += used * math.Pow(r.site.usage.Fairshare.Decay, float64(age))
	}
	return fmt.Sprintf("%.0f", total*r.terms.Percent/100)
}
