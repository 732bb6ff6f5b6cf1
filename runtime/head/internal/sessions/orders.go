package sessions

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
)

// ordersAtOnce may share a write.
const ordersAtOnce = 32

// writeOrders ends a write at each Start, whose script may be large and slow to come. The mom must not hear nothing for long.
func (s *Sessions) writeOrders(sess *Session, orders []link.Order) error {
	conn := sess.conn
	for len(orders) > 0 {
		n := 1
		for n < min(len(orders), ordersAtOnce) && orders[n-1].Start == nil {
			n++
		}
		some, err := s.complete(orders[:n], &sess.clock)
		if err != nil {
			return err
		}
		orders = orders[n:]
		_ = conn.SetWriteDeadline(time.Now().Add(s.silenceLimit())) // fails only if closed, as does the write
		if err := link.Send(conn, some...); err != nil {
			return err
		}
	}
	return nil
}

// complete adds what the state machine does not have: seals and payloads.
func (s *Sessions) complete(orders []link.Order, clock *nodeClock) (complete []link.Order, err error) {
	for _, o := range orders {
		if o.Keep != nil {
			wording.Fill(o.Keep) // a mom of the first release keeps only the fields for readers
			o.Keep.Seal = s.identity.Seal(o.Keep)
		}
		if o.Amend != nil {
			o.Amend.Stop = wording.Stop(o.Amend.Stop) // for the job's stderr
		}
		if o.Start != nil {
			wording.Fill(o.Start.Job)
			o.Start.Job.Seal = s.identity.Seal(o.Start.Job)
			_ = s.payloads.Acquire(context.Background(), 1) // fails only when its context ends
			o.Start.Payload, err = records.Payload(s.store, o.Start.Job.ID)
			s.payloads.Release(1)
			if errors.Is(err, store.ErrNotFound) {
				continue // the job was purged meanwhile
			}
			if err != nil {
				return nil, fmt.Errorf("read the script of job %s: %w", o.Start.Job.ID, err)
			}
			now := time.Now()
			o.Start.Age = now.Sub(o.Start.Job.Created)
			o.Start.Sent = clock.atLeast(now)
		}
		complete = append(complete, o)
	}
	return complete, nil
}
