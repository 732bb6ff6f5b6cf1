// Package diskroom deals with a node's disk that is full: it keeps the node down
// until there is room again, and finds the job whose temporary files have filled it.
package diskroom

import "golang.org/x/sys/unix"

// room is what a file system has left for ordinary users. The zero value is not full.
type room struct {
	free, size int64
	noInodes   bool
}

// roomAt is zero for a path that cannot be asked.
func roomAt(path string) room {
	var fs unix.Statfs_t
	if unix.Statfs(path, &fs) != nil {
		return room{}
	}
	const inodesOfAStart = 16
	return room{
		free:     int64(fs.Bavail) * fs.Frsize,
		size:     int64(fs.Blocks) * fs.Frsize,
		noInodes: fs.Files > 0 && fs.Ffree < inodesOfAStart,
	}
}

// negligible is an amount that counts as nothing on this file system.
func (r room) negligible() int64 { return min(r.size/256, 64<<20) }

// lacking is how much more must be free before other jobs' output has ample room.
func (r room) lacking() int64 { return 16*r.negligible() - r.free }

func (r room) outOfSpace() bool { return r.free < r.negligible() }

func (r room) full() bool { return r.outOfSpace() || r.noInodes }
