package channel

import (
	"context"
	"net"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/trunk"
)

// Shared is a client for a command with many channels. All its calls share one connection, which
// spares each a handshake with the server. That is made when first needed, and lasts until it breaks or ctx ends.
//
// It is not for changes: a server that was paused cannot tell whether such a call has been given up meanwhile.
func Shared(ctx context.Context, client *api.Client) *api.Client {
	s := &shared{life: ctx, client: client}
	return &api.Client{Dial: s.dial, Patience: client.Patience}
}

type shared struct {
	life   context.Context
	client *api.Client

	mu sync.Mutex
	// current is nil or one try to connect, whose outcome all who wait for it get.
	current *attempt
}

type attempt struct {
	connect func() (trunk.Trunk, error)
}

func (s *shared) dial(context.Context) (net.Conn, error) {
	s.mu.Lock()
	if s.current == nil {
		s.current = &attempt{sync.OnceValues(s.connect)}
	}
	a := s.current
	s.mu.Unlock()

	t, err := a.connect()
	if err != nil {
		s.discard(a)
		return nil, err
	}
	conn, err := t.Open()
	if err != nil {
		t.Close()
		s.discard(a)
		return nil, err
	}
	return conn, nil
}

func (s *shared) discard(a *attempt) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.current == a {
		s.current = nil
	}
}

func (s *shared) connect() (trunk.Trunk, error) {
	conn, err := api.Open[api.None](s.life, s.client, "POST", "/v1/trunk", nil)
	if err != nil {
		return trunk.Trunk{}, err
	}
	t := trunk.Client(conn)
	context.AfterFunc(s.life, func() { t.Close() })
	return t, nil
}
