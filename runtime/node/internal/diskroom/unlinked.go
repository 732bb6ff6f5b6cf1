package diskroom

import (
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// measureUnlinked is for the files without a name that the job's processes have open, as tmpfile(3) makes them.
func (s *Scratch) measureUnlinked(pids []int) (size int64, written time.Time) {
	var spool unix.Stat_t
	if unix.Stat(s.spool, &spool) != nil {
		return 0, written
	}
	seen := map[uint64]bool{}
	for _, pid := range pids {
		folder := filepath.Join("/proc", strconv.Itoa(pid), "fd")
		entries, _ := os.ReadDir(folder) // it may have ended
		for _, entry := range entries {
			var f unix.Statx_t
			// The file may be on a server that does not answer.
			err := unix.Statx(unix.AT_FDCWD, filepath.Join(folder, entry.Name()), unix.AT_STATX_DONT_SYNC, unix.STATX_BASIC_STATS|unix.STATX_BTIME, &f)
			unlinked := err == nil && f.Mode&unix.S_IFMT == unix.S_IFREG && f.Nlink == 0
			if !unlinked || unix.Mkdev(f.Dev_major, f.Dev_minor) != spool.Dev || seen[f.Ino] || s.bornEarlier(&f) {
				continue
			}
			seen[f.Ino] = true
			size += int64(f.Blocks) * 512
			written = later(written, timeOf(f.Mtime))
		}
	}
	return size, written
}

func timeOf(t unix.StatxTimestamp) time.Time { return time.Unix(t.Sec, int64(t.Nsec)) }

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
