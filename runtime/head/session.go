package head

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
)

// ordersAtOnce may share a write.
const ordersAtOnce = 32

// runSession serves a mom until the link fails, and returns why.
func (s *server) runSession(certificate *x509.Certificate, conn *link.Conn) error {
	sess := &session{host: certificate.Subject.CommonName, conn: conn, write: s.writeOrders}
	hello, err := s.welcome(sess)
	if err != nil {
		return err
	}
	s.Log.Info().Str("host", sess.host).Str("version", hello.Facts.Version).Msg("mom connected")
	s.post(func(m *state.State) {
		// The host may have been removed since it was greeted.
		if m.Admits(sess.host, pki.Fingerprint(certificate.RawSubjectPublicKeyInfo)) != nil {
			sess.close()
			return
		}
		s.sessions.replace(sess)
		m.Connect(sess.host, *hello)
	})

	err = s.readReports(sess, certificate)
	conn.Close()
	sess.close()
	s.post(func(m *state.State) {
		if s.sessions.remove(sess) {
			m.Disconnect(sess.host)
		}
	})
	return errors.Join(err, sess.wait())
}

// welcome reads up to the mom's hello.
func (s *server) welcome(sess *session) (*link.Hello, error) {
	w := link.Welcome{Version: link.Version, Store: s.identity.Store, Epoch: s.identity.Epoch, RecallSince: s.view.Load().RecallSince(sess.host)}
	if err := link.Send(sess.conn, w); err != nil {
		return nil, err
	}
	for {
		report, err := link.Receive[link.Report](sess.conn, link.MaxReport)
		if err != nil || report.Hello != nil {
			return report.Hello, err
		}
		if report.Recalled == nil || w.RecallSince.IsZero() {
			return nil, errors.New("the session did not begin with a hello")
		}
		if err := s.recall(sess.host, *report.Recalled); err != nil {
			return nil, err
		}
		_ = sess.conn.SetDeadline(time.Now().Add(greetingTimeout)) // fails only if closed, as does the read
	}
}

func (s *server) recall(host string, r link.Recalled) error {
	if !s.identity.unseal(r.Job) {
		s.Log.Warn().Str("host", host).Msg("recalled job refused: no server of this store gave it out")
		return nil
	}
	legacy.Job(r.Job)
	finished, err := s.view.Load().Fetch(s.store, r.Job.ID, r.Job.ID.Array())
	if err == nil {
		s.post(func(m *state.State) { m.Recall(host, r, finished) })
	}
	return err
}

func (s *server) silence() time.Duration {
	return s.view.Load().Settings.Spec.Server.NodeDownAfter.Std()
}

func (s *server) readReports(sess *session, certificate *x509.Certificate) error {
	renewed := false
	for {
		_ = sess.conn.SetReadDeadline(time.Now().Add(s.silence())) // fails only if closed, as does the read
		report, err := link.Receive[link.Report](sess.conn, link.MaxReport)
		if err != nil {
			return err
		}
		if report.Beat != nil {
			sess.send(link.Order{Beat: true}) // not through the loop: a slow disk is no silent link
		}
		if !renewed && pki.Due(certificate, time.Now()) {
			credentials, err := s.identity.Authority.Certify(sess.host, certificate.RawSubjectPublicKeyInfo, time.Now())
			if err != nil {
				return fmt.Errorf("renew the certificate: %w", err)
			}
			sess.send(link.Order{Credentials: &credentials})
			renewed = true
		}
		s.post(func(m *state.State) {
			if s.sessions.current(sess.host) != sess {
				return
			}
			for _, p := range report.Progress {
				m.Progress(sess.host, p)
			}
			if report.Beat != nil {
				m.Beat(sess.host, *report.Beat)
			}
		})
	}
}

// writeOrders ends a write at each Start, whose script may be large and slow to come. The mom must not hear nothing for long.
func (s *server) writeOrders(conn *link.Conn, orders []link.Order) error {
	for len(orders) > 0 {
		n := 1
		for n < min(len(orders), ordersAtOnce) && orders[n-1].Start == nil {
			n++
		}
		some, err := s.complete(orders[:n])
		if orders = orders[n:]; err != nil {
			return err
		}
		_ = conn.SetWriteDeadline(time.Now().Add(s.silence())) // fails only if closed, as does the write
		if err := link.Send(conn, some...); err != nil {
			return err
		}
	}
	return nil
}

// complete adds what the state machine does not have: seals and payloads.
func (s *server) complete(orders []link.Order) (complete []link.Order, err error) {
	for _, o := range orders {
		if o.Keep != nil {
			wording.Fill(o.Keep) // a mom of the first release keeps only the fields for readers
			o.Keep.Seal = s.identity.seal(o.Keep)
		}
		if o.Start != nil {
			o.Start.Job.Seal = s.identity.seal(o.Start.Job)
			s.payloads.enter()
			o.Start.Payload, err = records.Payload(s.store, o.Start.Job.ID)
			if s.payloads.leave(); errors.Is(err, store.ErrNotFound) {
				continue // the job was purged meanwhile
			} else if err != nil {
				return nil, fmt.Errorf("read the script of job %s: %w", o.Start.Job.ID, err)
			}
		}
		complete = append(complete, o)
	}
	return complete, nil
}
