// Package library does the work of libtorque.so and libdrmaa.so, whose C is in cmd/libs.
// For each call they start "torsion-node library", send it a list of strings, and get another back.
package library

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/cmd/internal/torque"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// channel is the descriptor of the socket to the library.
const channel = 3

// Commands lists them.
func Commands() []cli.Command {
	return []cli.Command{{Name: "library", Internal: true, Run: serve,
		Help: "Answer one call of libtorque.so or libdrmaa.so, which start this command themselves."}}
}

// call is one request of a library.
type call struct {
	client *api.Client
	qsub   torque.Embedded
}

// verb is a kind of request. It has at least so many arguments.
type verb struct {
	least int
	run   func(c *call, ctx context.Context, args []string) ([]string, error)
}

// protocol is what one library asks for, and its numbers for errors. A program may hold a library
// for months, through upgrades: give a verb a new name rather than new arguments.
type protocol struct {
	verbs  map[string]verb
	number func(error) int
}

func serve(ctx context.Context, c *cli.Call) error {
	if _, err := c.Parse(); err != nil {
		return err
	}
	if kind, err := unix.GetsockoptInt(channel, unix.SOL_SOCKET, unix.SO_TYPE); err != nil || kind != unix.SOCK_STREAM {
		return c.Misuse("only the libraries run this")
	}
	closeInherited()
	unix.CloseOnExec(channel)
	conn := os.NewFile(channel, "library")
	words, err := readMessage(conn)
	if err != nil {
		return err
	}
	go func() {
		// The library hangs up to cancel a wait, and so does its program's death.
		_, _ = io.Copy(io.Discard, conn)
		os.Exit(0)
	}()
	return writeMessage(conn, answer(ctx, words))
}

// closeInherited closes the program's own files, or a long wait would hold its pipes and locks.
// Those that this process has opened are all marked close-on-exec.
func closeInherited() {
	entries, _ := os.ReadDir("/proc/self/fd") // without /proc they stay open
	for _, entry := range entries {
		fd, err := strconv.Atoi(entry.Name())
		if err != nil || fd <= channel {
			continue
		}
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); err == nil && flags&unix.FD_CLOEXEC == 0 {
			unix.Close(fd)
		}
	}
}

// answer takes the library's name, a verb and its arguments. It returns an error number, a message and the results.
func answer(ctx context.Context, words []string) []string {
	p := protocol{torqueVerbs(), torqueNumber}
	if len(words) > 0 && words[0] == "drmaa" {
		p = protocol{drmaaVerbs(), drmaaNumber}
	}
	var said bytes.Buffer
	results, err := p.perform(ctx, words, &said)
	if err != nil {
		return []string{strconv.Itoa(p.number(err)), strings.TrimSpace(said.String() + err.Error())}
	}
	return append([]string{"0", ""}, results...)
}

func (p protocol) perform(ctx context.Context, words []string, stderr io.Writer) ([]string, error) {
	if len(words) < 2 {
		return nil, errors.New("the request has no verb")
	}
	name, args := words[1], words[2:]
	v, known := p.verbs[name]
	if !known || len(args) < v.least {
		return nil, fmt.Errorf("this torsion-node does not know the request %.40q: it may be older than the library", name)
	}
	client, err := api.FromEnvironment()
	if err != nil {
		return nil, err
	}
	return v.run(&call{client, torque.Embedded{Client: client, Stderr: stderr}}, ctx, args)
}

// codeOf is the server's number for an error, or 0 if it has none.
func codeOf(err error) api.Code {
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		return refusal.Code
	}
	return 0
}
