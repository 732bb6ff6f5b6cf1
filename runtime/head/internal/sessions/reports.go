package sessions

import (
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/pki"
)

// recallTimeout is how long a mom may take over each job that it recalls.
const recallTimeout = 30 * time.Second

// Serve serves a mom until the link fails, and returns why.
func (s *Sessions) Serve(certificate *x509.Certificate, conn *link.Conn) error {
	sess := &Session{host: certificate.Subject.CommonName, conn: conn, write: s.writeOrders}
	hello, err := s.welcome(sess)
	if err != nil {
		return err
	}
	s.log.Info().Str("host", sess.host).Str("version", hello.Facts.Version).Msg("mom connected")
	s.loop.Post(func(m *state.State) {
		// The host may have been removed since it was greeted.
		if m.Admits(sess.host, pki.Fingerprint(certificate.RawSubjectPublicKeyInfo)) != nil {
			sess.close()
			return
		}
		s.replace(sess)
		m.Connect(sess.host, *hello)
	})

	err = s.readReports(sess, certificate)
	conn.Close()
	sess.close()
	s.loop.Post(func(m *state.State) {
		if s.remove(sess) {
			m.Disconnect(sess.host)
		}
	})
	return errors.Join(err, sess.wait())
}

// welcome reads up to the mom's hello.
func (s *Sessions) welcome(sess *Session) (*link.Hello, error) {
	w := link.Welcome{Version: link.Version, Store: s.identity.Store, Epoch: s.identity.Epoch, RecallSince: s.loop.View().RecallSince(sess.host)}
	if err := link.Send(sess.conn, w); err != nil {
		return nil, err
	}
	for {
		report, err := link.Receive[link.Report](sess.conn, link.MaxReport)
		sess.clock.observe(report.Clock, time.Now())
		if err != nil || report.Hello != nil {
			return report.Hello, err
		}
		if report.Recalled == nil || w.RecallSince.IsZero() {
			return nil, errors.New("the session did not begin with a hello")
		}
		if err := s.recall(sess.host, *report.Recalled); err != nil {
			return nil, err
		}
		_ = sess.conn.SetDeadline(time.Now().Add(recallTimeout)) // fails only if closed, as does the read
	}
}

func (s *Sessions) recall(host string, r link.Recalled) error {
	if !s.identity.Unseal(r.Job) {
		s.log.Warn().Str("host", host).Msg("recalled job refused: no server of this store gave it out")
		return nil
	}
	legacy.Job(r.Job)
	r.Job.Scheduling = pbs.ParseExtension(r.Job.Extension)
	finished, err := s.loop.View().Fetch(s.store, r.Job.ID, r.Job.ID.Array())
	if err == nil {
		s.loop.Post(func(m *state.State) { m.Recall(host, r, finished) })
	}
	return err
}

// silenceLimit is how long a mom may be silent before it counts as down.
func (s *Sessions) silenceLimit() time.Duration {
	return s.loop.View().Settings.Spec.Server.NodeDownAfter.Std()
}

func (s *Sessions) readReports(sess *Session, certificate *x509.Certificate) error {
	renewed := false
	for {
		_ = sess.conn.SetReadDeadline(time.Now().Add(s.silenceLimit())) // fails only if closed, as does the read
		report, err := link.Receive[link.Report](sess.conn, link.MaxReport)
		if err != nil {
			return err
		}
		if report.Beat != nil {
			sess.clock.observe(report.Clock, time.Now())
			sess.Send(link.Order{Beat: true}) // not through the loop: a slow disk is no silent link
		}
		if !renewed && pki.Due(certificate, time.Now()) {
			credentials, err := s.identity.Authority.Certify(sess.host, certificate.RawSubjectPublicKeyInfo, time.Now())
			if err != nil {
				return fmt.Errorf("renew the certificate: %w", err)
			}
			sess.Send(link.Order{Credentials: &credentials})
			renewed = true
		}
		s.loop.Post(func(m *state.State) {
			if s.Current(sess.host) != sess {
				return
			}
			for _, p := range report.Progress {
				m.Progress(sess.host, p)
			}
			for _, owner := range report.UnknownOwners {
				m.OwnerUnknown(sess.host, owner)
			}
			if report.Rebooting != nil {
				m.RebootAnswered(sess.host, *report.Rebooting)
			}
			if report.Beat != nil {
				m.Beat(sess.host, *report.Beat)
			}
		})
	}
}
