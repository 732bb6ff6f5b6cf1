package mom

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// run is the mom's view of one part. One goroutine sees it through, from the
// server's Start, or from finding its folder, to the server's Forget.
type run struct {
	key      link.Key
	storeTag string
	folder   runfolder.Folder
	order    *runfolder.Order // nil if the attempt never got so far, or a power cut took it

	// stopping ends with a Stop, and unwanted with a Forget.
	stopping, unwanted context.Context
	stop, drop         context.CancelFunc
	// requests are for the supervisor. The last amendment is also kept, for a new connection to it.
	requests chan runfolder.Request
	deliver  chan link.Deliver
	// begun is closed once the attempt has been claimed, or never will be.
	begun chan struct{}

	// renewed wakes a start that waits for its lease.
	renewed chan struct{}

	added  time.Time
	series *runSeries // nil until the first reading

	// These are under the mom's lock.
	lease     link.Lease
	progress  link.Progress
	amendment *link.Amend
	pinning   *pinning // nil if it may use any CPU
	forgotten bool
	kept      *job.Job // for the record of past jobs, from the Forget
	script    []byte   // until the folder is sure to have it

	encodedSeries []byte
	seriesDue     bool
}

// offer sends unless the channel is full.
func offer[T any](c chan T, value T) {
	select {
	case c <- value:
	default:
	}
}

func (r *run) tell(request runfolder.Request) { offer(r.requests, request) }

// add needs the mom's lock.
func (m *mom) add(folder runfolder.Folder) *run {
	r := &run{folder: folder, requests: make(chan runfolder.Request, 64), deliver: make(chan link.Deliver, 1), begun: make(chan struct{})}
	r.added = time.Now()
	r.storeTag, r.key, _ = folder.Attempt()
	r.progress = link.Progress{Key: r.key}
	r.unwanted, r.drop = context.WithCancel(context.Background())
	r.stopping, r.stop = context.WithCancel(r.unwanted)
	m.runs[folder] = r
	return r
}

// folder needs the mom's lock.
func (m *mom) folder(parent string, key link.Key) runfolder.Folder {
	return runfolder.In(m.path(parent), runfolder.StoreTag(m.store), key)
}

// with calls f under the mom's lock, if the attempt is known.
func (m *mom) with(key link.Key, f func(*run)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.runs[m.folder(runsDir, key)]; r != nil {
		f(r)
	}
}

// runningDelay is how long the report that a batch script runs is held back, so that a short job needs only one report.
const runningDelay = 100 * time.Millisecond

// update records progress, for the session to report.
func (m *mom) update(r *run, p link.Progress) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.trackGPUs(r, &p)
	was := r.progress.Stage
	r.progress = p
	if p.Stage <= job.Claimed {
		return
	}
	m.dirty[r] = true
	r.script = nil
	if was < job.Running && p.Stage == job.Running && r.order != nil && r.order.Share().Mem > 0 {
		offer(m.memPromised, struct{}{})
	}
	if was < job.Running && p.Stage == job.Running && r.order != nil && r.order.Rank == 0 && !r.order.Job.Interactive {
		time.AfterFunc(runningDelay, m.wakeReporter)
	} else {
		m.wakeReporter()
	}
}

// recover takes up the attempts that an earlier mom left.
func (m *mom) recover() error {
	folders, err := runfolder.List(m.path(runsDir))
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, folder := range folders {
		r := m.add(folder)
		r.order, _ = folder.Order()
		r.recoverPinning()
		m.noteLimit(r)
		r.recoverSeries()
		close(r.begun)
		if end, ok := folder.End(); ok {
			r.progress = end
		}
		m.adoptGPUs(r)
		go func() { m.conclude(r, m.follow(r, nil)) }()
	}
	return err
}

// conclude reports the end, delivers when the server says so, and removes the run when it has committed.
func (m *mom) conclude(r *run, p link.Progress) {
	if m.failedOnFullDisk(r, p.Result) {
		p.Result.Unhealthy = true
	}
	m.update(r, p)
	for waiting := true; waiting; {
		select {
		case <-r.unwanted.Done():
			waiting = false
		case d := <-r.deliver:
			if p.Stage == job.Exited {
				p = m.files.Deliver(r.unwanted, r.order, p, d)
			}
			m.update(r, p)
		}
	}
	if r.folder.Live() { // it could not record the end, and waits to hear that it need not
		if c, err := r.folder.Dial(runfolder.Request{Kill: true}); err == nil {
			c.Close()
		}
	}
	m.recordPastJob(r.storeTag, r.kept) // first, so that a crash leaves the job in one place or the other
	m.gpuUse.Forget(r.folder.Name())
	m.dispose(r, p)
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.runs, r.folder)
	delete(m.limited, r)
}

// failedOnFullDisk also has the node go down until there is room. Were such failures counted
// instead, a job that fills a disk for a moment would leave the node offline until an operator came.
func (m *mom) failedOnFullDisk(r *run, result *job.Result) bool {
	if result == nil || result.Cause != job.NodeFault || result.Unhealthy || r.order == nil {
		return false
	}
	return m.disks.Look(m.path(runsDir), filepath.Dir(r.order.TmpDir))
}

// dispose removes the folder or makes it a spare, unless it has output that did not arrive.
func (m *mom) dispose(r *run, p link.Progress) {
	var err error
	if r.order != nil { // also after a delivery, in case its mom died before this step
		m.files.Unstage(r.order)
	}
	removeTmpLink(r.order)
	undelivered := p.Undelivered != "" || p.Stage == job.Exited && p.HasFiles
	if !undelivered {
		m.files.RemoveTmpDir(r.order)
	}
	if undelivered {
		kept := filepath.Join(m.path(keptDir), r.folder.Name())
		if err = os.Rename(string(r.folder), kept); err == nil {
			err = os.Chtimes(kept, time.Now(), time.Now())
		}
	} else if p.Result != nil && p.Result.Cause == job.ScriptEnded && p.Usage.Wall < runfolder.Short && r.order != nil && !r.folder.Live() {
		m.pool.RecycleFolder(r.folder, r.order.Job)
	} else {
		err = os.RemoveAll(string(r.folder))
	}
	if err != nil {
		m.Log.Error().Err(err).Stringer("job", r.key.Job).Msg("cannot clear away the run folder")
	}
}

// expire removes the kept output and the past jobs that are too old.
func (m *mom) expire(now time.Time) {
	config := m.settings()
	if config == nil {
		return
	}
	if err := m.pastJobs.Prune(now.Add(-config.KeepOutput)); err != nil {
		m.Log.Error().Err(err).Msg("cannot prune the record of past jobs")
	}
	entries, _ := os.ReadDir(m.path(keptDir))
	for _, e := range entries {
		if info, err := e.Info(); err == nil && now.Sub(info.ModTime()) > config.KeepOutput {
			folder := runfolder.Folder(filepath.Join(m.path(keptDir), e.Name()))
			order, _ := folder.Order() // a power cut may have taken it
			m.files.RemoveTmpDir(order)
			err := os.RemoveAll(string(folder))
			m.Log.Info().Err(err).Str("run", e.Name()).Msg("removing undelivered output that has expired")
		}
	}
}
