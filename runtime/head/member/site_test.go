package member_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/zap"

	"github.com/torsion-hpc/torsion/runtime/head/internal/backup"
	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/head/member"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

const (
	beat     = 30 * time.Millisecond
	patience = time.Minute
)

// TestMain lets all tests run at once, since they mostly wait for elections.
func TestMain(m *testing.M) {
	if err := flag.Set("test.parallel", "16"); err != nil {
		panic(err)
	}
	m.Run()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// host has a real member on loopback. Its server is only a state folder.
type host struct {
	name, address string
	folder        member.Folder
	state         statedir.Dir
	server        bool
	dead          bool
	outdated      bool
	stop          func()
	ended         chan struct{}
}

func (h *host) url() string { return "https://" + h.address }

func (h *host) running() bool {
	select {
	case <-h.ended:
		return false
	default:
		return h.ended != nil
	}
}

// site is hosts a to f, of which a begins as the one head.
type site struct {
	t      *testing.T
	hosts  []*host
	wanted string
	ca     pki.Authority
	quota  int64
	// interrupts, if set, is asked at each point inside or after a step whether the apply is killed there.
	interrupts func(point string) bool
	written    []string
}

var errKilled = errors.New("killed")

func newSite(t *testing.T) *site {
	dir, err := os.MkdirTemp("", "heads") // a socket's path must be short
	must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	s := &site{t: t}
	// Addresses of its own keep the port free while a member is stopped.
	network := fmt.Sprintf("127.%d.%d.", 1+rand.IntN(250), rand.IntN(250))
	for i, name := range strings.Split("abcdef", "") {
		h := &host{name: name, address: fmt.Sprint(network, i+1, ":25010"), stop: func() {},
			folder: member.Folder(filepath.Join(dir, name+"-store")), state: statedir.Dir(filepath.Join(dir, name))}
		must(t, os.Mkdir(string(h.state), 0o700))
		t.Cleanup(func() { h.stop() })
		s.hosts = append(s.hosts, h)
	}
	first := s.hosts[0]
	first.server = true
	db, err := first.state.OpenStore()
	must(t, err)
	defer db.Close()
	id, err := identity.BeginEpoch(db, first.state, "", first.name)
	must(t, err)
	s.ca = id.Authority
	return s
}

func (s *site) host(name string) *host {
	return s.hosts[slices.IndexFunc(s.hosts, func(h *host) bool { return h.name == name })]
}

func (s *site) Observe(ctx context.Context) (quorum.Heads, error) {
	heads := make(quorum.Heads, len(s.hosts))
	var looks sync.WaitGroup
	for i, h := range s.hosts {
		heads[i].Name = h.name
		if strings.Contains(s.wanted, h.name) {
			heads[i].URL = h.url()
		}
		if !h.dead {
			looks.Go(func() { h.observe(ctx, &heads[i]) })
		}
	}
	looks.Wait()
	return slices.DeleteFunc(heads, func(h quorum.Head) bool { return h.URL == "" && h.Seat == nil }), nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func (h *host) observe(ctx context.Context, head *quorum.Head) {
	head.Reached = true
	head.Embedded = exists(h.state.Store())
	head.Server = h.server
	head.Newcomer = !h.server
	head.Running = h.running()
	head.Outdated = h.outdated
	head.Restart = h.outdated
	if !exists(string(h.folder)) {
		return
	}
	seat, _ := h.folder.Seat() // zero if it has not begun
	head.Seat = &seat
	head.Damaged = !exists(filepath.Join(string(h.folder), "data"))
	if head.Running {
		ctx, cancel := context.WithTimeout(ctx, 40*beat)
		defer cancel()
		_ = h.withList(func(list member.List) (err error) { // without a quorum there is no view
			head.View, err = list.View(ctx)
			return err
		})
	}
}

func (h *host) withList(use func(member.List) error) error {
	list, err := h.folder.List()
	if err != nil {
		return err
	}
	defer list.Close()
	return use(list)
}

func (s *site) start(h *host) error {
	h.stop()
	ctx, cancel := context.WithCancel(context.Background())
	started, ended := make(chan struct{}), make(chan struct{})
	var err error
	go func() {
		defer close(ended)
		err = member.Run(ctx, member.Options{Folder: h.folder, Log: zap.NewNop(), Beat: beat, Quota: s.quota, Started: func() { close(started) }})
	}()
	h.ended = ended
	h.outdated = false
	h.stop = func() {
		cancel()
		<-ended
	}
	select {
	case <-started:
		return nil
	case <-ended:
		return err
	}
}

// Take does what torsion apply does over SSH, part by part.
func (s *site) Take(ctx context.Context, step quorum.Step) error {
	for i, part := range s.parts(ctx, step) {
		if err := part(); err != nil {
			return fmt.Errorf("%+v, part %d: %w", step, i, err)
		}
		if s.interrupts != nil && s.interrupts(fmt.Sprint(step.Kind, step.Host, i)) {
			return errKilled
		}
	}
	return nil
}

func (s *site) parts(ctx context.Context, step quorum.Step) []func() error {
	h := s.host(step.Host)
	start := func() error { return s.start(h) }
	stop := func() error {
		h.stop()
		return nil
	}
	through := func(change func(member.List, context.Context, uint64) error) func() error {
		return func() error {
			return s.host(step.Through).withList(func(list member.List) error { return change(list, ctx, step.Member) })
		}
	}
	var key string
	seat := quorum.Seat{Name: h.name, URL: h.url(), Listen: h.address}
	makeKey := func() (err error) {
		key, err = h.folder.PublicKey()
		return err
	}
	add := through(func(list member.List, ctx context.Context, _ uint64) error {
		view, err := list.Add(ctx, h.url())
		if err == nil {
			seat.Joins = view.Members
		}
		return err
	})
	install := func() error {
		credentials, err := s.ca.CertifyMember(h.name, pki.Decode(key), time.Now())
		return errors.Join(err, h.folder.Install(seat, credentials))
	}
	await := func() error {
		return h.withList(func(list member.List) error {
			_, err := list.View(ctx)
			return err
		})
	}
	switch step.Kind {
	case quorum.Start:
		return []func() error{start}
	case quorum.Upgrade:
		return []func() error{stop, start, await}
	case quorum.Found:
		return []func() error{makeKey, install, start, await}
	case quorum.Join:
		return []func() error{makeKey, add, install, start}
	case quorum.Promote:
		return []func() error{through(member.List.Promote)}
	case quorum.Remove:
		return []func() error{through(member.List.Remove)}
	case quorum.MoveIn:
		return []func() error{func() error { return backup.MoveToMember(ctx, h.state, h.folder.Socket()) }}
	case quorum.MoveOut:
		return []func() error{func() error { return backup.MoveFromMember(ctx, h.state, h.folder.Socket()) }}
	case quorum.Dismiss:
		return []func() error{func() error {
			h.server = false
			return nil
		}}
	default:
		unseat := func() error { return os.RemoveAll(filepath.Join(string(h.folder), "seat.json")) }
		return []func() error{stop, unseat, func() error { return os.RemoveAll(string(h.folder)) }}
	}
}

// apply makes the named hosts the heads. Each apply that is killed is followed by another.
func (s *site) apply(wanted string) {
	s.t.Helper()
	s.wanted = wanted
	for {
		s.write()
		err := quorum.Drive(s.t.Context(), s, patience, func(quorum.Step) bool { return true })
		if !errors.Is(err, errKilled) {
			must(s.t, err)
			break
		}
	}
	for _, name := range strings.Split(wanted, "") {
		s.host(name).server = true
	}
	s.check()
}

// withState opens the state as a server would.
func (s *site) withState(use func(store.Store)) {
	s.t.Helper()
	for _, h := range s.hosts {
		if exists(h.state.Store()) {
			db, err := h.state.OpenStore()
			must(s.t, err)
			defer db.Close()
			use(db)
			return
		}
	}
	h := s.awaitWorking()
	etcd, err := store.DialEtcd(store.MemberAt(h.folder.Socket()))
	must(s.t, err)
	defer etcd.Close()
	leader, err := etcd.Lead(s.t.Context())
	must(s.t, err)
	defer leader.Close()
	use(leader)
}

func (s *site) awaitWorking() *host {
	s.t.Helper()
	for end := time.Now().Add(patience); time.Now().Before(end); {
		for _, h := range s.hosts {
			var head quorum.Head
			if h.server && strings.Contains(s.wanted, h.name) {
				h.observe(s.t.Context(), &head)
			}
			if head.View != nil {
				return h
			}
		}
	}
	s.t.Fatal("no head has a quorum")
	return nil
}

// write shows that the cluster works between two applies.
func (s *site) write() {
	s.t.Helper()
	key := fmt.Sprintf("job/%04d", len(s.written))
	s.withState(func(db store.Store) { must(s.t, db.Commit([]store.Group{{store.Put(key, key)}})) })
	s.written = append(s.written, key)
}

// check sees that the heads are those wanted, and have all that was written.
func (s *site) check() {
	s.t.Helper()
	var keys []string
	s.withState(func(db store.Store) {
		must(s.t, db.Scan("job/", "job0", func(key string, _ []byte) error {
			keys = append(keys, key)
			return nil
		}))
	})
	if !slices.Equal(keys, s.written) {
		s.t.Fatalf("with the heads %s the state has %v, and not %v", s.wanted, keys, s.written)
	}
	want := s.wanted
	if len(want) == 1 {
		want = ""
	}
	var heads quorum.Heads
	for end := time.Now().Add(patience); time.Now().Before(end); {
		heads, _ = s.Observe(s.t.Context())
		health := heads.Health()
		if len(heads) != len(s.wanted) {
			break
		}
		if health == nil && want == "" && heads[0].Seat == nil || health != nil && health.Failed == nil && strings.Join(health.Working, "") == want {
			return
		}
	}
	s.t.Fatalf("want the heads %s, and there are %+v", s.wanted, heads)
}

// killEverywhere ends an apply at each point the first time that it comes by.
func (s *site) killEverywhere() {
	seen := map[string]bool{}
	s.interrupts = func(point string) bool {
		first := !seen[point]
		seen[point] = true
		return first
	}
}
