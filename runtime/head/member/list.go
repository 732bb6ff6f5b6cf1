package member

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/torsion-hpc/torsion/runtime/quorum"
)

// pause is the time between two tries.
const pause = 100 * time.Millisecond

// List reads and changes etcd's list of members, through the one that runs in a folder.
type List struct{ client *clientv3.Client }

// List must be closed.
func (f Folder) List() (List, error) {
	if _, err := os.Stat(f.Socket()); err != nil {
		return List{}, fmt.Errorf("the member does not run: %w", err)
	}
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{"unix://" + f.Socket()}, Logger: zap.NewNop(), MaxUnaryRetries: 1})
	return List{client}, err
}

// Close hangs up.
func (l List) Close() error { return l.client.Close() }

// View fails unless the member has a vote and a quorum. It waits out an election, until ctx ends.
func (l List) View(ctx context.Context) (*quorum.View, error) {
	for {
		answer, err := l.client.MemberList(ctx)
		if err == nil {
			return viewOf(answer.Header, answer.Members), nil
		}
		if !errors.Is(err, rpctypes.ErrLeaderChanged) {
			return nil, err
		}
	}
}

func viewOf(header *pb.ResponseHeader, members []*pb.Member) *quorum.View {
	view := &quorum.View{Cluster: header.ClusterId}
	for _, m := range members {
		view.Members = append(view.Members, quorum.Member{ID: m.ID, Name: m.Name, URL: m.PeerURLs[0], Learner: m.IsLearner})
	}
	return view
}

// Add lists a new member without a vote, and returns the list with it.
func (l List) Add(ctx context.Context, url string) (*quorum.View, error) {
	for {
		answer, err := l.client.MemberAddAsLearner(ctx, []string{url})
		if err == nil {
			return viewOf(answer.Header, answer.Members), nil
		}
		// An id comes from the URL and the second, and this is the answer if that id has been removed.
		if !errors.Is(err, rpctypes.ErrMemberNotFound) {
			return nil, err
		}
		time.Sleep(pause)
	}
}

// Promote gives a member its vote as soon as it has caught up.
func (l List) Promote(ctx context.Context, id uint64) error {
	for {
		_, err := l.client.MemberPromote(ctx, id)
		if err == nil || errors.Is(err, rpctypes.ErrMemberNotLearner) {
			return nil
		}
		if !errors.Is(err, rpctypes.ErrMemberLearnerNotReady) && ctx.Err() == nil {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.New("it is still copying the state from the others; apply again to go on")
		case <-time.After(pause):
		}
	}
}

// Remove takes a member off the list.
func (l List) Remove(ctx context.Context, id uint64) error {
	_, err := l.client.MemberRemove(ctx, id)
	if errors.Is(err, rpctypes.ErrMemberNotFound) {
		return nil
	}
	return err
}
