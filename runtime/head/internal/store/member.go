package store

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/torsion-hpc/torsion/runtime/nss"
)

const socketScheme = "unix://"

// MemberAt is the way to the etcd that Torsion runs. A server uses only the member on its own host,
// so that it never waits for one that has lost power.
func MemberAt(socket string) EtcdOptions {
	return EtcdOptions{Endpoints: []string{socketScheme + socket}, Prefix: "/torsion/"}
}

func dialEndpoint(ctx context.Context, address string) (net.Conn, error) {
	if socket, isSocket := strings.CutPrefix(address, socketScheme); isSocket {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}
	return nss.Dial(ctx, address)
}

// CheckAlone fails unless etcd has one member.
func (e *Etcd) CheckAlone() error {
	list, err := try(e.ctx, readPatience, func(ctx context.Context) (*clientv3.MemberListResponse, error) {
		return e.client.MemberList(ctx)
	})
	if err == nil && len(list.Members) > 1 {
		return fmt.Errorf("etcd has %d members, through which other servers may be at work", len(list.Members))
	}
	return err
}

const (
	// flushEvery is how often etcd writes its file.
	flushEvery  = 100 * time.Millisecond
	settleTries = 20
)

// Measure is Crowded as of now, without the old versions. No snapshot may be open.
func (l *Leader) Measure() (crowded bool, err error) {
	_, err = l.client.Compact(l.ctx, l.revision.Load(), clientv3.WithCompactPhysical())
	if err != nil && !errors.Is(err, rpctypes.ErrCompacted) {
		return false, fmt.Errorf("etcd: %w", err)
	}
	l.measure(l.ctx)
	// etcd counts the freed pages only after later writes have reached its file.
	for tries := 0; l.Crowded() && tries < settleTries; tries++ {
		if err := l.transact(nil); err != nil {
			return false, err
		}
		time.Sleep(flushEvery)
		l.measure(l.ctx)
	}
	return l.Crowded(), nil
}
