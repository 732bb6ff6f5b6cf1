package store

import (
	"context"
	"slices"
	"sync"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// maxSharedReads bounds the blobs of one call, and so its answer to as many chunks.
const maxSharedReads = 32

// blobReads lets the reads that queue up during a call to etcd share the next. Every start reads a script, and etcd charges by the call.
type blobReads struct {
	from etcdReader

	mu      sync.Mutex
	waiting []*blobRead
	calling bool
}

type blobRead struct {
	prefix string
	done   chan struct{}
	// first is the blob's first chunk, and more says that it has others.
	first []byte
	more  bool
	err   error
}

// read is nil if there is no such blob.
func (b *blobReads) read(prefix string) ([]byte, error) {
	r := &blobRead{prefix: prefix, done: make(chan struct{})}
	b.mu.Lock()
	b.waiting = append(b.waiting, r)
	if !b.calling {
		b.calling = true
		go b.serve() // it ends with the last read that waits
	}
	b.mu.Unlock()
	<-r.done
	if r.more {
		return joinChunks(b.from, prefix)
	}
	return r.first, r.err
}

func (b *blobReads) serve() {
	for {
		b.mu.Lock()
		reads := b.waiting
		b.waiting = nil
		b.calling = len(reads) > 0
		b.mu.Unlock()
		if len(reads) == 0 {
			return
		}
		for some := range slices.Chunk(reads, maxSharedReads) {
			b.call(some)
		}
	}
}

func (b *blobReads) call(reads []*blobRead) {
	gets := make([]clientv3.Op, len(reads))
	for i, r := range reads {
		gets[i] = clientv3.OpGet(b.from.prefix+r.prefix, clientv3.WithPrefix(), clientv3.WithLimit(1))
	}
	answer, err := try(b.from.ctx, readPatience, func(ctx context.Context) (*clientv3.TxnResponse, error) {
		return b.from.client.Txn(ctx).Then(gets...).Commit()
	})
	for i, r := range reads {
		r.err = err
		if err == nil {
			found := answer.Responses[i].GetResponseRange()
			r.more = found.More
			if len(found.Kvs) > 0 {
				r.first = found.Kvs[0].Value
			}
		}
		close(r.done)
	}
}
