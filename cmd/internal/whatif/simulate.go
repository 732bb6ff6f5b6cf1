package whatif

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	files "github.com/torsion-hpc/torsion/cmd/internal/config"
	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/head/sim"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

type simulation struct {
	trace, config, against, policy, starts, html, groups string
	first                                                int
	threshold                                            float64
	json                                                 bool
}

// outcome is the JSON of a replay. With --against it holds the other replay too.
type outcome struct {
	Verdict  *verdict      `json:"verdict,omitempty"`
	Settings []spec.Change `json:"settings,omitempty"`
	*sim.Result
	Against    *sim.Result     `json:"against,omitempty"`
	Comparison *sim.Comparison `json:"comparison,omitempty"`
	Unknowns   []string        `json:"unknowns,omitempty"`

	workload *sim.Workload
}

func simulateCommand() *cobra.Command {
	var s simulation
	cmd := &cobra.Command{
		Use:   "simulate --trace FILE|DIR",
		Short: "Replay a workload through the scheduler",
		Long: "Replays accounting files, or a log in the Standard Workload Format, through the server's own scheduler in virtual time.\n" +
			"Without a configuration, or with one that has no nodes, the machine is the one that the log shows.",
		Example: "  torsion simulate --trace site.swf.gz --policy responsive\n" +
			"  torsion simulate --trace /var/lib/torsion/server/accounting -c new --against current --html report.html",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	f := cmd.Flags()
	f.StringVar(&s.trace, "trace", "", "the log or the folder of accounting files to replay; - is standard input")
	f.StringVarP(&s.config, "config", "c", ".", "the configuration's folder")
	f.StringVar(&s.against, "against", "", "the `folder` of the configuration to compare with")
	f.StringVar(&s.policy, "policy", "", "fair, fcfs, easy, sjbf or responsive, instead of the policy in -c")
	f.StringVar(&s.groups, "groups", "", "the users' supplementary groups: a `file` from getent group")
	f.IntVar(&s.first, "first", 0, "replay only the first `N` jobs")
	f.StringVar(&s.starts, "starts", "", "write each job's id and start time to this `file`")
	f.StringVar(&s.html, "html", "", "write a report with charts to this `file`")
	f.Float64Var(&s.threshold, "threshold", 0, "exit 2 if waiting is more than this `percent` worse than under --against, or jobs are newly refused or cut short")
	f.BoolVar(&s.json, "json", false, "print JSON")
	_ = cmd.MarkFlagRequired("trace") // the flag exists
	return cmd
}

func (s *simulation) check(given func(flag string) bool) error {
	switch policies := []string{spec.FCFS, spec.EASY, spec.SJBF, spec.Responsive, spec.Fair}; {
	case s.policy != "" && !slices.Contains(policies, s.policy):
		return fmt.Errorf("there is no policy %.40q: choose from %s", s.policy, strings.Join(policies, ", "))
	case given("first") && s.first < 1:
		return errors.New("--first takes a number of jobs from 1")
	case given("threshold") && (s.against == "" || !(s.threshold >= 0)):
		return errors.New("--threshold takes a percentage from 0, and needs --against")
	}
	return nil
}

func (s *simulation) run(cmd *cobra.Command) error {
	if err := s.check(cmd.Flags().Changed); err != nil {
		return err
	}
	o, err := s.simulate(cmd)
	if err != nil {
		return err
	}
	if err := errors.Join(writeFile(s.starts, o.WriteStarts), writeFile(s.html, func(w io.Writer) error { return s.page(w, o) })); err != nil {
		return err
	}
	if s.json {
		err = cli.PrintJSON(cmd.OutOrStdout(), o)
	} else {
		err = s.print(cmd.OutOrStdout(), o)
	}
	if err == nil && cmd.Flags().Changed("threshold") {
		return s.judge(o.Comparison)
	}
	return err
}

func writeFile(name string, write func(io.Writer) error) error {
	if name == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(name, content.Bytes(), 0o666)
}

func (s *simulation) simulate(cmd *cobra.Command) (o outcome, err error) {
	config, _, err := files.Load(s.config)
	if errors.Is(err, loader.ErrNoFiles) && !cmd.Flags().Changed("config") {
		config, err = &spec.Spec{Policy: spec.Policy{Scheduler: spec.DefaultScheduler()}}, nil
		config.Scheduler.Policy = spec.EASY // a log by itself is replayed as the literature does
	}
	var other *spec.Spec
	if err == nil && s.against != "" {
		other, _, err = files.Load(s.against)
	}
	if err == nil {
		o.workload, err = s.read(cmd.InOrStdin())
	}
	if err != nil {
		return o, err
	}
	o.workload.RanUnder(cmp.Or(other, config))
	if s.policy != "" {
		config.Scheduler.Policy = s.policy
	}
	if o.Result, err = replay(cmd.Context(), s.config, o.workload, config); err != nil {
		return o, err
	}
	if other == nil {
		return o, noneRan(o.workload, o.Result)
	}
	if o.Against, err = replay(cmd.Context(), s.against, o.workload, other); err != nil {
		return o, err
	}
	o.Comparison = new(sim.Compare(o.Against, o.Result))
	o.Verdict = verdictOf(o.Comparison.Overall, len(o.workload.Jobs))
	o.Settings = differences(other, config)
	o.Unknowns = unknowns()
	if o.Jobs > 0 {
		return o, nil
	}
	return o, noneRan(o.workload, o.Against)
}

func noneRan(w *sim.Workload, r *sim.Result) error {
	switch {
	case r.Jobs > 0:
		return nil
	case len(w.Jobs) == 1:
		return errors.New("the only job did not run")
	}
	return fmt.Errorf("none of the %d jobs ran", len(w.Jobs))
}

func (s *simulation) read(stdin io.Reader) (w *sim.Workload, err error) {
	if s.trace == "-" {
		w, err = sim.Read("standard input", stdin)
	} else {
		w, err = readPath(s.trace)
	}
	if err != nil {
		return nil, err
	}
	if w.Damaged > 0 {
		fmt.Fprintf(os.Stderr, "torsion: warning: %s left out, the first at %s\n", counted(w.Damaged, "damaged record is", "damaged records are"), w.FirstDamaged)
	}
	if s.first > 0 {
		w.Jobs = w.Jobs[:min(s.first, len(w.Jobs))]
	}
	return w, s.readGroups(w)
}

func readPath(name string) (*sim.Workload, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info, err := file.Stat(); err == nil && info.IsDir() {
		return sim.ReadAccounting(name, os.DirFS(name))
	}
	return sim.Read(name, file)
}

// judge counts refusals too, since a change could otherwise cut waiting by turning jobs away.
func (s *simulation) judge(c *sim.Comparison) error {
	var faults []string // CI scripts match these words, so they have no singular
	if c.Refused > 0 {
		faults = append(faults, fmt.Sprintf("%d jobs are newly refused", c.Refused))
	}
	if c.Overall.Cut > 0 {
		faults = append(faults, fmt.Sprintf("%d jobs are newly cut short by a walltime", c.Overall.Cut))
	}
	for _, m := range measures() {
		if before, after := m.of(c.Overall.Before), m.of(c.Overall.After); m.judged && after > before*(1+s.threshold/100) {
			faults = append(faults, fmt.Sprintf("the %s rises from %s to %s", m.name, m.show(before), m.show(after)))
		}
	}
	if faults == nil {
		return nil
	}
	return &cli.Exit{Status: 2, Message: fmt.Sprintf("torsion: over the threshold of %g%%: %s", s.threshold, strings.Join(faults, "; "))}
}
