package member

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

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

// retry repeats a call while etcd elects a leader or gives one of the passing answers, until ctx ends.
func retry(ctx context.Context, call func() error, passing ...error) error {
	passing = append(passing, rpctypes.ErrLeaderChanged, rpctypes.ErrNoLeader, rpctypes.ErrNotLeader, rpctypes.ErrTimeout,
		rpctypes.ErrTimeoutDueToLeaderFail, rpctypes.ErrTimeoutDueToConnectionLost)
	for {
		err := call()
		if !slices.ContainsFunc(passing, func(p error) bool { return errors.Is(err, p) }) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// View fails unless the member has a vote and a quorum.
func (l List) View(ctx context.Context) (*quorum.View, error) {
	var answer *clientv3.MemberListResponse
	err := retry(ctx, func() (err error) {
		answer, err = l.client.MemberList(ctx)
		return err
	})
	if err != nil {
		return nil, err
	}
	view := &quorum.View{Cluster: answer.Header.ClusterId}
	for _, m := range answer.Members {
		view.Members = append(view.Members, quorum.Member{ID: m.ID, Name: m.Name, URL: m.PeerURLs[0], Learner: m.IsLearner})
	}
	return view, nil
}

// Add lists a new member without a vote, and returns the list with it.
func (l List) Add(ctx context.Context, url string) (*quorum.View, error) {
	again := false
	// An id comes from the URL and the second. One that has been removed in that second is "not found".
	err := retry(ctx, func() error {
		_, err := l.client.MemberAddAsLearner(ctx, []string{url})
		if again && (errors.Is(err, rpctypes.ErrPeerURLExist) || errors.Is(err, rpctypes.ErrMemberExist)) {
			return nil // only the answer to the last try was lost
		}
		again = true
		return err
	}, rpctypes.ErrMemberNotFound)
	if err != nil {
		return nil, err
	}
	return l.View(ctx)
}

// Promote gives a member its vote as soon as it has caught up.
func (l List) Promote(ctx context.Context, id uint64) error {
	err := retry(ctx, func() error {
		_, err := l.client.MemberPromote(ctx, id)
		return err
	}, rpctypes.ErrMemberLearnerNotReady)
	switch {
	case err == nil || errors.Is(err, rpctypes.ErrMemberNotLearner):
		return nil
	case ctx.Err() != nil:
		return errors.New("it is still copying the state from the others; apply again to go on")
	}
	return err
}

// Remove takes a member off the list.
func (l List) Remove(ctx context.Context, id uint64) error {
	err := retry(ctx, func() error {
		_, err := l.client.MemberRemove(ctx, id)
		return err
	})
	if errors.Is(err, rpctypes.ErrMemberNotFound) {
		return nil
	}
	return err
}
