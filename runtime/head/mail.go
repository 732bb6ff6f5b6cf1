package head

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/mail"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

// mailer is made by whichever of the loop and the sender needs it first.
type mailer struct {
	once   sync.Once
	mail   *mail.Mailer
	noRoom zerolog.Logger
}

func (s *server) mail() *mail.Mailer {
	s.mailer.once.Do(func() {
		host := sync.OnceValue(func() mail.HostName { return mail.FindHostName(context.Background(), s.Host) })
		settings := func() mail.Settings {
			view := s.view.Load()
			return mail.Settings{Mail: view.Settings.Spec.Mail, Server: view.Name(), Host: host()}
		}
		s.mailer.mail = mail.New(s.Log, settings, s.recordMailed)
		s.mailer.noRoom = s.Log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute})
	})
	return s.mailer.mail
}

func (s *server) recordMailed(letters []mail.Entry) error {
	return s.do(func(m *state.State) error {
		m.Mailed(letters)
		return nil
	})
}

// queueMail is called by the loop after each commit, and must not block.
func (s *server) queueMail(batch state.MailBatch) {
	if s.Local || len(batch.Letters)+len(batch.NoRoom) == 0 {
		return
	}
	s.mail().Add(batch.Letters)
	for _, owner := range batch.NoRoom {
		s.mailer.noRoom.Warn().Str("user", owner).Msg("mail left out: too many of this user's messages are waiting")
	}
}

// sendMail runs until ctx ends.
func (s *server) sendMail(ctx context.Context) error {
	if !s.Local {
		s.mail().Run(ctx)
	}
	return nil
}
