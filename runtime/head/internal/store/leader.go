package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
)

const (
	// leaseSeconds is how long a silent leader keeps its place.
	leaseSeconds = 5
	// compactEvery bounds the old versions that count against etcd's quota.
	compactEvery = 30 * time.Second
	defaultQuota = 2 << 30
)

// Leader is the Store of the server that has won the election.
type Leader struct {
	etcdReader
	lease clientv3.LeaseID
	key   string
	// election is the prefix of key, and of the standbys' keys.
	election string
	resign   context.CancelFunc
	tasks    sync.WaitGroup
	log      zerolog.Logger
	blobs    blobReads

	commits   int64 // the value of key, so that a commit whose answer was lost can be told from one that was
	revision  atomic.Int64
	snapshots sync.RWMutex // compaction must not take a snapshot's revision away
	crowded   atomic.Bool
}

// Lead waits until this server leads, or ctx ends.
func (e *Etcd) Lead(ctx context.Context) (*Leader, error) {
	grant, err := try(ctx, readPatience, func(ctx context.Context) (*clientv3.LeaseGrantResponse, error) {
		return e.client.Grant(ctx, leaseSeconds)
	})
	if err != nil {
		return nil, err
	}
	l := &Leader{etcdReader: e.etcdReader, lease: grant.ID, election: e.leaders, log: e.log}
	l.ctx, l.resign = context.WithCancel(e.ctx)
	l.blobs.from = l.etcdReader
	defer context.AfterFunc(ctx, l.resign)()
	l.tasks.Go(l.keepLease)
	if err := l.campaign(); err != nil {
		return nil, errors.Join(fmt.Errorf("etcd: stand for election: %w", err), l.Close())
	}
	l.tasks.Go(l.keepWithinQuota)
	return l, nil
}

func (l *Leader) campaign() error {
	session, err := concurrency.NewSession(l.client, concurrency.WithLease(l.lease), concurrency.WithContext(l.ctx))
	if err != nil {
		return err
	}
	session.Orphan() // keepLease does that work, and does not hang on a member that has lost power
	election := concurrency.NewElection(session, l.election)
	won := make(chan error, 1)
	// Apart, because a campaign that is cancelled waits for etcd to hear of it.
	go func() { won <- election.Campaign(clientv3.WithRequireLeader(l.ctx), "0") }()
	select {
	case err = <-won:
		l.key = election.Key()
		return err
	case <-l.ctx.Done():
		return ErrDeposed
	}
}

// keepLease resigns once the lease may have run out.
func (l *Leader) keepLease() {
	defer l.resign()
	for renewed := time.Now(); time.Since(renewed) < leaseSeconds*time.Second && l.ctx.Err() == nil; {
		asked := time.Now()
		ctx, cancel := context.WithTimeout(l.ctx, time.Second)
		if _, err := l.client.KeepAliveOnce(ctx, l.lease); err == nil {
			renewed = asked
		} else if errors.Is(err, rpctypes.ErrLeaseNotFound) {
			l.resign()
		}
		<-ctx.Done()
		cancel()
	}
}

// Candidates counts the servers that could lead, this one among them. Each has reached a quorum within its lease.
func (l *Leader) Candidates() (int, error) {
	ctx, cancel := context.WithTimeout(l.ctx, tryTimeout)
	defer cancel()
	answer, err := l.client.Get(ctx, l.election+"/", clientv3.WithPrefix(), clientv3.WithCountOnly())
	if err != nil {
		return 0, err
	}
	return int(answer.Count), nil
}

// Deposed is closed once another server may lead.
func (l *Leader) Deposed() <-chan struct{} { return l.ctx.Done() }

// Close hands the lead over at once.
func (l *Leader) Close() error {
	l.resign()
	l.tasks.Wait()
	ctx, cancel := context.WithTimeout(l.client.Ctx(), tryTimeout)
	defer cancel()
	_, _ = l.client.Revoke(ctx, l.lease) // failing that, it runs out
	return nil
}

// final reports whether trying again cannot help.
func final(err error) bool {
	for _, refusal := range []error{rpctypes.ErrNoSpace, rpctypes.ErrRequestTooLarge, rpctypes.ErrTooManyOps, rpctypes.ErrCompacted, rpctypes.ErrPermissionDenied} {
		if errors.Is(err, refusal) {
			return true
		}
	}
	return false
}

// Commit implements Store.
func (l *Leader) Commit(groups []Group) error {
	packed, err := pack(groups)
	for i := 0; i < len(packed) && err == nil; i++ {
		err = l.transact(packed[i])
	}
	return err
}

// transact is fenced by the leader's key, and counts in it. So a deposed leader
// changes nothing, and a try that was given up cannot take effect after a later one.
func (l *Leader) transact(g Group) error {
	before, after := strconv.FormatInt(l.commits, 10), strconv.FormatInt(l.commits+1, 10)
	ops := []clientv3.Op{clientv3.OpPut(l.key, after, clientv3.WithLease(l.lease))}
	for some := range slices.Chunk(g, MaxOps) {
		ops = append(ops, clientv3.OpTxn(nil, l.etcdOps(some), nil))
	}
	answer, err := try(l.ctx, readPatience, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return l.client.Txn(ctx).If(clientv3.Compare(clientv3.Value(l.key), "=", before)).Then(ops...).Else(clientv3.OpGet(l.key)).Commit()
	})
	if final(err) {
		return errors.Join(err, l.recount())
	}
	if err == nil && !answer.Succeeded {
		if kvs := answer.Responses[0].GetResponseRange().Kvs; len(kvs) == 0 || string(kvs[0].Value) != after {
			err = errors.New("its lease has run out")
		}
	}
	if err != nil {
		l.resign()
		return fmt.Errorf("%w: %w", ErrDeposed, err)
	}
	l.commits++
	l.revision.Store(answer.Header.Revision)
	return nil
}

func (l *Leader) etcdOps(g Group) []clientv3.Op {
	ops := make([]clientv3.Op, len(g))
	for i, op := range g {
		switch key := l.prefix + op.Key; {
		case op.Value != nil:
			ops[i] = clientv3.OpPut(key, string(op.Value))
		case op.End == "":
			ops[i] = clientv3.OpDelete(key)
		default:
			ops[i] = clientv3.OpDelete(key, clientv3.WithRange(l.prefix+op.End))
		}
	}
	return ops
}

// recount follows a refusal: etcd carries out the very transaction that exceeds its quota, and refuses it all the same.
func (l *Leader) recount() error {
	value, err := etcdReader{ctx: l.ctx, client: l.client}.Get(l.key)
	if err == nil {
		l.commits, err = strconv.ParseInt(string(value), 10, 64)
	}
	return err
}

// Snapshot implements Store.
func (l *Leader) Snapshot() (Reader, func(), error) {
	l.snapshots.RLock()
	r := l.etcdReader
	r.revision = l.revision.Load()
	return r, l.snapshots.RUnlock, nil
}

// Crowded implements Store.
func (l *Leader) Crowded() bool { return l.crowded.Load() }

// keepWithinQuota drops etcd's old versions, and notes how full it is. What fails is tried again next time.
func (l *Leader) keepWithinQuota() {
	tick := time.Tick(compactEvery)
	var old int64
	for {
		select {
		case <-l.ctx.Done():
			return
		case <-tick:
		}
		ctx, cancel := context.WithTimeout(l.ctx, readPatience)
		if old > 0 {
			l.compact(ctx, old)
		}
		l.measure(ctx)
		cancel()
		old = l.revision.Load()
	}
}

// compact drops the versions before a revision, unless a snapshot may need them.
func (l *Leader) compact(ctx context.Context, revision int64) {
	if !l.snapshots.TryLock() {
		return
	}
	l.snapshots.Unlock() // a snapshot taken from now on is no older than the revision
	_, err := l.client.Compact(ctx, revision)
	// An idle cluster asks for the same revision again, and etcd may also compact by itself.
	if err != nil && !errors.Is(err, rpctypes.ErrCompacted) && l.ctx.Err() == nil {
		l.log.Error().Err(err).Int64("revision", revision).Msg("cannot compact etcd; if this lasts, it will reach its quota")
	}
}

// measure asks the first member that answers.
func (l *Leader) measure(ctx context.Context) {
	for _, endpoint := range l.client.Endpoints() {
		status, err := l.client.Status(ctx, endpoint)
		if err == nil {
			l.crowded.Store(status.DbSizeInUse > cmp.Or(status.DbSizeQuota, defaultQuota)/2)
			return
		}
	}
}
