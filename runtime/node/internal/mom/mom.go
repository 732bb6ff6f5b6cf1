// Package mom is the agent on each host. It keeps a session with the server, starts a
// supervisor for each attempt, delivers output and relays the commands of the host's users.
// It may die at any moment: all that matters is in the run folders.
package mom

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
	"github.com/kballard/go-shellquote"
	"github.com/rs/zerolog"
	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/slack"
	"github.com/torsion-hpc/torsion/runtime/internal/socket"
	"github.com/torsion-hpc/torsion/runtime/node/internal/delivery"
	"github.com/torsion-hpc/torsion/runtime/node/internal/devices"
	"github.com/torsion-hpc/torsion/runtime/node/internal/diskroom"
	"github.com/torsion-hpc/torsion/runtime/node/internal/health"
	"github.com/torsion-hpc/torsion/runtime/node/internal/pastjobs"
	"github.com/torsion-hpc/torsion/runtime/node/internal/pool"
	"github.com/torsion-hpc/torsion/runtime/node/internal/reboot"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/sharedmem"
	"github.com/torsion-hpc/torsion/runtime/node/internal/topology"
	"github.com/torsion-hpc/torsion/runtime/node/internal/uplink"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// What is in the state folder, beside the credentials.
const (
	runsDir   = "runs"
	keptDir   = "kept" // run folders whose output was not delivered
	checksDir = "checks"
	rebootDir = "reboot"
	tmpDir    = "tmp" // with TmpDirInState, and for links to TMPDIRs
	bashEnv   = "path.sh"
)

// timerSlack is inherited by the supervisors.
const timerSlack = 3 * time.Millisecond

// Options is how a mom is started.
type Options struct {
	Name    string // as declared, whatever the host calls itself
	Servers []string
	State   string
	// Socket is where users' commands are relayed from, if anywhere.
	Socket string
	// JobsUnit is the systemd unit below which jobs run, if any.
	JobsUnit string
	// Bin is the folder of the commands.
	Bin string
	// ShareCores leaves jobs unpinned, for a host that has other moms or other work.
	ShareCores bool
	// BelieveGPUs hands out declared GPUs even if they do not exist.
	BelieveGPUs bool
	// TmpDirInState puts the jobs' TMPDIRs in the state folder, whatever the configuration says.
	TmpDirInState bool
	// PretendReboots ends the mom in place of a reboot, for whoever started it to start another.
	PretendReboots bool
	Jobs           runfolder.JobOptions
	Log            zerolog.Logger
}

type mom struct {
	Options
	spool    string
	users    account.Directory
	dialer   *uplink.Dialer
	pool     *pool.Pool
	health   health.Monitor
	disks    *diskroom.Watch
	gpus     devices.Monitor
	gpuUse   devices.Meter
	files    delivery.Service
	pastJobs *pastjobs.Record
	rebooter reboot.Agent
	// rebootOutcome has yet to be reported.
	rebootOutcome atomic.Pointer[link.RebootOutcome]
	// wake tells the session that there is something to report.
	wake chan struct{}
	// memPromised wakes announcePromises.
	memPromised chan struct{}
	sharedMem   sharedmem.Meter

	mu     sync.Mutex
	host   containment
	config *link.Config // nil until the first session
	store  string       // of the last session
	lease  link.Lease   // as of the last answered beat
	runs   map[runfolder.Folder]*run
	// limited is the runs that have a memory limit.
	limited map[*run]bool
	dirty   map[*run]bool // those with progress to report
	// unknownOwners are answers that have yet to be reported.
	unknownOwners []link.Owner

	topology *topology.Topology // nil until a job is pinned
}

func newMom(o Options) *mom {
	m := &mom{
		Options: o,
		dialer:  uplink.New(o.Servers, o.State),
		wake:    make(chan struct{}, 1),
		runs:    map[runfolder.Folder]*run{},
		dirty:   map[*run]bool{},
		limited: map[*run]bool{},
	}
	m.memPromised = make(chan struct{}, 1)
	m.pool = pool.New(m.placeSupervisor)
	m.health = health.Monitor{Node: o.Name, Dir: m.path(checksDir), SkipMissing: o.Jobs.SkipMissingHooks, Changed: m.wakeReporter, Log: o.Log}
	m.disks = diskroom.NewWatch(m.wakeReporter)
	m.gpus = devices.Monitor{Believe: o.BelieveGPUs, Changed: m.wakeReporter, Log: o.Log}
	m.gpuUse = devices.Meter{Monitor: &m.gpus, Dir: m.path(gpuUseDir)}
	m.files = delivery.Service{
		Node:          o.Name,
		Usecp:         func() []spec.Usecp { return m.settings().Usecp },
		Connect:       m.connectForFiles,
		ServerUpSince: m.inReachSince,
		Log:           o.Log,
	}
	return m
}

// Run is the mom, until the context ends. Jobs carry on without it.
func Run(ctx context.Context, o Options) (err error) {
	if o.State, err = filepath.Abs(o.State); err != nil {
		return err
	}
	slack.Allow(timerSlack)
	m := newMom(o)
	lock, err := m.openState()
	if err != nil {
		return err
	}
	defer lock.Close()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	m.rebooter.Machine = m.machine(stop)
	m.rebooter.Dir = m.path(rebootDir)
	if m.pastJobs, err = pastjobs.Open(o.State); err != nil {
		return err
	}
	if m.host, err = m.contain(); err != nil {
		return err
	}
	if err := m.recover(); err != nil {
		return err
	}
	if o.Socket != "" {
		l, err := socket.Listen(o.Socket)
		if err != nil {
			return err
		}
		defer l.Close()
		go m.relay(ctx, l)
	}
	go m.housekeeping(ctx)
	go m.announcePromises(ctx)
	defer m.health.Stop()
	defer m.pool.Close()
	_, _ = daemon.SdNotify(false, daemon.SdNotifyReady) // there may be no systemd
	m.keepSession(ctx)
	return nil
}

// openState makes the state folder this mom's alone.
func (m *mom) openState() (lock *os.File, err error) {
	unix.Umask(0o022)
	for dir, mode := range map[string]fs.FileMode{runsDir: 0o711, keptDir: 0o700, checksDir: 0o700, tmpDir: 0o755} {
		err = errors.Join(err, os.MkdirAll(m.State, 0o755), os.MkdirAll(m.path(dir), mode))
	}
	if err != nil {
		return nil, err
	}
	// A mom that has just been killed takes a moment to let go.
	for began := time.Now(); ; time.Sleep(20 * time.Millisecond) {
		if lock, err = runfolder.Lock(m.State, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			break
		} else if time.Since(began) > 3*time.Second {
			return nil, fmt.Errorf("another mom is using %s: %w", m.State, err)
		}
	}
	name, err := os.ReadFile(m.path("spool"))
	if errors.Is(err, fs.ErrNotExist) {
		name = []byte(rand.Text())
		err = durable.WriteFile(m.path("spool"), name, 0o600)
	}
	m.spool = string(name)
	if err == nil && m.Jobs.AddBinToPath {
		line := fmt.Sprintf(`case ":$PATH:" in *:%s:*) ;; *) PATH=%[1]s:$PATH ;; esac`+"\n", shellquote.Join(m.Bin))
		err = os.WriteFile(m.path(bashEnv), []byte(line), 0o644)
	}
	return lock, err
}

func (m *mom) path(name string) string { return filepath.Join(m.State, name) }

func (m *mom) wakeReporter() {
	select {
	case m.wake <- struct{}{}:
	default:
	}
}

// housekeeping feeds systemd's watchdog, unless the mom is stuck, and removes what has expired.
func (m *mom) housekeeping(ctx context.Context) {
	every, _ := daemon.SdWatchdogEnabled(false)
	if every == 0 {
		every = time.Hour
	}
	feed, expire := time.Tick(every/3), time.Tick(10*time.Minute)
	for {
		select {
		case <-ctx.Done():
			return
		case <-feed:
			m.settings()
			_, _ = daemon.SdNotify(false, daemon.SdNotifyWatchdog) // systemd acts on a failure
		case <-expire:
			go m.expire(time.Now())
		}
	}
}

// settings is the configuration in force, or nil.
func (m *mom) settings() *link.Config {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.config
}
