package mail

import (
	"cmp"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/google/btree"
)

// delivery is one letter for one recipient.
type delivery struct {
	letter    *Entry // shared by its recipients, and changed only by the goroutine of its queue
	recipient string
	due       time.Time
	pauses    *backoff.ExponentialBackOff // between its tries; nil until it has been deferred
}

// queue holds the deliveries about one user's jobs, in the order in which they are due.
type queue struct {
	deliveries *btree.BTreeG[delivery]
	added      chan struct{}
}

func newQueue() *queue {
	less := func(a, b delivery) bool {
		return cmp.Or(a.due.Compare(b.due), cmp.Compare(a.letter.Key, b.letter.Key), cmp.Compare(a.recipient, b.recipient)) < 0
	}
	return &queue{deliveries: btree.NewG(16, less), added: make(chan struct{}, 1)}
}

func (q *queue) add(d delivery) {
	q.deliveries.ReplaceOrInsert(d)
	signal(q.added)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}
