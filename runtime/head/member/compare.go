package member

import (
	"context"
	"errors"
	"net/http"
	"time"

	"go.etcd.io/etcd/client/pkg/v3/transport"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/storage/mvcc"
	"go.uber.org/zap"
)

// hashTimeout is how long another member has to give a hash.
const hashTimeout = 10 * time.Second

var errDiverged = errors.New("this member's data differs from that of the others; torsion apply builds it anew from them")

// comparison finds data that a disk has changed unnoticed, by the hash that each member takes as it compacts.
// etcd's own check uses the same, but raises an alarm that stops all members. Here only the odd one out stops.
type comparison struct {
	server *etcdserver.EtcdServer
	tls    transport.TLSInfo
	Options
}

// run closes diverged, and ends, once a majority of the members agrees on other data than this one has.
func (c comparison) run(ctx context.Context, diverged chan<- struct{}) {
	peers, err := transport.NewTransport(c.tls, hashTimeout)
	if err != nil {
		c.Log.Error("cannot compare the data with the other members", zap.Error(err))
		return
	}
	defer peers.CloseIdleConnections()
	client := &http.Client{Transport: peers, Timeout: hashTimeout}
	var confirmed int64
	for tick := time.Tick(beatsPerUpkeep * c.Beat); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		hashes := c.server.KV().HashStorage().Hashes()
		if len(hashes) == 0 || hashes[len(hashes)-1].Revision == confirmed {
			continue
		}
		own := hashes[len(hashes)-1]
		agreed, found := c.majorityHash(ctx, client, own)
		if found && agreed != own.Hash {
			close(diverged)
			return
		}
		if found {
			confirmed = own.Revision
		}
	}
}

// majorityHash is the hash that more than half of the voters have of the same revisions as own.
func (c comparison) majorityHash(ctx context.Context, client *http.Client, own mvcc.KeyValueHash) (hash uint32, found bool) {
	cluster := c.server.Cluster()
	votes := map[uint32]int{}
	voters := 0
	for _, m := range cluster.Members() {
		if m.IsLearner {
			continue
		}
		voters++
		if m.ID == c.server.MemberID() {
			votes[own.Hash]++
			continue
		}
		answer, err := etcdserver.HashByRev(ctx, cluster.ID(), client, m.PeerURLs[0], own.Revision)
		if err == nil && answer.CompactRevision == own.CompactRevision { // one that is down or behind has no say
			votes[answer.Hash]++
		}
	}
	for hash, n := range votes {
		if n > voters/2 {
			return hash, true
		}
	}
	return 0, false
}
