//go:build soak

package soak

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// disk is the folder of a tmpfs.
type disk string

const roomy = "size=50%"

func (d disk) mount() error {
	err := os.MkdirAll(string(d), 0o755)
	if err != nil {
		return err
	}
	return unix.Mount("soak", string(d), "tmpfs", 0, "mode=755,"+roomy)
}

func (d disk) remount(options string) error {
	return unix.Mount("", string(d), "", unix.MS_REMOUNT, options)
}

// shrink leaves 64 MiB free. On a smaller disk a job's ordinary output would count as a flood.
func (d disk) shrink() error {
	var fs unix.Statfs_t
	err := unix.Statfs(string(d), &fs)
	if err != nil {
		return err
	}
	err = d.remount(fmt.Sprint("nr_blocks=", fs.Blocks-fs.Bfree+uint64(64<<20/fs.Bsize)))
	if errors.Is(err, unix.EINVAL) { // more than that was written meanwhile
		return d.shrink()
	}
	return err
}

// keepFull also takes whatever room is freed.
func (d disk) keepFull(span time.Duration) error {
	ballast, err := os.Create(filepath.Join(string(d), "ballast"))
	if err != nil {
		return err
	}
	err = d.shrink()
	block := make([]byte, 64<<10)
	for end := time.Now().Add(span); err == nil && time.Now().Before(end); {
		_, err = ballast.Write(block)
		if errors.Is(err, unix.ENOSPC) {
			err = nil
			time.Sleep(5 * time.Millisecond)
		}
	}
	return errors.Join(err, ballast.Close(), os.Remove(ballast.Name()), d.remount(roomy))
}
