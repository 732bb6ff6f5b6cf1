package maui

import (
	"cmp"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func showbf() cli.Command {
	return command("showbf", "[options]", `Show how many processors a job could have at once, and for how long. Limits on its user are not counted.

  showbf
  showbf -c batch -d 1:00:00 -S`, func(s *session) error {
		var q api.GapQuery
		var length resource.Duration
		var properties []string
		s.Flags.StringVarP(&q.User, "user", "u", "", "for this `USER`, not you")
		s.Flags.StringVarP(&q.Group, "group", "g", "", "for this `GROUP`")
		s.Flags.StringVarP(&q.Account, "account", "a", "", "for this `ACCOUNT`")
		s.Flags.StringVarP(&q.Queue, "class", "c", "", "for this `QUEUE`")
		s.Flags.StringVarP(&q.QOS, "qos", "q", "", "for this `QOS`")
		s.Flags.StringVarP(&q.Resources.Partition, "partition", "p", "", "in this `PARTITION`")
		s.listFlag(&properties, "f", "features", "on nodes with these `PROPERTIES`")
		s.Flags.FuncP("duration", "d", "for at least this `TIME`", func(text string) (err error) {
			length, err = resource.ParseDuration(text)
			return err
		})
		megabytes := s.Flags.UintP("memory", "m", 0, "on nodes with this many `MB` free")
		procs, nodes := s.Flags.IntP("procs", "r", 0, "at least `N` processors"), s.Flags.IntP("nodes", "n", 0, "at least `N` nodes")
		perNode := s.flag("S", "by-node", "list the nodes")
		s.Flags.BoolVarP(&q.Anyone, "all", "A", false, "for a job that every reservation admits")
		if err := s.openReport(0, 0); err != nil {
			return err
		}
		q.Resources.Feature, q.Resources.Mem = strings.Join(properties, ":"), resource.Bytes(int64(min(*megabytes, 1<<40))<<20)
		gaps, err := s.client.Gaps(s.ctx, &q)
		if err != nil {
			return err
		}
		gaps.Gaps = slices.DeleteFunc(gaps.Gaps, func(g api.Gap) bool {
			return g.Length != 0 && g.Length < length || g.Procs < *procs || len(g.Nodes) < *nodes
		})
		return report(s, gaps, func() { s.printGaps(gaps, cmp.Or(q.Resources.Partition, all), *perNode) })
	})
}

func (s *session) printGaps(gaps api.Gaps, partition string, perNode bool) {
	s.printf("backfill window (user: '%s' group: '%s' partition: %s) %s\n\n", gaps.User, gaps.Group, partition, date(gaps.Now))
	for _, g := range gaps.Gaps {
		if g.Length == 0 {
			s.printf("%3d proc%s available with no timelimit\n", g.Procs, plural(g.Procs))
		} else {
			s.printf("%3d proc%s available for %13s\n", g.Procs, plural(g.Procs), span(g.Length))
		}
		if perNode {
			s.printf("    %s\n", allotted(g.Nodes))
		}
	}
	if len(gaps.Gaps) == 0 {
		s.printf("no procs available\n")
	}
}
