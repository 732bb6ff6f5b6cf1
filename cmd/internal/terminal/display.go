package terminal

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
	"github.com/torsion-hpc/torsion/runtime/node/x11"
)

// CheckDisplay says why X11 could not be forwarded, before a job waits in the queue for nothing.
func CheckDisplay() error {
	display, err := x11.FromEnvironment()
	if err != nil {
		return err
	}
	return display.Check()
}

// forwardDisplay serves the X11 clients of a job that has started, until it ends.
func forwardDisplay(ctx context.Context, client *api.Client, id string) {
	err := serveDisplay(ctx, client, id)
	if refusal, ok := errors.AsType[*api.Error](err); ok && refusal.Code == api.BadState { // the job has ended
		return
	}
	if err != nil && ctx.Err() == nil {
		fmt.Fprintf(os.Stderr, "qsub: X11 is not forwarded: %v\r\n", err)
	}
}

func serveDisplay(ctx context.Context, client *api.Client, id string) error {
	display, err := x11.FromEnvironment()
	if err != nil {
		return err
	}
	patient := *client
	patient.Patience = max(client.Patience, time.Hour)
	listing, err := patient.Jobs(ctx, api.JobQuery{ID: id})
	if err != nil || len(listing.Jobs) == 0 || listing.Jobs[0].Attempt == nil {
		return err
	}
	a := api.Attachment{ID: rand.Text(), Attempt: listing.Jobs[0].Attempt.Number, Display: true}
	ch := channel.New()
	fromJob, toDisplay := io.Pipe()
	defer toDisplay.Close()
	go display.Serve(fromJob, ch)
	_, err = channel.Client{Stdout: toDisplay, Stderr: os.Stderr, Dial: func(ctx context.Context) (net.Conn, error) {
		return client.Attach(ctx, id, a)
	}}.Run(ctx, ch)
	return err
}
