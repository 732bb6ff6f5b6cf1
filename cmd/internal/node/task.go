package node

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/node/channel"
)

// allocation is the job that this command runs in.
type allocation struct {
	client *api.Client
	id     string
	slots  []string // the node of each
}

func thisJob() (*allocation, error) {
	a := &allocation{id: cmp.Or(os.Getenv("PBS_JOBID"), os.Getenv(api.JobVariable))}
	if a.id == "" {
		return nil, errors.New("not executing under PBS: PBS_JOBID is not set")
	}
	var err error
	if a.client, err = api.FromEnvironment(); err != nil {
		return nil, err
	}
	text, err := os.ReadFile(os.Getenv("PBS_NODEFILE"))
	if err != nil {
		return nil, fmt.Errorf("read PBS_NODEFILE: %w", err)
	}
	a.slots = strings.Fields(string(text))
	return a, nil
}

// slotOn is the first slot of a host, which MPI libraries may call by its short or its full name.
func (a *allocation) slotOn(host string) (int, error) {
	short := func(name string) string {
		first, _, _ := strings.Cut(strings.ToLower(name), ".")
		return first
	}
	if slot := slices.Index(a.slots, host); slot >= 0 {
		return slot, nil
	}
	if slot := slices.IndexFunc(a.slots, func(node string) bool { return short(node) == short(host) }); slot >= 0 && net.ParseIP(host) == nil {
		return slot, nil
	}
	return 0, fmt.Errorf("host %s is not one of the nodes of job %s", host, a.id)
}

// run is one task from start to end. With no stdin the task reads nothing.
func (a *allocation) run(ctx context.Context, t api.Task, stdin io.Reader, stdout, stderr io.Writer) (status int, err error) {
	t.ID, t.Cookie = rand.Text(), cmp.Or(os.Getenv("PBS_JOBCOOKIE"), os.Getenv(api.CookieVariable))
	ch := channel.New()
	go func() {
		if stdin != nil {
			_, _ = io.Copy(ch, stdin) // input that cannot be read has ended too
		}
		ch.EndInput()
	}()
	return channel.Client{Stdout: stdout, Stderr: stderr, Dial: func(ctx context.Context) (net.Conn, error) {
		return a.client.Task(ctx, a.id, t)
	}}.Run(ctx, ch)
}

func asBytes(words []string) [][]byte {
	list := make([][]byte, len(words))
	for i, word := range words {
		list[i] = []byte(word)
	}
	return list
}
