package member_test

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/backup"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

func TestAChangeThatIsKilledAnywhereIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for name, change := range map[string]func(*site){
		"one to three and back": func(s *site) {
			s.killEverywhere()
			s.apply("abc")
			s.apply("b")
		},
		"three to five and to three others": func(s *site) {
			s.apply("abc")
			s.killEverywhere()
			s.apply("abcde")
			s.apply("cdf")
		},
		"a dead head is replaced, and all are upgraded": func(s *site) {
			s.apply("abc")
			s.killEverywhere()
			s.host("a").stop()
			s.host("a").dead = true
			s.host("b").outdated = true
			s.host("c").outdated = true
			s.apply("bcd")
		},
		"a member has lost its log": func(s *site) {
			s.apply("abc")
			s.killEverywhere()
			a := s.host("a")
			a.stop()
			must(s.t, os.RemoveAll(filepath.Join(string(a.folder), "data")))
			if err := s.start(a); err == nil || !strings.Contains(err.Error(), "lost its log") {
				s.t.Fatalf("its start gave %v", err)
			}
			s.apply("abc")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			change(newSite(t))
		})
	}
}

func TestStoppedMembersAreStartedWithoutAQuorum(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("abc")
	for _, h := range s.hosts {
		h.stop()
	}
	must(t, quorum.Drive(t.Context(), s, patience, func(quorum.Step) bool { return true }))
	s.check()
}

func TestTheStateMovesOnlyWhileOneMemberHasIt(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.apply("abc")
	a := s.host("a")
	err := backup.MoveFromMember(t.Context(), a.state, a.folder.Socket())
	if err == nil || !strings.Contains(err.Error(), "etcd has 3 members") || exists(a.state.Store()) {
		t.Fatalf("got %v", err)
	}
}

// alone is a site whose state is in an etcd of one member.
func alone(t *testing.T, quota int64) (*site, *host) {
	s := newSite(t)
	s.quota = quota
	must(t, s.Take(t.Context(), quorum.Step{Kind: quorum.Found, Host: "a"}))
	return s, s.host("a")
}

func TestAStateThatWouldBePrunedInEtcdStaysWhereItIs(t *testing.T) {
	t.Parallel()
	s, a := alone(t, 32<<20) // roomy, since etcd's file is some megabytes larger than its data
	s.withState(func(db store.Store) {
		for i := range 90 {
			must(t, db.Commit([]store.Group{{store.Put(fmt.Sprint("large/", i), largeValue)}}))
		}
	})
	err := backup.MoveToMember(t.Context(), a.state, a.folder.Socket())
	if err == nil || !strings.Contains(err.Error(), "half of etcd") || !exists(a.state.Store()) {
		t.Fatalf("got %v", err)
	}

	s.withState(func(db store.Store) { must(t, db.Commit([]store.Group{{{Key: "large/", End: "large0"}}})) })
	s.apply("abc")
}

func TestOnlyAMembersCertificateOpensThePort(t *testing.T) {
	t.Parallel()
	s, a := alone(t, 0)
	ask := func(certify func(string, []byte, time.Time) (api.Credentials, error)) error {
		dir := t.TempDir()
		key, err := pki.PublicKey(dir)
		must(t, err)
		credentials, err := certify(pki.MemberName, pki.Decode(key), time.Now())
		must(t, errors.Join(err, pki.Install(dir, credentials)))
		config, err := pki.ClientConfig(dir)
		must(t, err)
		// The client offers its certificate whatever is asked for, and takes any server: only the member's check is tested.
		client := &http.Client{Transport: &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{
			InsecureSkipVerify:   true,
			GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &config.Certificates[0], nil },
		}}}
		answer, err := client.Get(a.url() + "/members")
		if err != nil {
			return err
		}
		return answer.Body.Close()
	}
	must(t, ask(s.ca.CertifyMember))
	other, err := pki.NewAuthority(time.Now())
	must(t, err)
	if ask(s.ca.Certify) == nil || ask(other.CertifyMember) == nil {
		t.Fatal("a mom, or another cluster's member, was let in")
	}
	if info, err := os.Stat(string(a.folder)); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatalf("the socket's folder is open to others: %v, %v", info, err)
	}
}

func clientOf(t *testing.T, h *host) *clientv3.Client {
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{"unix://" + h.folder.Socket()}, Logger: zap.NewNop()})
	must(t, err)
	t.Cleanup(func() { client.Close() })
	return client
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for end := time.Now().Add(patience); !holds(); time.Sleep(beat) {
		if time.Now().After(end) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

var largeValue = strings.Repeat("x", 200<<10)

func TestAFullStoreMakesRoomAndLiftsItsAlarm(t *testing.T) {
	t.Parallel()
	_, a := alone(t, 4<<20)
	client := clientOf(t, a)
	put := func() error {
		_, err := client.Put(t.Context(), "key", largeValue)
		return err
	}
	eventually(t, "it is full", func() bool { return errors.Is(put(), rpctypes.ErrNoSpace) })
	eventually(t, "it takes writes again", func() bool { return put() == nil })
}

func TestRoomThatCompactionFreesGoesBackToTheDisk(t *testing.T) {
	t.Parallel()
	_, a := alone(t, 32<<20)
	client := clientOf(t, a)
	size := func() int64 {
		status, err := client.Status(t.Context(), client.Endpoints()[0])
		must(t, err)
		return status.DbSize
	}
	var revision int64
	for i := 0; size() < 6<<20; i++ {
		answer, err := client.Put(t.Context(), "key", fmt.Sprint(i, largeValue))
		must(t, err)
		revision = answer.Header.Revision
	}
	_, err := client.Compact(t.Context(), revision, clientv3.WithCompactPhysical())
	must(t, err)
	eventually(t, "the file has shrunk", func() bool {
		// bbolt counts a freed page only after a later write, which a store in use always has.
		_, _ = client.Put(t.Context(), "small", "")
		return size() < 1<<20
	})
}
