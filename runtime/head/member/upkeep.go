package member

import (
	"context"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/server/v3/etcdserver"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3client"
	"go.uber.org/zap"
)

const (
	beatsPerUpkeep = 50
	// turnKey is held by the member that defragments, which serves nobody meanwhile. It is freed if that one dies.
	turnKey     = "/torsion-store/defragmenting"
	turnSeconds = 600
)

// upkeep gives back the room that compaction has freed, and lifts the alarm of a full store once it is no longer full.
// The server that leads compacts, since it alone knows which versions a backup still reads.
type upkeep struct {
	server *etcdserver.EtcdServer
	Options
}

func (u upkeep) run(ctx context.Context) {
	client := v3client.New(u.server)
	defer client.Close()
	for tick := time.Tick(beatsPerUpkeep * u.Beat); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		if err := u.once(ctx, client); err != nil && ctx.Err() == nil {
			u.Log.Error("cannot make room in the store; this is tried again", zap.Error(err))
		}
	}
}

func (u upkeep) once(ctx context.Context, client *clientv3.Client) error {
	ctx, cancel := context.WithTimeout(ctx, turnSeconds*time.Second)
	defer cancel()
	var full []*pb.AlarmMember
	for _, alarm := range u.server.Alarms() {
		if alarm.Alarm == pb.AlarmType_NOSPACE {
			full = append(full, alarm)
		}
	}
	if len(full) > 0 {
		return u.relieve(ctx, full)
	}
	if size := u.server.Backend().Size(); u.unused() > max(size/2, u.Quota/16) {
		return u.defragmentInTurn(ctx, client)
	}
	return nil
}

func (u upkeep) unused() int64 { return u.server.Backend().Size() - u.server.Backend().SizeInUse() }

// relieve waits for no turn, since nothing can be written anyway. It lifts the other members' alarms too:
// one that is down could not, and one that is still full raises its own again.
func (u upkeep) relieve(ctx context.Context, alarms []*pb.AlarmMember) error {
	if store := u.server.KV(); store.FirstRev() < store.Rev() {
		if _, err := u.server.Compact(ctx, &pb.CompactionRequest{Revision: store.Rev(), Physical: true}); err != nil {
			return err
		}
	}
	u.server.Backend().ForceCommit() // which counts the free pages
	if u.unused() > u.Quota/100 {
		if err := u.server.Defragment(); err != nil {
			return err
		}
	}
	if size := u.server.Backend().Size(); size > u.Quota-u.Quota/50 {
		return fmt.Errorf("it holds %d bytes, and may hold %d", size, u.Quota)
	}
	for _, alarm := range alarms {
		lift := &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm}
		if _, err := u.server.Alarm(ctx, lift); err != nil {
			return err
		}
	}
	u.Log.Warn("the store was full, and has room again")
	return nil
}

func (u upkeep) defragmentInTurn(ctx context.Context, client *clientv3.Client) error {
	lease, err := client.Grant(ctx, turnSeconds)
	if err != nil {
		return err
	}
	defer func() { _, _ = client.Revoke(ctx, lease.ID) }() // failing that, it runs out
	free := clientv3.Compare(clientv3.CreateRevision(turnKey), "=", 0)
	turn, err := client.Txn(ctx).If(free).Then(clientv3.OpPut(turnKey, "", clientv3.WithLease(lease.ID))).Commit()
	if err != nil || !turn.Succeeded {
		return err
	}
	if err := u.server.TryTransferLeadershipOnShutdown(); err != nil {
		u.Log.Warn("cannot hand over raft's lead before defragmenting", zap.Error(err))
	}
	return u.server.Defragment()
}
