package server

import (
	"context"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/internal/mail"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// mailer is made by whichever of the loop and the sender needs it first.
type mailer struct {
	once sync.Once
	mail *mail.Mailer
}

func (s *server) mail() *mail.Mailer {
	s.mailer.once.Do(func() { s.mailer.mail = mail.New(s.Log) })
	return s.mailer.mail
}

// queueMail is called by the loop after each commit, and must not block.
func (s *server) queueMail(notices []job.Notice) {
	if s.Local {
		return
	}
	view := s.view.Load()
	for _, n := range notices {
		s.mail().Notify(view.Settings.Spec.Mail, view.Name(), n)
	}
}

// sendMail runs until ctx ends.
func (s *server) sendMail(ctx context.Context) error {
	if !s.Local {
		s.mail().Run(ctx)
	}
	return nil
}
