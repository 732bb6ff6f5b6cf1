package head_test

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/porttest"
)

// This file works on the store of a bigCluster while its server is stopped.

// startEtcd runs one member until stop is called.
func (c *bigCluster) startEtcd() (stop func()) {
	peer := "http://" + porttest.Reserve(c)
	c.etcd = "http://" + porttest.Reserve(c)
	member := exec.Command("etcd", "--data-dir", filepath.Join(c.Dir, "etcd"), "--quota-backend-bytes", fmt.Sprint(int64(8)<<30),
		"--listen-client-urls", c.etcd, "--advertise-client-urls", c.etcd, "--listen-peer-urls", peer)
	headtest.Must(c, member.Start())
	c.member = member.Process
	stop = func() {
		_ = member.Process.Kill()
		_ = member.Wait()
	}
	c.Cleanup(stop)
	return stop
}

func (c *bigCluster) dialEtcd() *store.Etcd {
	etcd, err := store.DialEtcd(store.EtcdOptions{Endpoints: []string{c.etcd}, Prefix: "/torsion/"})
	headtest.Must(c, err)
	c.Cleanup(func() { etcd.Close() })
	c.until(func() bool {
		return etcd.Scan(identity.Key, identity.Key+"\x00", func(string, []byte) error { return nil }) == nil
	})
	return etcd
}

func (c *bigCluster) openStore() store.Store {
	if c.etcd == "" {
		db, err := store.Open(filepath.Join(c.Dir, "state", statedir.StoreFile))
		headtest.Must(c, err)
		return db
	}
	leader, err := c.dialEtcd().Lead(context.Background())
	headtest.Must(c, err)
	return leader
}

// momKey is that of every simulated mom. It is fixed, so that a prepared store can be used again.
func (c *bigCluster) momKey() (private ed25519.PrivateKey, public []byte) {
	private = ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public, err := x509.MarshalPKIXPublicKey(private.Public())
	headtest.Must(c, err)
	return private, public
}

func nodeName(i int) string { return fmt.Sprint("n", i+1) }

// makeMoms gives each node a simulated mom with a certificate.
func (c *bigCluster) makeMoms() {
	db := c.openStore()
	defer db.Close()
	id, err := store.Get[identity.Identity](db, identity.Key)
	headtest.Must(c, err)
	private, public := c.momKey()
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(id.Authority.Certificate))
	for i := range c.nodes {
		credentials, err := id.Authority.Certify(nodeName(i), public, time.Now())
		headtest.Must(c, err)
		certificate, _ := pem.Decode([]byte(credentials.Certificate))
		c.moms = append(c.moms, &simulatedMom{
			c: c, address: &net.TCPAddr{IP: net.IPv4(127, 1, byte(i/250), byte(1+i%250))}, running: map[link.Key]int{},
			tls: &tls.Config{
				RootCAs: roots, ServerName: "torsion-server",
				Certificates: []tls.Certificate{{Certificate: [][]byte{certificate.Bytes}, PrivateKey: private}},
			},
		})
	}
}

// filler drives the state machine itself, which is quicker than asking a server.
type filler struct {
	*bigCluster
	db      store.Store
	machine *state.State
	commits errgroup.Group
	last    job.ID
}

// fill enrols the nodes, runs yesterday's jobs on them, and queues today's.
func (c *bigCluster) fill() {
	f := &filler{bigCluster: c, db: c.openStore()}
	defer f.db.Close()
	f.commits.SetLimit(1)
	_, public := c.momKey()

	f.load(time.Now().Add(-24 * time.Hour))
	for i := range c.nodes {
		headtest.Must(c, f.machine.Enrol(nodeName(i), pki.Fingerprint(public)))
		f.machine.Connect(nodeName(i), link.Hello{Spool: momSpool})
		f.machine.Beat(nodeName(i), link.Beat{})
	}
	f.submit(finishedPerNode*c.nodes, f.submitOne)

	f.load(time.Now())
	f.submit(queuedPerNode*c.nodes, f.submitOrCopy)
}

func (f *filler) load(now time.Time) {
	id, err := store.Get[identity.Identity](f.db, identity.Key)
	headtest.Must(f, err)
	f.machine, err = state.Load(f.db, state.Site{Host: "head", Epoch: id.Epoch}, now)
	headtest.Must(f, err)
}

// submit returns when the jobs are stored. Those that start end at once.
func (f *filler) submit(jobs int, each func()) {
	f.work.left = 0
	for jobs > 0 {
		for range min(jobs, 2000) {
			each()
			jobs--
		}
		for more := true; more; {
			more = f.finishBatch()
		}
	}
	headtest.Must(f, f.commits.Wait())
}

func (f *filler) submitOne() {
	owner, sub := f.work.next(f.last)
	id, err := f.machine.Submit(access.Caller{User: owner, Host: "head"}, owner, sub, nil)
	headtest.Must(f, err)
	f.last = id
}

// submitOrCopy writes the later jobs of a series as copies of the first, unless they have dependencies.
func (f *filler) submitOrCopy() {
	if f.work.left == 0 || f.work.chained {
		f.submitOne()
		return
	}
	_, sub := f.work.next(f.last)
	j := *f.machine.Job(f.last)
	j.ID, j.Name = job.NewID(f.machine.NextNumber), sub.Name
	j.Stdout.Path = fmt.Sprintf("%s/%s.o%s", j.WorkDir, j.Name, j.ID)
	j.Stderr.Path = fmt.Sprintf("%s/%s.e%s", j.WorkDir, j.Name, j.ID)
	f.machine.NextNumber++
	f.machine.Write(records.PutPayload(j.ID, sub.Payload))
	f.machine.Write([]store.Group{{store.PutRaw(records.JobKey(j.ID), packed.Encode(&j))}})
}

// finishBatch commits in the background, leaving out the accounting and the clearing of new payloads' keys.
// It answers for the nodes, and reports whether work is left.
func (f *filler) finishBatch() bool {
	f.machine.Write([]store.Group{{store.Put(records.NextKey, f.machine.NextNumber)}})
	batch, _ := f.machine.Finish()
	for i, g := range batch.Groups {
		batch.Groups[i] = slices.DeleteFunc(g, func(op store.Op) bool {
			return op.End != "" && strings.HasPrefix(op.Key, records.PayloadPrefix) || strings.HasPrefix(op.Key, records.AccountingPrefix)
		})
	}
	f.commits.Go(func() error { return f.db.Commit(batch.Groups) })
	for _, o := range batch.Orders {
		switch {
		case o.Start != nil && o.Start.Rank > 0:
			f.machine.Progress(o.Host, link.Progress{Key: headtest.AttemptKey(o.Start.Job), Stage: job.Running})
		case o.Start != nil:
			f.machine.Progress(o.Host, exited(headtest.AttemptKey(o.Start.Job)))
		case o.Amend != nil:
			f.machine.Progress(o.Host, exited(o.Amend.Key))
		}
	}
	return len(batch.Orders) > 0
}
