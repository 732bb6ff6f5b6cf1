package head_test

import (
	"context"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/head/internal/identity"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const bigConfig = `package cluster
server: {name: "big", hosts: ["head"], defaultQueue: "batch"}
nodes: "n[1-%d]": np: %d
queues: batch: {}
users: "*": fairshare: target: 1
`

// bigCluster is a server process with a hundred queued jobs for each simulated mom.
type bigCluster struct {
	*headtest.Rig
	jobs   int
	moms   []*simulatedMom
	server *exec.Cmd
	// down is locked while the server restarts.
	down sync.RWMutex

	starts   atomic.Int64
	sessions atomic.Int64
	rounds   int
	running  chan runningJob
}

type runningJob struct {
	mom *simulatedMom
	key link.Key
}

func newBigCluster(b *testing.B, nodes int) *bigCluster {
	dir, err := os.MkdirTemp("", "scale")
	headtest.Must(b, err)
	b.Cleanup(func() { os.RemoveAll(dir) })
	l, err := net.Listen("tcp", "127.0.0.1:0")
	headtest.Must(b, err)
	headtest.Must(b, l.Close())
	c := &bigCluster{
		Rig:  &headtest.Rig{TB: b, Dir: dir, Address: l.Addr().String(), Root: api.NewClient(filepath.Join(dir, "sock"))},
		jobs: 100 * nodes, running: make(chan runningJob, 2*nodes*scaleSlots),
	}
	out, err := exec.Command("go", "build", "-o", dir, "../../cmd/torsion").CombinedOutput()
	if err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	headtest.Must(b, os.WriteFile(filepath.Join(dir, "cluster.cue"), fmt.Appendf(nil, bigConfig, nodes, scaleSlots), 0o644))
	c.startServer()
	b.Cleanup(c.killServer)
	c.killServer()
	c.fill(nodes)
	return c
}

func (c *bigCluster) startServer() {
	c.server = exec.Command(filepath.Join(c.Dir, "torsion"), "server", "--host", "head", "--config", c.Dir, "--listen", c.Address,
		"--state", filepath.Join(c.Dir, "state"), "--socket", filepath.Join(c.Dir, "sock"))
	if *scaleEtcd != "" {
		c.server.Args = append(c.server.Args, "--etcd", *scaleEtcd)
	}
	headtest.Must(c, c.server.Start())
	c.until(func() bool {
		_, err := c.Root.Identity(context.Background())
		return err == nil
	})
}

func (c *bigCluster) killServer() {
	_ = c.server.Process.Kill()
	_ = c.server.Wait()
}

func (c *bigCluster) until(holds func() bool) {
	for giveUp := time.Now().Add(5 * time.Minute); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(giveUp) {
			c.Fatal("gave up waiting")
		}
	}
}

func (c *bigCluster) peakMemory() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.server.Process.Pid))
	headtest.Must(c, err)
	kb, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	headtest.Must(c, err)
	return kb / 1024
}

// serverTime is the processor time that the server has used.
func (c *bigCluster) serverTime() time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", c.server.Process.Pid))
	headtest.Must(c, err)
	var user, system time.Duration
	_, err = fmt.Sscan(strings.Join(strings.Fields(string(stat))[13:15], " "), &user, &system)
	headtest.Must(c, err)
	return (user + system) * 10 * time.Millisecond
}

// submission is one of a few sizes and walltimes, so that backfill has work to do.
func (c *bigCluster) submission(n int) *api.Submission {
	sub := headtest.Submission()
	sub.Script, sub.Resources.Walltime = []byte("true"), resource.Duration(3600*(1+n%7))
	if n%1000 == 999 {
		sub.Resources.Nodes = resource.NodeSpec(fmt.Sprint("1:ppn=", scaleSlots))
	}
	return sub
}

func (c *bigCluster) submit(sub *api.Submission) job.ID {
	if os.Geteuid() == 0 {
		sub.As = "nobody"
	}
	receipt, err := c.Root.Submit(context.Background(), sub)
	headtest.Must(c, err)
	return receipt.ID
}

func (c *bigCluster) openStore() store.Store {
	if *scaleEtcd == "" {
		db, err := store.Open(filepath.Join(c.Dir, "state", statedir.StoreFile))
		headtest.Must(c, err)
		return db
	}
	etcd, err := store.DialEtcd(store.EtcdOptions{Endpoints: []string{*scaleEtcd}, Prefix: "/torsion/"})
	headtest.Must(c, err)
	c.Cleanup(func() { etcd.Close() })
	leader, err := etcd.Lead(context.Background())
	headtest.Must(c, err)
	return leader
}

// fill enrols the nodes and queues the jobs straight through the state machine, which is quicker than asking.
func (c *bigCluster) fill(nodes int) {
	db := c.openStore()
	defer db.Close()
	id, err := store.Get[identity.Identity](db, identity.Key)
	headtest.Must(c, err)
	machine, err := state.Load(db, state.Site{Host: "head", Epoch: id.Epoch}, time.Now())
	headtest.Must(c, err)

	public, private, err := ed25519.GenerateKey(nil)
	headtest.Must(c, err)
	der, err := x509.MarshalPKIXPublicKey(public)
	headtest.Must(c, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(id.Authority.Certificate))
	for i := range nodes {
		name := fmt.Sprint("n", i+1)
		credentials, err := id.Authority.Certify(name, der, time.Now())
		headtest.Must(c, err)
		headtest.Must(c, machine.Enrol(name, pki.Fingerprint(der)))
		certificate, _ := pem.Decode([]byte(credentials.Certificate))
		c.moms = append(c.moms, &simulatedMom{c: c, address: &net.TCPAddr{IP: net.IPv4(127, 1, byte(i/250), byte(1+i%250))}, running: map[link.Key]bool{}, tls: &tls.Config{
			RootCAs: roots, ServerName: "torsion-server",
			Certificates: []tls.Certificate{{Certificate: [][]byte{certificate.Bytes}, PrivateKey: private}},
		}})
	}
	for n := range c.jobs {
		name := fmt.Sprint("user", n%scaleUsers)
		user := account.User{Name: name, UID: 1000, Groups: []account.Group{{Name: name}}}
		_, err := machine.Submit(access.Caller{User: user, Host: "head"}, user, c.submission(n), nil)
		if headtest.Must(c, err); n%2000 == 1999 || n == c.jobs-1 {
			batch, _ := machine.Finish()
			last := batch.Accounting[len(batch.Accounting)-1].Key
			closed, err := records.DropAccounted(db, "head", last, nil)
			headtest.Must(c, err)
			headtest.Must(c, db.Commit(append(batch.Groups, closed)))
		}
	}
}

func (c *bigCluster) connectMoms() {
	for _, m := range c.moms {
		go m.keepSession(c.Context())
	}
	c.awaitMoms()
}

// awaitMoms waits until each has begun one more session.
func (c *bigCluster) awaitMoms() {
	c.rounds++
	c.until(func() bool { return int(c.sessions.Load()) >= c.rounds*len(c.moms) })
}

// awaitStarts waits until the cluster is about full, and quiet. The last slots may be kept for a wide job.
func (c *bigCluster) awaitStarts(slots int) {
	var starts int64
	var changed time.Time
	c.until(func() bool {
		if now := c.starts.Load(); now != starts {
			starts, changed = now, time.Now()
		}
		return int(starts) >= slots*9/10 && time.Since(changed) > 3*time.Second
	})
}

// endJobs ends running jobs until that many more have started. It pauses for the given time after
// each, or until a start. One end need not make one start: its slot may be kept for a wide job.
func (c *bigCluster) endJobs(starts int, pause time.Duration) {
	for goal := c.starts.Load() + int64(starts); c.starts.Load() < goal; {
		r := <-c.running
		r.mom.end(r.key)
		for until := time.Now().Add(pause); c.starts.Load() < goal && time.Now().Before(until); {
			time.Sleep(100 * time.Microsecond)
		}
	}
}
