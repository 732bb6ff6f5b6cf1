package torque

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/spf13/pflag"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/submit"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
)

// Embedded is qsub and qalter for the C libraries, which want values and errors and no printing.
type Embedded struct {
	Client *api.Client
	// Stderr gets what the site's submit filter says.
	Stderr io.Writer
}

// open takes options and no operands.
func (e Embedded) open(cmd cli.Command, declare func(*pflag.FlagSet) *[]request.Setting, options []string) (*session, []request.Setting, error) {
	flags := pflag.NewFlagSet(cmd.Name, pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings := declare(flags)
	err := flags.Parse(request.PlainDashes(flags, options))
	if err == nil && flags.NArg() > 0 {
		err = fmt.Errorf("%.80q belongs to no option", flags.Arg(0))
	}
	if _, interactive := request.Last(*settings, "I"); interactive {
		err = fmt.Errorf("-I needs a terminal, and so %s itself", cmd.Name)
	}
	if err != nil {
		return nil, nil, &request.Misuse{Status: 2, Lead: "illegal option", Cause: err.Error()}
	}
	call := &cli.Call{Command: cmd, Args: options, Flags: flags, Stderr: e.Stderr}
	return &session{Call: call, client: e.Client}, *settings, nil
}

// SubmitFile queues the script in a file.
func (e Embedded) SubmitFile(ctx context.Context, options []string, path string) (api.Receipt, error) {
	s, settings, err := e.open(qsub(), request.DeclareSubmit, options)
	if err != nil {
		return api.Receipt{}, err
	}
	if path != "-" {
		s.operands = []string{path}
		s.Args = append(s.Args, path)
	}
	_, receipt, err := s.submit(ctx, settings)
	return receipt, err
}

// SubmitText queues a script as if it came on standard input, which it replaces for good.
func (e Embedded) SubmitText(ctx context.Context, options []string, script string) (api.Receipt, error) {
	input, err := submit.Piped(script)
	if err != nil {
		return api.Receipt{}, err
	}
	os.Stdin = input
	return e.SubmitFile(ctx, options, "-")
}

// Alteration is what the options of qalter ask for.
func (e Embedded) Alteration(ctx context.Context, options []string) (api.Alteration, error) {
	s, settings, err := e.open(qalter(), request.DeclareAlter, options)
	if err != nil {
		return api.Alteration{}, err
	}
	return s.alteration(ctx, settings)
}
