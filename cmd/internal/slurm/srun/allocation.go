package srun

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/submit"
	"github.com/torsion-hpc/torsion/runtime/api"
	pbsrequest "github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/request"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
)

// An allocation is an interactive job whose script only waits to be told its exit status.
// So the server removes it when its command has gone, as it does for qsub -I.
const holdLine = `trap '' USR1 USR2 ALRM; read -r status; exit "${status:-1}"`

// holdScript is for an allocation that outlasts its command.
const holdScript = "#!/bin/sh\nwhile :; do sleep 86400; done\n"

// allocation is the job of an srun outside any, or of salloc.
type allocation struct {
	*cli.Call
	client  *api.Client
	request *request.Request
	// uses is the command line, which wins over what the site's filter adds.
	uses []getopt.Use
	// patience is how long the job may wait. 0 is for ever.
	patience time.Duration
	// detached says that the job is to last without this command.
	detached bool
	signals  <-chan os.Signal

	receipt api.Receipt
	// described is the variables that tell of what was asked for.
	described []string
	terminal  *channel.Channel
	// ended is closed when the job has ended.
	ended chan struct{}
}

func (a *allocation) sayf(format string, args ...any) {
	if !a.request.Quiet {
		fmt.Fprintf(a.Stderr, a.Name+": "+format+"\n", args...)
	}
}

func (a *allocation) id() string { return slurm.FormatID(a.receipt.ID) }

// obtain returns once the job runs. After an error there is none.
func (a *allocation) obtain(ctx context.Context, name string) (err error) {
	a.receipt, err = a.submit(ctx, name, true)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.FilterFirst {
		if err = a.filter(ctx); err == nil {
			a.receipt, err = a.submit(ctx, name, false)
		}
	}
	if err != nil {
		return err
	}
	if a.request.TestOnly {
		submit.PrintTrial(a.Call, a.receipt)
		return &cli.Exit{}
	}
	if err = a.await(ctx); err != nil {
		ctx, cancel := context.WithTimeout(ctx, lastWordWait)
		defer cancel()
		_ = a.client.Delete(ctx, a.receipt.ID.String(), api.Deletion{}) // it may have ended; and the server removes one that is left
	}
	return err
}

func (a *allocation) submit(ctx context.Context, name string, unfiltered bool) (api.Receipt, error) {
	caller, err := submit.Caller(ctx, a.client)
	if err != nil {
		return api.Receipt{}, err
	}
	r := *a.request
	r.Stdin, r.Stdout, r.Stderr = "", os.DevNull, ""
	r.Given.Unfiltered = unfiltered
	caller.Environ = withoutJob(caller.Environ)
	return submit.FirstThatTakes(r.Partitions, func(queue string) (api.Receipt, error) {
		s, err := r.Submission(caller, queue, name)
		if err != nil {
			return api.Receipt{}, err
		}
		s.Launch = job.Launch{NoLogin: true}
		s.NoRerun = new(true)
		s.OutlivesDependency = false
		s.SubmitArgs = strings.Join(a.Args, " ")
		s.Interactive, s.Script = true, []byte(holdLine)
		if a.detached {
			s.Interactive, s.Script = false, []byte(holdScript)
		}
		a.described = nil
		for _, v := range s.Variables {
			if name, _, _ := bytes.Cut(v, []byte("=")); slurm.DescribesJob(string(name)) {
				a.described = append(a.described, string(v))
			}
		}
		return submit.Send(ctx, a.client, &r, s)
	})
}

// filter gives the site's filter an empty script, and takes the directives that it adds.
func (a *allocation) filter(ctx context.Context) error {
	identity, err := a.client.Identity(ctx)
	if err != nil {
		return err
	}
	script, err := submit.Filter(ctx, a.Call, identity.SubmitFilter, []byte("#!/bin/sh\n"))
	if err != nil {
		return err
	}
	const source = "the submit filter's output"
	r, below := a.request, pbsrequest.New(identity, time.Now())
	below.Hosts = func() ([]string, error) { return submit.Hosts(ctx, a.client) }
	err = cmp.Or(below.ApplyDirectives(source, string(script), "#PBS"), r.ApplyDirectives(r.BatchOptions(), source, string(script)), r.Apply(a.uses))
	r.Below = below.Submission
	return err
}

func (a *allocation) record(ctx context.Context) (*api.Job, error) {
	listing, err := a.client.Jobs(ctx, api.JobQuery{ID: a.receipt.ID.String(), History: true})
	if err != nil {
		return nil, err
	}
	if len(listing.Jobs) == 0 {
		return nil, fmt.Errorf("job %s is gone", a.id())
	}
	return &listing.Jobs[0], nil
}

func (a *allocation) await(ctx context.Context) error {
	started := make(chan struct{})
	a.ended = make(chan struct{})
	if a.detached {
		go a.poll(ctx, started)
	} else {
		a.terminal = channel.New()
		go a.attend(ctx, started)
	}
	j, err := a.record(ctx)
	if err != nil {
		return err
	}
	queued := j.Phase == job.Waiting
	var giveUp <-chan time.Time
	if queued && a.patience > 0 {
		giveUp = time.After(a.patience)
	} else if queued {
		a.sayf("job %s queued and waiting for resources", a.id())
	}
	for {
		select {
		case <-started:
			if queued && a.patience == 0 {
				a.sayf("job %s has been allocated resources", a.id())
			}
			return nil
		case <-a.ended:
			return a.whyEnded(ctx)
		case <-giveUp:
			if j, err := a.record(ctx); err != nil || j.Phase == job.Waiting {
				return fmt.Errorf("%s", "Requested nodes are busy")
			}
		case s := <-a.signals:
			if isFatal(s) {
				return a.Failf(1, "Job allocation %s has been revoked", a.id())
			}
		}
	}
}

func (a *allocation) whyEnded(ctx context.Context) error {
	j, err := a.record(ctx)
	if err != nil {
		return err
	}
	return fmt.Errorf("job %s has been revoked: %s", a.id(), cmp.Or(j.Comment, "it did not start"))
}

func (a *allocation) poll(ctx context.Context, started chan<- struct{}) {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		j, err := a.record(ctx)
		if err != nil || j.Phase == job.Complete {
			close(a.ended)
			return
		}
		if j.Phase == job.Active && j.Attempt.Launched {
			close(started)
			return
		}
		time.Sleep(pause)
	}
}

func (a *allocation) attend(ctx context.Context, started chan<- struct{}) {
	defer close(a.ended)
	user := api.Terminal{ID: rand.Text()}
	_, _ = channel.Client{ // the job's record says why it has ended
		Stdout: a, Stderr: a, Started: func() { close(started) },
		Dial: func(ctx context.Context) (net.Conn, error) {
			return a.client.Terminal(ctx, a.receipt.ID.String(), user)
		},
	}.Run(ctx, a.terminal)
}

// Write shows what the job's terminal does: its hooks' output, and why it is ended.
func (a *allocation) Write(text []byte) (int, error) {
	_, _ = a.Stderr.Write(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))) // the job must not end for want of a reader
	return len(text), nil
}

// release ends the job with the status, and waits until other commands agree that it has ended.
func (a *allocation) release(ctx context.Context, status int) {
	fmt.Fprintln(a.terminal, status)
	ctx, cancel := context.WithTimeout(ctx, lastWordWait)
	defer cancel()
	select {
	case <-a.ended:
		_, _ = a.client.Await(ctx, a.receipt.ID) // it ends in any case
	case <-ctx.Done():
	}
}
