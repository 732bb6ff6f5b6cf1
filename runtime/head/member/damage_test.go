package member_test

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/porttest"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

func (h *host) database() string { return filepath.Join(string(h.folder), "data/member/snap/db") }

func (h *host) seat(t *testing.T) quorum.Seat {
	seat, err := h.folder.Seat()
	must(t, err)
	return seat
}

func TestAMemberWhoseDataHasChangedStopsAloneAndIsBuiltAnew(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("abc")
	a, b, c := s.host("a"), s.host("b"), s.host("c")
	_, err := clientOf(t, b).Put(t.Context(), "key", "as it was written")
	must(t, err)
	b.stop()
	data, err := os.ReadFile(b.database())
	must(t, err)
	must(t, os.WriteFile(b.database(), bytes.ReplaceAll(data, []byte("as it was written"), []byte("as a disk made it")), 0o600))
	must(t, s.start(b))

	client := clientOf(t, a)
	eventually(t, "it takes a write", func() bool {
		ctx, cancel := context.WithTimeout(t.Context(), 40*beat)
		defer cancel()
		answer, err := client.Put(ctx, "other", "")
		if err == nil {
			_, err = client.Compact(ctx, answer.Header.Revision, clientv3.WithCompactPhysical())
		}
		return err == nil
	})
	eventually(t, "it has stopped", func() bool { return !b.running() })
	if !b.seat(t).Diverged || s.start(b) == nil || !a.running() || !c.running() {
		t.Fatalf("its seat is %+v; a runs: %v; c runs: %v", b.seat(t), a.running(), c.running())
	}
	s.apply("abc")
	answer, err := clientOf(t, b).Get(t.Context(), "key")
	must(t, err)
	if got := string(answer.Kvs[0].Value); got != "as it was written" {
		t.Fatalf("the new member has %q", got)
	}
}

func TestAMemberThatKeepsFailingIsBuiltAnewUnlessItsPortIsTaken(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("abc")
	b := s.host("b")
	failsToStart := func() {
		for range quorum.MaxShortStarts {
			if s.start(b) == nil {
				t.Fatal("it has started")
			}
		}
	}
	b.stop()
	other := porttest.Listen(t, b.address)
	failsToStart()
	must(t, other.Close())
	if n := b.seat(t).ShortStarts; n != 0 {
		t.Fatalf("%d starts count against its data", n)
	}

	logs, err := filepath.Glob(filepath.Join(string(b.folder), "data/member/wal/*.wal"))
	must(t, err)
	log, err := os.OpenFile(logs[0], os.O_WRONLY, 0)
	must(t, err)
	_, err = log.WriteAt([]byte("xxxx"), 40) // in its first record with content, which then fails its checksum
	must(t, errors.Join(err, log.Close()))
	failsToStart()
	s.apply("abc")
}

func TestTheLeaderCountsTheServersWhoseMembersWork(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("abc")
	dial := func(name string) *store.Etcd {
		etcd, err := store.DialEtcd(store.MemberAt(s.host(name).folder.Socket()))
		must(t, err)
		t.Cleanup(func() { etcd.Close() })
		return etcd
	}
	leader, err := dial("a").Lead(t.Context())
	must(t, err)
	defer leader.Close()
	counts := func(want int) func() bool {
		return func() bool {
			n, err := leader.Candidates()
			return err == nil && n == want
		}
	}
	eventually(t, "it counts itself", counts(1))
	standby := dial("b")
	go func() { _, _ = standby.Lead(t.Context()) }() // it never wins
	eventually(t, "it counts the standby", counts(2))
	s.host("b").stop()
	eventually(t, "it misses the standby", counts(1))
}
