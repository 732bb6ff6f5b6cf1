package head

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/mail"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
)

// mailer joins the sender of mail to the loop.
type mailer struct {
	*mail.Mailer
	noRoom zerolog.Logger
}

func newMailer(l *loop.Loop, host string, log zerolog.Logger) *mailer {
	hostName := sync.OnceValue(func() mail.HostName { return mail.FindHostName(context.Background(), host) })
	settings := func() mail.Settings {
		view := l.View()
		return mail.Settings{Mail: view.Settings.Spec.Mail, Server: view.Name(), Host: hostName()}
	}
	record := func(letters []mail.Entry) error {
		return l.Do(func(m *state.State) error {
			m.Mailed(letters)
			return nil
		})
	}
	return &mailer{
		Mailer: mail.New(log, settings, record),
		noRoom: log.Sample(&zerolog.BurstSampler{Burst: 1, Period: time.Minute}),
	}
}

// queue is called by the loop after each commit, and must not block.
func (m *mailer) queue(batch state.MailBatch) {
	if len(batch.Letters) > 0 {
		m.Add(batch.Letters)
	}
	for _, owner := range batch.NoRoom {
		m.noRoom.Warn().Str("user", owner).Msg("mail left out: too many of this user's messages are waiting")
	}
}
