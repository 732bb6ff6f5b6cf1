package whatif

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/sim"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

type simulation struct {
	trace, config, against, policy, starts string
	first                                  int
	json                                   bool
}

// comparison is the JSON of a replay. With --against it holds the other replay too.
type comparison struct {
	*sim.Result
	Against *sim.Result `json:"against,omitempty"`
}

func simulateCommand() *cobra.Command {
	var s simulation
	cmd := &cobra.Command{
		Use:   "simulate --trace FILE",
		Short: "Replay a workload through the scheduler",
		Long: "Replays a log in the Standard Workload Format, plain or gzip, through the server's own scheduler in virtual time.\n" +
			"Without a configuration, or with one that has no nodes, the machine is one pool of the log's MaxProcs processors.",
		Example: "  torsion simulate --trace site.swf.gz --policy responsive\n  torsion simulate --trace site.swf -c new --against current",
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return s.run(cmd) },
	}
	f := cmd.Flags()
	f.StringVar(&s.trace, "trace", "", "the log to replay, or - for standard input")
	f.StringVarP(&s.config, "config", "c", ".", "the configuration's folder")
	f.StringVar(&s.against, "against", "", "a second configuration's folder, to compare with")
	f.StringVar(&s.policy, "policy", "", "fcfs, easy, sjbf or responsive, instead of the configuration's")
	f.IntVar(&s.first, "first", 0, "replay only the first `N` jobs")
	f.StringVar(&s.starts, "starts", "", "write each job's id and start time to this `file`")
	f.BoolVar(&s.json, "json", false, "print JSON")
	_ = cmd.MarkFlagRequired("trace") // the flag exists
	return cmd
}

func (s *simulation) run(cmd *cobra.Command) error {
	if policies := []string{spec.FCFS, spec.EASY, spec.SJBF, spec.Responsive}; s.policy != "" && !slices.Contains(policies, s.policy) {
		return fmt.Errorf("there is no policy %.40q: choose from %s", s.policy, strings.Join(policies, ", "))
	}
	if cmd.Flags().Changed("first") && s.first < 1 {
		return errors.New("--first takes a number of jobs from 1")
	}
	config, _, err := loader.Load(s.config)
	if errors.Is(err, loader.ErrNoFiles) && !cmd.Flags().Changed("config") {
		config, err = &spec.Spec{Policy: spec.Policy{Scheduler: spec.DefaultScheduler()}}, nil
	}
	if err != nil {
		return err
	}
	if s.policy != "" {
		config.Scheduler.Policy = s.policy
	}
	results, err := s.compare(cmd, config)
	if err != nil {
		return err
	}
	if s.starts != "" {
		var starts bytes.Buffer
		if err := errors.Join(results.WriteStarts(&starts), os.WriteFile(s.starts, starts.Bytes(), 0o666)); err != nil {
			return err
		}
	}
	if s.json {
		return cli.PrintJSON(cmd.OutOrStdout(), results)
	}
	return s.print(cmd.OutOrStdout(), results)
}

func (s *simulation) compare(cmd *cobra.Command, config *spec.Spec) (results comparison, err error) {
	var other *spec.Spec
	if s.against != "" {
		if other, _, err = loader.Load(s.against); err != nil {
			return results, err
		}
	}
	workload, err := s.read(cmd.InOrStdin())
	if err != nil {
		return results, err
	}
	if results.Result, err = replay(cmd.Context(), workload, config); err == nil && other != nil {
		results.Against, err = replay(cmd.Context(), workload, other)
	}
	return results, err
}

func (s *simulation) read(log io.Reader) (*sim.Workload, error) {
	if s.trace != "-" {
		file, err := os.Open(s.trace)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		log = file
	}
	workload, err := sim.ReadSWF(s.trace, log)
	if err == nil && s.first > 0 {
		workload.Jobs = workload.Jobs[:min(s.first, len(workload.Jobs))]
	}
	return workload, err
}

// replay shows its progress on a terminal, and warns of jobs that the figures leave out.
func replay(ctx context.Context, workload *sim.Workload, config *spec.Spec) (*sim.Result, error) {
	progress, finish := func(int) {}, func() {}
	if term.IsTerminal(int(os.Stderr.Fd())) {
		bars := mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
		bar := bars.AddBar(int64(len(workload.Jobs)), mpb.BarRemoveOnComplete(), mpb.AppendDecorators(decor.CountersNoUnit("%d of %d jobs")))
		progress, finish = func(ended int) { bar.SetCurrent(int64(ended)) }, func() { bar.Abort(true); bars.Wait() }
	}
	result, err := sim.Replay(ctx, workload, config, progress)
	if finish(); err != nil || result.Refused == 0 {
		return result, err
	}
	i := slices.IndexFunc(result.Fates, func(f sim.Fate) bool { return f.Refusal != "" })
	why := fmt.Sprintf("%d of %d jobs never ran; job %d, for one: %s", result.Refused, len(workload.Jobs), workload.Jobs[i].ID, result.Fates[i].Refusal)
	if result.Jobs == 0 {
		return nil, errors.New(why)
	}
	fmt.Fprintln(os.Stderr, "torsion: warning:", why)
	return result, nil
}
