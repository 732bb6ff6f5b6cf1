package member

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"strings"
	"sync"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"

	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/quorum"
)

const (
	// defaultQuota is the most that etcd's makers advise.
	defaultQuota = 8 << 30
	// defaultBeat is etcd's own. An election takes ten to twenty.
	defaultBeat = 100 * time.Millisecond
	// maxLearners lets every new head copy the state before any gets a vote.
	maxLearners = 16
)

// Options are those of a member. Quota and Beat have defaults.
type Options struct {
	Folder Folder
	Log    *zap.Logger
	// Started is called once the member listens, which it does without a quorum too.
	Started func()
	Quota   int64
	Beat    time.Duration
}

// Run serves until ctx ends, the member fails, or it is removed.
func Run(ctx context.Context, o Options) error {
	o.Quota = cmp.Or(o.Quota, defaultQuota)
	o.Beat = cmp.Or(o.Beat, defaultBeat)
	seat, err := o.Folder.Seat()
	if err != nil {
		return err
	}
	// With an empty log it would forget its votes, or found a second etcd.
	if seat.ID != 0 && !o.Folder.hasLog() {
		return fmt.Errorf("%s has lost its log; torsion apply builds the member anew from the others", o.Folder.data())
	}
	if seat.Diverged {
		return errDiverged
	}
	if err := o.Folder.close(); err != nil {
		return err
	}
	config, err := o.config(seat)
	if err != nil {
		return err
	}
	// A start is counted first, since damaged data may make etcd panic. A full disk must not keep it from starting.
	counted := seat
	counted.ShortStarts++
	_ = o.Folder.saveSeat(counted)
	etcd, err := embed.StartEtcd(config)
	if _, portTaken := errors.AsType[*net.OpError](err); portTaken {
		return errors.Join(err, o.Folder.saveSeat(seat)) // which is no fault of its data
	}
	if err != nil {
		return err
	}
	defer stop(etcd)
	if seat.ID == 0 {
		seat.Cluster = uint64(etcd.Server.Cluster().ID())
		seat.ID = uint64(etcd.Server.MemberID())
		if err := o.Folder.saveSeat(seat); err != nil {
			return err
		}
	}
	o.Started()

	var tasks sync.WaitGroup
	defer tasks.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	tasks.Go(func() { upkeep{etcd.Server, o}.run(ctx) })
	diverged := make(chan struct{})
	tasks.Go(func() { comparison{etcd.Server, config.PeerTLSInfo, o}.run(ctx, diverged) })

	seat.ShortStarts = 0
	settled := time.After(beatsPerUpkeep * o.Beat)
	for {
		select {
		case <-settled:
			_ = o.Folder.saveSeat(seat) // the count matters only while the member does not work
		case <-ctx.Done():
			return o.Folder.saveSeat(seat)
		case <-diverged:
			seat.Diverged = true
			return errors.Join(errDiverged, o.Folder.saveSeat(seat))
		case err := <-etcd.Err():
			return err
		case <-etcd.Server.StopNotify():
			return errors.New("the member has stopped, as one does that was removed; torsion apply mends that")
		}
	}
}

// stop ends the server first. That hands over raft's lead while the peers can still be heard,
// and Close would wait for ever for a member that has never had a quorum.
func stop(etcd *embed.Etcd) {
	etcd.Server.Stop()
	etcd.Close()
}

func (o Options) config(seat quorum.Seat) (*embed.Config, error) {
	own, err := url.Parse(seat.URL)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", o.Folder.seatFile(), err)
	}
	c := embed.NewConfig()
	c.Name = seat.Name
	c.Dir = o.Folder.data()
	c.ZapLoggerBuilder = embed.NewZapLoggerBuilder(o.Log)
	c.QuotaBackendBytes = o.Quota
	c.TickMs = uint(o.Beat.Milliseconds())
	c.ElectionMs = 10 * c.TickMs
	c.MaxLearners = maxLearners
	// Package quorum asks every member just before each change. etcd's own check would add five seconds to each.
	c.StrictReconfigCheck = false

	c.ListenClientUrls = []url.URL{{Scheme: "unix", Path: o.Folder.Socket()}}
	c.AdvertiseClientUrls = c.ListenClientUrls
	c.EnableGRPCGateway = false

	c.ListenPeerUrls = []url.URL{{Scheme: "https", Host: seat.Listen}}
	c.AdvertisePeerUrls = []url.URL{*own}
	key, certificate, authority := pki.Files(string(o.Folder))
	c.PeerTLSInfo = transport.TLSInfo{
		KeyFile: key, CertFile: certificate, TrustedCAFile: authority, ClientCertAuth: true,
		ServerName: pki.MemberName, SkipClientSANVerify: true,
	}
	c.TlsMinVersion = "TLS1.3"

	c.InitialClusterToken = rand.Text() // no two etcds get the same id
	members := []string{seat.Name + "=" + seat.URL}
	for _, m := range seat.Joins {
		c.ClusterState = embed.ClusterStateFlagExisting
		if m.URL != seat.URL {
			members = append(members, fmt.Sprintf("#%x=%s", m.ID, m.URL))
		}
	}
	c.InitialCluster = strings.Join(members, ",")
	return c, nil
}
