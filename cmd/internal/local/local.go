// Package local runs a whole cluster on one machine, doing what apply and systemd do for a real one.
package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

const (
	// ServerFolder is the server's part of the state folder.
	ServerFolder = "server"
	// ListenerFD is the descriptor on which the server inherits the moms' port.
	ListenerFD = 3
	// ShutDownStatus is the server's exit status after qterm, when it is not started again.
	ShutDownStatus = 64
)

// Options describes a local cluster.
type Options struct {
	Config  string // empty: one node that is this machine
	State   string // empty: a temporary folder
	Chatter io.Writer
}

type cluster struct {
	*folder
	chatter io.Writer
	client  *api.Client
	address string // that moms dial
	moms    map[string]*mom
}

// HostName is this machine's short name.
func HostName() string {
	name, _ := os.Hostname() // empty on failure, which is no valid name
	if name, _, _ = strings.Cut(name, "."); hostlist.CheckName(name) != nil {
		return "localhost"
	}
	return name
}

// Run starts the cluster, runs the command in it or else waits for ctx to end,
// and takes everything down. It returns the command's exit status.
func Run(ctx context.Context, o Options, command []string) (status int, err error) {
	if runtime.GOOS != "linux" {
		return 0, errors.New("local mode needs Linux")
	}
	f, err := prepare(o)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.release()) }()
	c := &cluster{folder: f, chatter: o.Chatter, client: api.NewClient(f.socket), moms: map[string]*mom{}}
	c.client.Patience = 0

	port, err := c.openPort()
	if err != nil {
		return 0, err
	}
	defer port.Close()
	server := c.startServer(port)
	defer server.stop()
	defer c.windDown()
	up, err := c.awaitNodes(ctx, server)
	if err != nil {
		return 0, err
	}

	var following sync.WaitGroup
	defer following.Wait()
	running, done := context.WithCancel(context.WithoutCancel(ctx))
	defer done()
	following.Go(func() { c.follow(running, up) })

	if len(command) > 0 {
		return c.run(command)
	}
	c.say("in another terminal:\n\n    export PATH=%s:\"$PATH\" %s=%s\n\nCtrl-C stops the cluster.",
		shellquote.Join(f.bin), api.SocketVariable, shellquote.Join(f.socket))
	select {
	case <-ctx.Done():
	case <-server.ended:
	}
	return 0, nil
}

func (c *cluster) say(format string, args ...any) {
	fmt.Fprintf(c.chatter, "torsion local: "+format+"\n", args...)
}

func (c *cluster) openPort() (*os.File, error) {
	l, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	defer l.Close()
	c.address = l.Addr().String()
	return l.File()
}

func (c *cluster) startServer(port *os.File) *daemon {
	return c.startDaemon(&daemon{
		name: "the server",
		argv: []string{
			c.torsion, "server", "--local", "--config", c.config,
			"--state", filepath.Join(c.state, ServerFolder), "--socket", c.socket,
		},
		files:     filepath.Join(c.state, "server"),
		inherited: []*os.File{port},
	})
}
