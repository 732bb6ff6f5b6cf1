// Package mail tells users about their jobs. Nothing that it does can delay one.
package mail

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// queueLength is how many messages may wait for a slow relay. Later ones are dropped.
	queueLength = 10_000
	// elementsPerArray is how many failures of one array get a message of their own.
	elementsPerArray = 3
	// arraysRemembered bounds the counts. An array's end cannot drop its own, since its last element's notice may follow.
	arraysRemembered = 10_000

	tries       = 8
	firstPause  = time.Second
	sendTimeout = time.Minute
)

// Mailer queues messages and sends them one at a time. The queue is not stored.
type Mailer struct {
	log   zerolog.Logger
	queue chan letter

	mu sync.Mutex
	// told counts the messages about elements of each array.
	told map[job.ID]int
}

// letter is a message that has not been written yet.
type letter struct {
	job.Notice
	server   string
	settings spec.Mail
	// lastElement is the last message about an element of its array.
	lastElement bool
}

// New is a Mailer whose Run has yet to be called.
func New(log zerolog.Logger) *Mailer {
	// A relay that is down fails every message in the same way.
	log = log.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute})
	return &Mailer{log: log, queue: make(chan letter, queueLength), told: map[job.ID]int{}}
}

// Notify queues a message if the job asks for one. It never waits.
func (m *Mailer) Notify(settings spec.Mail, server string, n job.Notice) {
	l := letter{Notice: n, server: server, settings: settings}
	if !m.admit(&l) {
		return
	}
	select {
	case m.queue <- l:
	default:
		m.log.Warn().Stringer("job", n.Job.ID).Msg("mail dropped: too many messages are waiting")
	}
}

// admit applies the job's mail points. An array is told of as a whole, and by its first few failures.
func (m *Mailer) admit(l *letter) bool {
	j := l.Job
	asks := func(point string) bool { return strings.Contains(j.MailPoints, point) }
	aborted := l.Point == 'a' && (asks("a") || j.MailPoints == "")
	failed := l.Point == 'e' && asks("f") && !j.Succeeded()

	if !l.settings.Enabled {
		return false
	}
	if _, element := j.ID.Index(); !element {
		return aborted || failed || asks(string(l.Point))
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	array := j.ID.Array()
	if !aborted && !failed || m.told[array] == elementsPerArray {
		return false
	}
	if len(m.told) == arraysRemembered {
		clear(m.told)
	}
	m.told[array]++
	l.lastElement = m.told[array] == elementsPerArray
	return true
}

// Run sends what is queued until ctx ends.
func (m *Mailer) Run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case l := <-m.queue:
			if err := deliver(ctx, l); err != nil && ctx.Err() == nil {
				m.log.Warn().Err(err).Stringer("job", l.Job.ID).Msg("mail not sent")
			}
		}
	}
}

func deliver(ctx context.Context, l letter) error {
	message, err := l.compose()
	if err != nil {
		return err
	}
	for try := 1; ; try++ {
		err := send(ctx, l.settings, message)
		if err == nil || !temporary(err) || try == tries {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(firstPause << (try - 1)):
		}
	}
}
