package head

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/time/rate"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/lookback"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/mail"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// mailer joins the sender of mail to the loop.
type mailer struct {
	*mail.Mailer
	noRoom zerolog.Logger
}

func newMailer(l *loop.Loop, db store.Store, host string, log zerolog.Logger) *mailer {
	hostName := sync.OnceValue(func() mail.HostName { return mail.FindHostName(context.Background(), host) })
	review := reviewer(l, db)
	settings := func() mail.Settings {
		view := l.View()
		return mail.Settings{Mail: view.Settings.Spec.Mail, Server: view.Name(), Host: hostName(), Review: review}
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

// reviewer gives the mail at a job's end the lines of torsion jobs. A flood of mail goes without the forecast, which is dear.
func reviewer(l *loop.Loop, db store.Store) func(id string) []string {
	forecasts := rate.NewLimiter(rate.Every(5*time.Second), 20)
	return func(id string) []string {
		asker := lookback.Asker{Store: db, View: l.View(), Caller: access.Caller{Role: access.Operator}, Now: time.Now()}
		review, _ := asker.Review(id, forecasts.Allow) // without it, the message still says how the job ended
		return review.Lines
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
