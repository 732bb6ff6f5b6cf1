package head

import (
	"context"
	"crypto/rand"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// dialBackTimeout is how long a mom has to answer an Open. It is less than a caller waits for the server.
const dialBackTimeout = 25 * time.Second

// streams is the switchboard: it joins a caller to a connection that a mom has opened on request.
type streams struct {
	mu        sync.Mutex
	expected  map[string]expectation // by token
	terminals terminals
}

type expectation struct {
	host    string
	arrived chan<- *farEnd
}

// farEnd is a mom's connection, lent out until it is closed.
type farEnd struct {
	*link.Conn
	release func()
}

func (f *farEnd) Close() error {
	defer f.release()
	return f.Conn.Close()
}

// serveStream serves a connection from an admitted host, which is closed when it returns.
func (s *server) serveStream(host string, stream link.Stream, conn *link.Conn) {
	if stream.Files == nil {
		s.streams.answer(host, stream.Token, conn)
		return
	}
	far, refusal := s.openFiles(host, *stream.Files)
	err := link.Send(conn, link.Welcome{Version: link.Version, Refusal: refusal})
	switch {
	case refusal != nil && refusal.Code == api.Unauthorized:
		s.Log.Warn().Err(refusal).Str("host", host).Msg("stream refused")
	case refusal == nil && err != nil:
		far.Close()
	case refusal == nil:
		link.Splice(conn, far)
	}
}

// openFiles lets a job's first node reach, as the owner, the hosts that the job names. Only
// the current attempt may, so a copy that was given up for lost can overwrite nothing.
func (s *server) openFiles(host string, f link.Files) (net.Conn, *api.Error) {
	v := s.view.Load()
	j, rank := v.Current(host, f.Key)
	if j == nil || rank != 0 || !slices.Contains(fileHosts(j), f.Host) {
		return nil, api.Errorf(api.Unauthorized, "%s has no current attempt of job %s with files on %.80s", host, f.Job, f.Host)
	}
	target := momOf(v, f.Host, host)
	if target == "" {
		return nil, api.Errorf(api.UnknownNode, "%s is not a host of the cluster, and no usecp rule matches", f.Host)
	}
	return s.dialBack(context.Background(), target, link.Open{Key: f.Key, FilesOf: &link.Owner{User: j.Owner, Group: j.Group}})
}

func fileHosts(j *job.Job) []string {
	hosts := []string{j.SubmitHost, j.Stdout.Host, j.Stderr.Host}
	for _, s := range slices.Concat(j.StageIn, j.StageOut) {
		hosts = append(hosts, s.Remote.Host)
	}
	return hosts
}

// momOf is the declared name of a host as a user wrote it, or "". In a local
// cluster every mom is on the submit host, so the given node stands in for it.
func momOf(v *state.View, host, node string) string {
	short, _, _ := strings.Cut(host, ".")
	for _, name := range []string{host, short} {
		if v.Site.Local && name == v.Site.Host {
			return node
		} else if v.Host(name) != nil {
			return name
		}
	}
	return ""
}

// dialBack has a host's mom open a connection for the purpose.
func (s *server) dialBack(ctx context.Context, host string, open link.Open) (net.Conn, *api.Error) {
	sess := s.sessions.current(host)
	if sess == nil {
		return nil, api.Errorf(api.Busy, "the mom of %s is not connected", host)
	}
	open.Token = rand.Text()
	arrived := s.streams.expect(host, open.Token)
	sess.send(link.Order{Open: &open})
	ctx, cancel := context.WithTimeout(ctx, dialBackTimeout)
	defer cancel()
	for check := time.Tick(time.Second); ctx.Err() == nil && s.sessions.current(host) == sess; {
		select {
		case far := <-arrived:
			return welcomed(far, host)
		case <-ctx.Done():
		case <-check:
		}
	}
	if _, unanswered := s.streams.take(host, open.Token); !unanswered {
		return welcomed(<-arrived, host)
	}
	return nil, api.Errorf(api.Busy, "the mom of %s does not answer", host)
}

func welcomed(far *farEnd, host string) (net.Conn, *api.Error) {
	_ = far.SetReadDeadline(time.Now().Add(dialBackTimeout)) // the read reports a closed connection
	w, err := link.Receive[link.Welcome](far.Conn, maxGreeting)
	if err != nil {
		w.Refusal = api.Errorf(api.Busy, "the mom of %s hung up: %v", host, err)
	}
	if w.Refusal != nil {
		far.Close()
		return nil, w.Refusal
	}
	_ = far.SetReadDeadline(time.Time{})
	return far, nil
}

func (ss *streams) expect(host, token string) <-chan *farEnd {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.expected == nil {
		ss.expected = map[string]expectation{}
	}
	arrived := make(chan *farEnd, 1)
	ss.expected[token] = expectation{host, arrived}
	return arrived
}

// take uses up a token, which only the host that was asked can.
func (ss *streams) take(host, token string) (e expectation, ok bool) {
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if e, ok = ss.expected[token]; !ok || e.host != host {
		return e, false
	}
	delete(ss.expected, token)
	return e, true
}

func (ss *streams) answer(host, token string, conn *link.Conn) {
	if e, ok := ss.take(host, token); ok {
		done := make(chan struct{})
		e.arrived <- &farEnd{conn, sync.OnceFunc(func() { close(done) })}
		<-done
	}
}
