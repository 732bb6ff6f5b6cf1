package node

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/terminal"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
)

func qattach() cli.Command {
	return cli.Command{Name: "qattach", Usage: "[-n NODE] JOB [COMMAND...]", Run: runQattach,
		Help: `Runs a shell or a command inside a running job of yours, under its limits and with its environment.
It exits with the command's status, and ends when the job does. Leaving it does not end the job.

  qattach 12                    a shell in job 12
  qattach '13[2]' nvidia-smi    a command in an array's element
  qattach -n node7 14 ps x      on another of the job's nodes`}
}

func runQattach(ctx context.Context, c *cli.Call) error {
	a := api.Attachment{ID: rand.Text()}
	c.Flags.SetInterspersed(false)
	c.Flags.StringVarP(&a.Node, "node", "n", "", "on this node of the job, instead of its first")
	words, err := c.Parse()
	if err != nil {
		return err
	}
	if len(words) == 0 || words[0] == "" {
		return c.Misuse("no job named")
	}
	id, words := words[0], words[1:]
	switch {
	case len(words) == 0:
	case words[0] == "--":
		words = words[1:]
	case len(words[0]) > 1 && words[0][0] == '-':
		return c.Misuse("options go before the job")
	}
	a.Words = asBytes(words)
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	listing, err := client.Jobs(ctx, api.JobQuery{ID: id})
	if err != nil {
		return err
	}
	if len(listing.Jobs) > 0 && listing.Jobs[0].Attempt != nil { // or else the server will say what is wrong
		a.Attempt = listing.Jobs[0].Attempt.Number
	}
	status, err := carryAttachment(ctx, client, id, a)
	if err != nil {
		return err
	}
	return &cli.Exit{Status: status}
}

// interruption is the signal that has ended qattach.
type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return i.signal.String() }

// carryAttachment joins the standard streams to the far process, until that ends or a signal comes.
func carryAttachment(ctx context.Context, client *api.Client, id string, a api.Attachment) (status int, err error) {
	attached, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGQUIT, syscall.SIGPIPE)
	for _, s := range []os.Signal{syscall.SIGINT, syscall.SIGHUP} {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	go func() { cancel(interruption{(<-signals).(syscall.Signal)}) }()

	ch := channel.New()
	far := channel.Client{Stdout: os.Stdout, Stderr: os.Stderr}
	restore := func() {}
	if len(a.Words) == 0 {
		a.Screen = terminal.Screen()
	}
	if a.Screen != nil {
		far.Started = func() { restore = terminal.Forward(attached, ch) }
		far.Ended = func() { restore() }
	} else {
		go func() {
			_, _ = io.Copy(ch, os.Stdin) // input that cannot be read has ended too
			ch.EndInput()
		}()
	}
	far.Dial = func(ctx context.Context) (net.Conn, error) { return client.Attach(ctx, id, a) }
	status, err = far.Run(attached, ch)
	restore()
	if err == nil {
		return status, nil
	}
	if _, refused := errors.AsType[*api.Error](err); !refused {
		leave(ctx, client, id, a)
	}
	if i, ok := errors.AsType[interruption](err); ok {
		return 128 + int(i.signal), nil
	}
	if errors.Is(err, syscall.EPIPE) {
		return 128 + int(syscall.SIGPIPE), nil
	}
	return 0, err
}

// leave has the node hang up on the process. If the node is out of reach, it does so by itself later.
func leave(ctx context.Context, client *api.Client, id string, a api.Attachment) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Second)
	defer cancel()
	a.Leave = true
	conn, err := client.Attach(ctx, id, a)
	if err != nil {
		return
	}
	defer conn.Close()
	context.AfterFunc(ctx, func() { conn.Close() })
	_, _ = io.Copy(io.Discard, conn) // the node closes it once it has heard
}
