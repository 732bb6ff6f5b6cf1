//go:build hosts

package store

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/porttest"
)

// startEtcd runs a real member, with etcd's default limits unless flags say otherwise.
func startEtcd(t *testing.T, flags ...string) *Etcd {
	dir, client, peer := t.TempDir(), "http://"+porttest.Reserve(t), "http://"+porttest.Reserve(t)
	must(t, os.Chmod(dir, 0o700))
	cmd := exec.Command("etcd", append(flags, "--data-dir", dir, "--listen-client-urls", client, "--advertise-client-urls", client,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer)...)
	must(t, cmd.Start())
	e, err := DialEtcd(EtcdOptions{Endpoints: []string{client}, Prefix: "/test/"})
	t.Cleanup(func() {
		e.Close()
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	must(t, err)
	return e
}

func elect(t *testing.T, e *Etcd) *Leader {
	l, err := e.Lead(t.Context())
	must(t, err)
	t.Cleanup(func() { l.Close() })
	return l
}

func TestEtcdConforms(t *testing.T) {
	conform(t, elect(t, startEtcd(t)))
}

func TestEtcdScansManyKeysOfEveryShape(t *testing.T) {
	l := elect(t, startEtcd(t))
	keys := []string{"a", "job/", "job/00000a/7", "k/é", "z"}
	for n := range 20 * scanPage {
		keys = append(keys, fmt.Sprintf("job/%06x", n*n/1000+n))
	}
	slices.Sort(keys)
	var groups []Group
	for _, key := range keys {
		groups = append(groups, Group{Put(key, 0)})
	}
	must(t, l.Commit(groups))
	var seen []string
	must(t, l.Scan(Everything, "z", func(key string, _ []byte) error {
		seen = append(seen, key)
		return nil
	}))
	if want := keys[:len(keys)-1]; !slices.Equal(seen, want) {
		t.Errorf("saw %d keys of %d", len(seen), len(want))
	}
}

func TestEtcdFencesADeposedLeader(t *testing.T) {
	e := startEtcd(t)
	first := elect(t, e)
	must(t, first.Commit([]Group{{Put("who", "first")}}))

	brief, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	if _, err := e.Lead(brief); err == nil {
		t.Fatal("two servers lead")
	}

	_, err := e.client.Revoke(t.Context(), first.lease)
	must(t, err)
	second := elect(t, e)
	// As a leader would that has been frozen, and has yet to notice.
	unaware := &Leader{etcdReader: e.etcdReader, lease: second.lease, key: first.key, commits: first.commits, resign: func() {}}
	if err := unaware.Commit([]Group{{Put("who", "deposed")}}); !errors.Is(err, ErrDeposed) {
		t.Fatalf("the deposed leader's commit gave %v", err)
	}
	if who, err := Get[string](second, "who"); who != "first" {
		t.Fatal(who, err)
	}
	<-first.Deposed()
}

func TestEtcdNamesAFullQuota(t *testing.T) {
	l := elect(t, startEtcd(t, "--quota-backend-bytes", fmt.Sprint(4<<20)))
	var err error
	for i := 0; i < 200 && err == nil; i++ {
		err = l.Commit(PutBlob(fmt.Sprint(i, "/"), make([]byte, 200<<10)))
	}
	if err == nil || errors.Is(err, ErrDeposed) || !strings.Contains(err.Error(), "space exceeded") {
		t.Fatalf("got %v", err)
	}
	if _, err := GetBlob[[]byte](l, "0/"); err != nil {
		t.Fatalf("a full store cannot be read: %v", err)
	}
}
