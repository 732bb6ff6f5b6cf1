package transfer

import (
	"errors"
	"math/rand/v2"
	"os"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sys/unix"
)

// Jobs that share a file agree through locks on bytes far beyond its end. Unlike a lock in
// the mom, they hold between the hosts that mount the file system, and end with their holder.
const (
	// writerByte is locked by whoever is changing the file.
	writerByte = 1 << 62
	// Each job that writes in place locks one of the bytes from firstUserByte on. They
	// cannot share a read lock, because their files are open only for writing.
	firstUserByte = writerByte + 1
	userBytes     = 1 << 60

	// lockPatience is how long a lock is respected while its file does not grow.
	lockPatience = 30 * time.Second
	longestPause = 100 * time.Millisecond
)

func fcntlLock(f *os.File, command int, l *unix.Flock_t) (err error) {
	raw, err := f.SyscallConn() // Fd would make a pipe block
	if err != nil {
		return err
	}
	controlErr := raw.Control(func(fd uintptr) { err = unix.FcntlFlock(fd, command, l) })
	return errors.Join(controlErr, err)
}

// lock waits for its turn to change the file, for as long as waiting, if given, returns true.
// It goes ahead without the lock if the file system has none or the holder is stuck, so that
// output is never refused for want of one.
func lock(f *os.File, waiting func() bool) {
	size, grew := int64(0), time.Now()
	pauses := backoff.ExponentialBackOff{InitialInterval: time.Millisecond, Multiplier: 2, MaxInterval: longestPause}
	for time.Since(grew) < lockPatience {
		err := fcntlLock(f, unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: writerByte, Len: 1})
		taken := errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EACCES)
		if !taken || waiting != nil && !waiting() {
			return
		}
		if info, err := f.Stat(); err == nil && info.Size() != size {
			size, grew = info.Size(), time.Now()
		}
		time.Sleep(pauses.NextBackOff())
	}
}

func unlock(f *os.File) {
	_ = fcntlLock(f, unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_UNLCK, Start: writerByte, Len: 1}) // there may be no locks
}

// markInUse lasts until the file is closed.
func markInUse(f *os.File) {
	_ = fcntlLock(f, unix.F_OFD_SETLK, &unix.Flock_t{Type: unix.F_WRLCK, Start: firstUserByte + rand.Int64N(userBytes), Len: 1}) // likewise
}

// inUse reports whether another job is writing to the file as it runs.
func inUse(f *os.File) bool {
	l := unix.Flock_t{Type: unix.F_RDLCK, Start: firstUserByte, Len: userBytes}
	return fcntlLock(f, unix.F_OFD_GETLK, &l) == nil && l.Type != unix.F_UNLCK
}
