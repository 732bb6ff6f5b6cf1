package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

const (
	// While GPUs are missing the pause between two looks doubles from firstPause to longPause.
	firstPause = 500 * time.Millisecond
	longPause  = 10 * time.Second
	// While all is well their files are checked after each longPause, and the drivers are asked every lookEvery.
	lookEvery = 2 * time.Minute
)

var errLooking = errors.New("still looking")

// Declared is what the configuration says of a node's GPUs.
type Declared struct {
	Count   int
	Auto    bool
	Pattern string
}

func (d Declared) none() bool { return d.Count == 0 && !d.Auto }

// Monitor keeps a node's inventory up to date, and knows which runs hold which GPUs.
// On a node that declares none it does nothing.
type Monitor struct {
	Host Host
	// Believe makes do with declared GPUs that do not exist.
	Believe bool
	// Changed is called when State may have another answer.
	Changed func()
	Log     zerolog.Logger

	mu       sync.Mutex
	declared Declared
	stop     context.CancelFunc
	found    *Inventory // the last that could be made
	failure  error      // of the last look
	// looked is closed after the first look under the present declaration.
	looked chan struct{}
	// held is by run, and then by index: what that GPU was when the run got it.
	held map[string]map[int]string
}

// Configure looks anew if the declaration has changed, and goes on looking until ctx ends.
func (m *Monitor) Configure(ctx context.Context, d Declared) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if d == m.declared {
		return
	}
	if m.stop != nil {
		m.stop()
	}
	if m.found == nil || d.none() || d.Pattern != m.declared.Pattern {
		m.found = nil
		m.failure = errLooking
	}
	m.declared = d
	m.looked = nil
	if d.none() {
		return
	}
	if m.Believe && !d.Auto && (m.found == nil || len(m.found.GPUs) < d.Count) {
		m.found = Believed(d.Count)
		m.failure = nil
	}
	m.looked = make(chan struct{})
	ctx, m.stop = context.WithCancel(ctx)
	go m.watch(ctx, d, m.looked)
}

func (m *Monitor) watch(ctx context.Context, d Declared, looked chan struct{}) {
	found, complete := m.look(ctx, d)
	close(looked)
	last := time.Now()
	for pause := firstPause; ; pause = min(2*pause, longPause) {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		fileIsGone := func(g GPU) bool { return g.File != "" && !m.Host.exists(g.File) }
		if !complete || time.Since(last) > lookEvery || slices.ContainsFunc(found.GPUs, fileIsGone) {
			found, complete = m.look(ctx, d)
			last = time.Now()
		}
	}
}

// look discovers the GPUs, and reports whether there are as many as there should be, and the same as last time.
// At a boot they may appear one by one.
func (m *Monitor) look(ctx context.Context, d Declared) (found *Inventory, complete bool) {
	found, err := m.Host.Discover(ctx, d.Pattern)
	if m.Believe && !d.Auto && (err != nil || len(found.GPUs) < d.Count) {
		found, err = Believed(d.Count), nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if ctx.Err() != nil {
		return nil, false
	}
	m.failure = err
	settled := reflect.DeepEqual(found, m.found)
	if err == nil && !settled {
		m.found = found
		m.Log.Info().Int("gpus", len(found.GPUs)).Msg("looked for GPUs")
	}
	m.Changed()
	return found, err == nil && settled && len(found.GPUs) >= max(1, d.Count)
}

// Await returns once the GPUs have been looked for, or ctx ends.
func (m *Monitor) Await(ctx context.Context) {
	m.mu.Lock()
	looked := m.looked
	m.mu.Unlock()
	if looked != nil {
		select {
		case <-looked:
		case <-ctx.Done():
		}
	}
}

// State is the inventory, which is replaced only when it changes and may be nil, and why the node is unfit, or "".
func (m *Monitor) State() (found *Inventory, fault string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.found, m.fault()
}

func (m *Monitor) fault() string {
	switch {
	case m.declared.none():
		return ""
	case m.failure != nil:
		return "GPUs: " + m.failure.Error()
	case len(m.found.GPUs) < m.declared.Count:
		hint := m.found.Absence
		if hint == "" && m.declared.Pattern != "" && m.declared.Pattern != DefaultPattern {
			hint = "mom.gpuDevice is " + m.declared.Pattern
		}
		return fmt.Sprintf("GPUs: %d declared, but %d found (%s)", m.declared.Count, len(m.found.GPUs), cmp.Or(hint, "asked NVIDIA's and AMD's drivers"))
	}
	// The server would give a running job's GPU to another, under its new index.
	for _, gpus := range m.held {
		for index, id := range gpus {
			if id != "" && !m.found.has(index, id) {
				return "GPUs: they have changed under running jobs, and are handed out again when those have ended"
			}
		}
	}
	return ""
}

// has reports whether the GPU at an index has that ID, or is the whole GPU with that file.
func (inv *Inventory) has(index int, id string) bool {
	if index >= len(inv.GPUs) {
		return false
	}
	g := inv.GPUs[index]
	return g.ID() == id || g.File == id && g.Profile == ""
}

// Hold notes that a run takes some GPUs, or none, and returns the inventory that their indices refer to.
// That is nil on a node that declares none. The error is why the node is unfit.
func (m *Monitor) Hold(ctx context.Context, run string, indices idset.Set) (*Inventory, error) {
	m.Await(ctx)
	m.mu.Lock()
	defer m.mu.Unlock()
	if fault := m.fault(); fault != "" {
		return nil, errors.New(fault)
	}
	if m.found == nil || indices.IsZero() {
		return m.found, nil
	}
	ids := m.found.IDs(indices)
	if len(ids) < indices.Len() {
		return nil, fmt.Errorf("GPUs: the job was given %s, but only %d are found", indices, len(m.found.GPUs))
	}
	m.note(run, ids)
	return m.found, nil
}

// IDs is that of each of some GPUs, by index.
func (inv *Inventory) IDs(indices idset.Set) map[int]string {
	ids := map[int]string{}
	for index := range indices.All() {
		if index < len(inv.GPUs) {
			ids[index] = inv.GPUs[index].ID()
		}
	}
	return ids
}

// FileIDs stands in for IDs for a run of the first release, to which an index was the number of a device file.
func (h Host) FileIDs(pattern string, indices idset.Set) map[int]string {
	ids := map[int]string{}
	for index := range indices.All() {
		if file := fileOf(cmp.Or(pattern, DefaultPattern), index); h.exists(file) {
			ids[index] = file
		}
	}
	return ids
}

// Adopt notes the GPUs of a run that an earlier mom started.
func (m *Monitor) Adopt(run string, ids map[int]string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.note(run, ids)
}

func (m *Monitor) note(run string, ids map[int]string) {
	if m.held == nil {
		m.held = map[string]map[int]string{}
	}
	m.held[run] = ids
}

// Release notes that a run's processes are gone.
func (m *Monitor) Release(run string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.held, run)
}

// Held is the GPUs of each run that has any.
func (m *Monitor) Held() map[string][]GPU {
	m.mu.Lock()
	defer m.mu.Unlock()
	held := map[string][]GPU{}
	for run, ids := range m.held {
		for index, id := range ids {
			if m.found != nil && m.found.has(index, id) {
				held[run] = append(held[run], m.found.GPUs[index])
			}
		}
	}
	return held
}
