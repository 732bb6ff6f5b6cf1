package mail

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/rs/zerolog"
	"golang.org/x/sync/semaphore"
)

const (
	// sendsAtOnce is over all users. Each has one at a time.
	sendsAtOnce = 8
	// droppedAtOnce is how many messages that are dropped untried leave the store in one commit.
	droppedAtOnce = 1000

	// RFC 5321 (4.5.4.1) asks for tries over four or five days, 30 minutes apart. The first come sooner, since a relay is near.
	keepTrying   = 5 * 24 * time.Hour
	firstPause   = 2 * time.Second
	longestPause = 30 * time.Minute
	// longestOutagePause is between tries to reach a relay that is down.
	longestOutagePause = 5 * time.Minute
	afterFailedCommit  = 10 * time.Second
)

var errDisabled = errors.New("mail is switched off")

// Mailer sends the letters that the store holds, to each recipient by itself. Each
// user has a queue, so that nobody's flood or bad address holds up another's mail.
// A message leaves the store after it is sent, so a crash in between repeats it.
type Mailer struct {
	log      zerolog.Logger
	settings func() Settings
	// record stores the recipients that letters still have.
	record     func([]Entry) error
	firstPause time.Duration
	turns      *semaphore.Weighted
	opened     chan struct{}

	mu       sync.Mutex
	known    map[string]bool   // by key
	queues   map[string]*queue // by owner
	unserved []string          // the owners whose queues have no goroutine yet
	outage   outage
	// saidNoProgram keeps a site without mail to one line in the log.
	saidNoProgram bool
}

// outage is a time during which the relay is not tried again for each message.
type outage struct {
	until  time.Time
	pauses *backoff.ExponentialBackOff // nil until the first failure
	cause  error
}

// New is a Mailer whose Run has yet to be called.
func New(log zerolog.Logger, settings func() Settings, record func([]Entry) error) *Mailer {
	return &Mailer{
		log:      log.Sample(&zerolog.BurstSampler{Burst: 10, Period: time.Minute}),
		settings: settings, record: record, firstPause: firstPause,
		turns: semaphore.NewWeighted(sendsAtOnce), opened: make(chan struct{}, 1),
		known: map[string]bool{}, queues: map[string]*queue{},
	}
}

// Add queues letters that are in the store, unless it has them already. It never waits for a relay.
func (m *Mailer) Add(entries []Entry) {
	m.mu.Lock()
	defer m.mu.Unlock()
	now := time.Now()
	for _, e := range entries {
		if m.known[e.Key] {
			continue
		}
		m.known[e.Key] = true
		if m.queues[e.Owner] == nil {
			m.queues[e.Owner] = newQueue()
			m.unserved = append(m.unserved, e.Owner)
			signal(m.opened)
		}
		for _, recipient := range e.To {
			m.queues[e.Owner].add(delivery{letter: &e, recipient: recipient, due: now})
		}
	}
}

// Run sends what is queued until ctx ends.
func (m *Mailer) Run(ctx context.Context) {
	var serving sync.WaitGroup
	defer serving.Wait()
	for {
		select {
		case <-ctx.Done():
			return
		case <-m.opened:
		}
		m.mu.Lock()
		for _, owner := range m.unserved {
			q := m.queues[owner]
			serving.Go(func() { m.serve(ctx, owner, q) })
		}
		m.unserved = nil
		m.mu.Unlock()
	}
}

// serve works through a queue until it is empty.
func (m *Mailer) serve(ctx context.Context, owner string, q *queue) {
	for ctx.Err() == nil {
		m.commit(ctx, m.tryDue(ctx, q))
		m.mu.Lock()
		next, more := q.deliveries.Min()
		if !more {
			delete(m.queues, owner)
		}
		m.mu.Unlock()
		if !more {
			return
		}
		select {
		case <-ctx.Done():
		case <-q.added:
		case <-time.After(time.Until(next.due)):
		}
	}
}

// tryDue tries deliveries until one is sent, which must be recorded before the next. It returns the letters that have changed.
func (m *Mailer) tryDue(ctx context.Context, q *queue) []Entry {
	changed := map[string]Entry{}
	for range droppedAtOnce {
		d, isDue := m.takeDue(q)
		if !isDue {
			break
		}
		result, err := m.try(ctx, d)
		if ctx.Err() != nil && result != sent {
			break
		}
		if m.settle(q, d, result, err) {
			d.letter.To = slices.DeleteFunc(slices.Clone(d.letter.To), func(to string) bool { return to == d.recipient })
			changed[d.letter.Key] = *d.letter
		}
		if result == sent || result == refused {
			break
		}
	}
	return slices.Collect(maps.Values(changed))
}

func (m *Mailer) takeDue(q *queue) (delivery, bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	d, found := q.deliveries.Min()
	if !found || d.due.After(time.Now()) {
		return delivery{}, false
	}
	return q.deliveries.DeleteMin()
}

func (m *Mailer) try(ctx context.Context, d delivery) (outcome, error) {
	if err := m.turns.Acquire(ctx, 1); err != nil {
		return deferred, err
	}
	defer m.turns.Release(1)
	settings := m.settings()
	if !settings.Enabled {
		return noProgram, errDisabled
	}
	m.mu.Lock()
	o := m.outage
	m.mu.Unlock()
	if time.Now().Before(o.until) {
		return unreachable, o.cause
	}
	return send(ctx, settings, *d.letter, d.recipient)
}

// settle reports whether a delivery is over, and queues it again if not.
func (m *Mailer) settle(q *queue, d delivery, result outcome, err error) (over bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	warn := func(text string) { m.log.Warn().Err(err).Str("job", d.letter.Job).Str("to", d.recipient).Msg(text) }
	now := time.Now()
	switch result {
	case sent:
		m.outage, m.saidNoProgram = outage{}, false
		return true
	case refused:
		warn("mail refused")
		return true
	case noProgram:
		if !m.saidNoProgram {
			m.log.Info().Err(err).Msg("no mail is sent: that needs sendmail or mail.relay")
		}
		m.saidNoProgram = true
		return true
	case deferred:
		if d.pauses == nil {
			d.pauses = &backoff.ExponentialBackOff{InitialInterval: m.firstPause, Multiplier: 4, MaxInterval: longestPause}
			warn("mail deferred; trying again for five days")
		}
		d.due = now.Add(d.pauses.NextBackOff())
	case unreachable:
		if !now.Before(m.outage.until) {
			if m.outage.pauses == nil {
				m.outage.pauses = &backoff.ExponentialBackOff{InitialInterval: m.firstPause, Multiplier: 2, MaxInterval: longestOutagePause}
			}
			m.outage.until = now.Add(m.outage.pauses.NextBackOff())
			m.outage.cause = err
			m.log.Warn().Err(err).Msg("cannot send mail; it is kept for five days")
		}
		d.due = m.outage.until
	}
	if now.Sub(d.letter.Written) > keepTrying {
		warn("mail given up after five days")
		return true
	}
	q.deliveries.ReplaceOrInsert(d)
	return false
}

// commit sends nothing more until the store has the change, which bounds what a restart repeats.
func (m *Mailer) commit(ctx context.Context, changed []Entry) {
	for len(changed) > 0 && m.record(changed) != nil {
		select {
		case <-ctx.Done():
			return
		case <-time.After(afterFailedCommit):
		}
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, e := range changed {
		if len(e.To) == 0 {
			delete(m.known, e.Key)
		}
	}
}
