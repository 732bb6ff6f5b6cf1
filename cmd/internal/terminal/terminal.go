// Package terminal is the user's end of an interactive job.
package terminal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
)

// Attach follows the submission of an interactive job. It prints TORQUE's "waiting", "ready"
// and "completed" lines, joins the standard streams to the job's terminal, and returns the
// status of its shell. If it is interrupted or hung up on, it deletes the job. With x11 it forwards the display too.
func Attach(ctx context.Context, client *api.Client, r api.Receipt, x11 bool) (status int, err error) {
	id := r.ID.On(r.Server)
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGPIPE)
	defer stop()
	fmt.Printf("qsub: waiting for job %s to start\n", id)

	s := session{channel: channel.New(), restore: func() {}}
	user := api.Terminal{ID: rand.Text(), Type: os.Getenv("TERM")}
	status, err = channel.Client{Stdout: os.Stdout, Stderr: os.Stderr,
		Started: func() {
			fmt.Printf("qsub: job %s ready\n\n", id)
			s.begin(ctx)
			if x11 {
				go forwardDisplay(ctx, client, id)
			}
		},
		Dial: func(ctx context.Context) (net.Conn, error) {
			user.Rows, user.Columns = size()
			return client.Terminal(ctx, id, user)
		},
	}.Run(ctx, s.channel)
	s.restore()

	after, cancel := context.WithTimeout(context.WithoutCancel(ctx), 10*time.Second)
	defer cancel()
	var refusal *api.Error
	switch {
	case err == nil:
		// Waiting also makes qstat agree with the last line.
		if j, err := client.Await(after, r.ID); err == nil && j.Attempt != nil && j.Attempt.Result != nil && j.Attempt.Result.Cause == job.Rejected {
			return 0, fmt.Errorf("job %s did not start", id)
		}
		fmt.Printf("\nqsub: job %s completed\n", id)
		return status, nil
	case errors.As(err, &refusal):
		return 0, err
	}
	if err := client.Delete(after, id, api.Deletion{Message: "its terminal was closed"}); err != nil {
		return 0, fmt.Errorf("interrupted; the server will remove job %s: %w", id, err)
	}
	return 0, fmt.Errorf("interrupted; job %s is being deleted", id)
}

type session struct {
	channel *channel.Channel
	restore func()
}

// begin passes on keys, Ctrl-C among them, and changes of size.
func (s *session) begin(ctx context.Context) {
	stdin := int(os.Stdin.Fd())
	if before, err := term.MakeRaw(stdin); err == nil { // input from a pipe needs no such thing
		s.restore = func() { _ = term.Restore(stdin, before) }
	}
	go func() {
		const endOfInput = "\x04"
		_, _ = io.Copy(s.channel, os.Stdin)
		_, _ = io.WriteString(s.channel, endOfInput) // the job may be over
	}()
	resized := make(chan os.Signal, 1)
	signal.Notify(resized, syscall.SIGWINCH)
	go func() {
		for ctx.Err() == nil {
			s.channel.Resize(size())
			select {
			case <-resized:
			case <-ctx.Done():
			}
		}
	}()
}

func size() (rows, columns uint16) {
	width, height, err := term.GetSize(int(os.Stdin.Fd()))
	if err != nil {
		return 24, 80
	}
	return uint16(height), uint16(width)
}
