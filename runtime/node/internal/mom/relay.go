package mom

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

// maxCalls bounds one user's open calls, so that nobody can use up the mom's files.
// It allows for a pbsdsh with a task on each of several thousand slots.
const maxCalls = 8192

// relay passes each call to the server, with the kernel's word for who makes it.
func (m *mom) relay(ctx context.Context, l *net.UnixListener) {
	var mu sync.Mutex
	open := map[uint32]int{}
	count := func(uid uint32, change int) int {
		mu.Lock()
		defer mu.Unlock()
		open[uid] += change
		return open[uid]
	}
	for {
		conn, err := l.AcceptUnix()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			m.Log.Error().Err(err).Msg("cannot accept a command")
			time.Sleep(time.Second)
			continue
		}
		go func() {
			defer conn.Close()
			user, err := m.users.Peer(conn)
			if err != nil {
				refuse(conn, api.Errorf(api.BadUser, "%s: %v", m.Name, err))
				return
			}
			defer count(user.UID, -1)
			if count(user.UID, 1) > maxCalls {
				refuse(conn, api.Errorf(api.Busy, "%s has %d calls open on %s", user.Name, maxCalls, m.Name))
				return
			}
			server, err := m.dialer.Dial(ctx, link.Greeting{Relay: &user})
			if err != nil {
				return // to the command this is a server that is away, and it tries again
			}
			link.Splice(conn, server)
		}()
	}
}

func refuse(conn net.Conn, refusal *api.Error) {
	body, _ := json.Marshal(refusal)
	_ = conn.SetDeadline(time.Now().Add(time.Second)) // the caller may have gone
	fmt.Fprintf(conn, "HTTP/1.0 403 Forbidden\r\n\r\n%s\n", body)
	_, _ = io.Copy(io.Discard, conn) // closing with the request unread would reset the answer
}
