package provision

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// BridgeCommand is the command of torsion that joins its input and output to the server's socket.
const BridgeCommand = "bridge"

const (
	// maxCalls leaves room, within sshd's ten sessions, for the lock, SFTP, systemd and a command.
	maxCalls = 3
	// How long a call waits for a server to come back, and for another to take over.
	restartTime, electionTime = 5 * time.Second, 20 * time.Second
)

// Client calls, as root, whichever of the hosts' servers leads. The others have no socket.
func Client(servers ...*remote.Conn) *api.Client {
	slots := semaphore.NewWeighted(maxCalls)
	var turn atomic.Int64
	client := &api.Client{Patience: restartTime, Dial: func(ctx context.Context) (net.Conn, error) {
		if err := slots.Acquire(ctx, 1); err != nil {
			return nil, err
		}
		c, mine := new(call), turn.Load()
		c.release = sync.OnceFunc(func() {
			slots.Release(1)
			if !c.answered.Load() {
				turn.CompareAndSwap(mine, mine+1)
			}
		})
		var err error
		if c.Stream, err = servers[mine%int64(len(servers))].Start(Admin.link(), BridgeCommand); err != nil {
			c.release()
			return nil, err
		}
		return c, nil
	}}
	if len(servers) > 1 {
		client.Patience = electionTime
	}
	return client
}

type call struct {
	*remote.Stream
	answered atomic.Bool
	release  func()
}

func (c *call) Read(p []byte) (int, error) {
	n, err := c.Stream.Read(p)
	if n > 0 {
		c.answered.Store(true)
	}
	return n, err
}

func (c *call) Close() error {
	defer c.release()
	return c.Stream.Close()
}

const (
	lockFile  = "/run/torsion-apply.lock"
	lockBeat  = 10 * time.Second
	lockTaken = 75
	// lockScript holds the lock while it hears from us, so a machine that vanishes frees it within a minute.
	lockScript = `umask 077; exec 9>>"$0"; flock -w 1 9 || { cat "$0" >&2; exit 75; }; printf %s "$1" >"$0"; echo locked; ` +
		`while test -n "$(timeout 60 head -c1 9>&-)"; do :; done`
)

// Lock keeps every other apply away from the cluster of this server host, until release is called
// or the connection ends. The context ends if the lock is lost.
func Lock(ctx context.Context, c *remote.Conn, holder string) (held context.Context, release func(), err error) {
	stream, err := c.Start("sh", "-c", lockScript, lockFile, holder)
	if err != nil {
		return nil, nil, err
	}
	lines := bufio.NewReader(stream)
	for line := ""; err == nil && !strings.HasSuffix(line, "locked\n"); { // a login script may talk first
		line, err = lines.ReadString('\n')
	}
	if err != nil {
		stream.Close()
		if exit := new(remote.ExitError); errors.As(err, &exit) && exit.Status == lockTaken {
			return nil, nil, fmt.Errorf("another apply is at work: %s", exit.Stderr)
		}
		return nil, nil, fmt.Errorf("take the lock %s: %w", lockFile, err)
	}
	held, cancel := context.WithCancelCause(ctx)
	ended := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, stream)
		cancel(errors.New("the connection to a server host was lost, and the lock with it"))
		close(ended)
	}()
	go func() {
		for {
			select {
			case <-ended:
				return
			case <-time.After(lockBeat):
				_, _ = stream.Write([]byte{'.'}) // a failure ends the stream
			}
		}
	}()
	return held, func() {
		_, _ = stream.Write([]byte{'\n'}) // an empty line lets go
		<-ended
		stream.Close()
	}, nil
}
