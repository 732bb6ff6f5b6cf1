package store

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"
	"go.etcd.io/etcd/client/pkg/v3/transport"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
)

const (
	// tryTimeout is how long one member gets to answer before the call is made again.
	tryTimeout = 2 * time.Second
	// readPatience is longer than etcd takes to elect a leader of its own.
	readPatience = 15 * time.Second
	scanPage     = 500
)

// redial finds a member again soon after it has come back. gRPC's own pauses grow to two minutes.
var redial = grpc.ConnectParams{
	Backoff:           backoff.Config{BaseDelay: 100 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: time.Second},
	MinConnectTimeout: 20 * time.Second,
}

// EtcdOptions says how to reach a cluster's records in etcd.
type EtcdOptions struct {
	Endpoints                 []string
	Prefix                    string
	CAFile, CertFile, KeyFile string
	// Log hears of the failures of a leader's background work.
	Log zerolog.Logger
}

// Used reports whether the records are in etcd at all.
func (o EtcdOptions) Used() bool { return len(o.Endpoints) > 0 }

// Where names the records as the subject of a message.
func (o EtcdOptions) Where() string { return "etcd, under " + o.Prefix + "," }

// Etcd reads the records as any server may. Lead gives the right to change them.
type Etcd struct {
	etcdReader
	leaders string // the prefix of the election
	log     zerolog.Logger
}

// DialEtcd connects in the background, so it succeeds even while etcd is down.
func DialEtcd(o EtcdOptions) (*Etcd, error) {
	var secure *tls.Config
	if len(o.Endpoints) > 0 && strings.HasPrefix(o.Endpoints[0], "https:") {
		var err error
		files := transport.TLSInfo{TrustedCAFile: o.CAFile, CertFile: o.CertFile, KeyFile: o.KeyFile}
		if secure, err = files.ClientConfig(); err != nil {
			return nil, fmt.Errorf("read the certificates for etcd: %w", err)
		}
	}
	client, err := clientv3.New(clientv3.Config{
		Endpoints: o.Endpoints, TLS: secure, Logger: zap.NewNop(),
		DialKeepAliveTime: 10 * time.Second, DialKeepAliveTimeout: tryTimeout,
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(dialEndpoint), grpc.WithConnectParams(redial)},
	})
	if err != nil {
		return nil, fmt.Errorf("connect to etcd: %w", err)
	}
	return &Etcd{etcdReader{client.Ctx(), client, o.Prefix + "records/", 0}, o.Prefix + "leader", o.Log}, nil
}

// Close ends the connection.
func (e *Etcd) Close() error { return e.client.Close() }

// Until is the same connection, with calls that end with ctx.
func (e *Etcd) Until(ctx context.Context) *Etcd {
	limited := *e
	limited.ctx = ctx
	return &limited
}

// PutOwn writes a record that only this server ever writes, whether or not it leads.
func (e *Etcd) PutOwn(op Op) error {
	_, err := try(e.ctx, readPatience, func(ctx context.Context) (*clientv3.PutResponse, error) {
		return e.client.Put(ctx, e.prefix+op.Key, string(op.Value))
	})
	return err
}

// try repeats a call that may safely be made twice. Each try goes to the next member, so a dead one costs one timeout.
func try[T any](ctx context.Context, patience time.Duration, call func(context.Context) (T, error)) (T, error) {
	for giveUp, timeout := time.Now().Add(patience), tryTimeout; ; timeout += tryTimeout / 4 {
		once, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), timeout)
		answer, err := call(once)
		cancel()
		if err == nil {
			return answer, nil
		}
		if final(err) || ctx.Err() != nil || time.Now().After(giveUp) {
			return answer, fmt.Errorf("etcd: %w", err)
		}
		time.Sleep(50 * time.Millisecond)
	}
}

type etcdReader struct {
	ctx      context.Context
	client   *clientv3.Client
	prefix   string
	revision int64 // 0: the latest
}

func (r etcdReader) get(key string, options ...clientv3.OpOption) (*clientv3.GetResponse, error) {
	return try(r.ctx, readPatience, func(ctx context.Context) (*clientv3.GetResponse, error) {
		return r.client.Get(ctx, r.prefix+key, append(options, clientv3.WithRev(r.revision))...)
	})
}

// Get implements Reader.
func (r etcdReader) Get(key string) ([]byte, error) {
	found, err := r.get(key)
	if err != nil {
		return nil, err
	}
	if len(found.Kvs) == 0 {
		return nil, ErrNotFound
	}
	return found.Kvs[0].Value, nil
}

// Scan implements Reader, a page at a time. For each page etcd counts all the keys in the
// range asked for, so the range is narrowed to the keys that share some first bytes with from.
func (r etcdReader) Scan(from, end string, visit func(key string, value []byte) error) error {
	for shared := 0; from < end; {
		to := end
		if shared = min(shared, len(from)); shared > 0 {
			to = min(end, clientv3.GetPrefixRangeEnd(from[:shared]))
		}
		page, err := r.get(from, clientv3.WithRange(r.prefix+to), clientv3.WithLimit(scanPage))
		if err != nil {
			return err
		}
		for _, kv := range page.Kvs {
			key := strings.TrimPrefix(string(kv.Key), r.prefix)
			if err := visit(key, kv.Value); err != nil {
				return err
			}
			from = key + "\x00"
		}
		switch {
		case page.Count > 16*scanPage:
			shared = max(shared+1, commonStart(string(page.Kvs[0].Key), r.prefix+from)-len(r.prefix))
		case page.Count == 0:
			from, shared = to, max(0, shared-1)
		case !page.More:
			from = to
		}
	}
	return nil
}

func commonStart(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}
