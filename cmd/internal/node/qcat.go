package node

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

func qcat() cli.Command {
	return cli.Command{Name: "qcat", Usage: "[-f] [-e] JOB...", Run: runQcat, Help: `Prints a job's output: while it runs, after delivery, or from the node if delivery failed.

  qcat -f 12         follow job 12 until it ends
  qcat -e '13[2]'    the standard error of an array's element
  qcat 14 > out      recover output that is kept on the node`}
}

func runQcat(ctx context.Context, c *cli.Call) error {
	var q api.OutputQuery
	c.Flags.BoolVarP(&q.Follow, "follow", "f", false, "wait for the job to start, and go on until it ends")
	c.Flags.BoolVarP(&q.Stderr, "stderr", "e", false, "standard error")
	stdout := c.Flags.BoolP("stdout", "o", false, "standard output (the default)")
	ids, err := c.Parse()
	if err != nil {
		return err
	} else if len(ids) == 0 {
		return c.Misuse("no job named")
	} else if *stdout && q.Stderr {
		return c.Misuse("give -o or -e, not both")
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return err
	}
	exit := new(cli.Exit)
	for _, id := range ids {
		if status := c.Report(printOutput(ctx, c, client, id, q)); status != 0 {
			exit.Status = status
		}
	}
	return exit
}

var errCutShort = errors.New("the connection keeps breaking")

// printOutput goes on from where it was after a restart of the server or of a mom.
func printOutput(ctx context.Context, c *cli.Call, client *api.Client, id string, q api.OutputQuery) error {
	for breaks := 0; ; breaks++ {
		began, before := time.Now(), q.Offset
		err := printPieces(ctx, c, client, id, &q)
		if q.Offset != before || time.Since(began) > time.Second {
			breaks = 0
		}
		var refusal *api.Error
		if waiting := q.Follow && errors.As(err, &refusal) && refusal.Code == api.Busy; !waiting && !errors.Is(err, errCutShort) || breaks > 50 {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

func printPieces(ctx context.Context, c *cli.Call, client *api.Client, id string, q *api.OutputQuery) error {
	conn, err := client.Output(ctx, id, *q)
	if err != nil {
		return err
	}
	defer conn.Close()
	for pieces := json.NewDecoder(conn); ; {
		var p api.OutputPiece
		switch {
		case pieces.Decode(&p) != nil:
			return errCutShort
		case p.Failure != "":
			return errors.New(p.Failure)
		case p.End:
			return nil
		case p.Attempt != q.Attempt:
			q.Attempt, q.Offset = p.Attempt, 0
		}
		q.Offset += int64(len(p.Data))
		_, _ = c.Stdout.Write(p.Data) // Flush reports it
		if err := c.Stdout.Flush(); err != nil {
			return err
		}
	}
}
