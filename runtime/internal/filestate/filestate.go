// Package filestate describes output files in the same way for qsub and for a mom. File times cannot say whether
// text arrived just before a submission or just after it, but a file that is as qsub saw it has only earlier text.
package filestate

import (
	"cmp"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	// digested is how much of a file's end goes into its digest.
	digested = 64 << 10
	// recent is the age beyond which a file's times are proof enough. It allows for a file server's clock.
	recent = time.Minute
)

// Of is the state of a regular file. The digest is of its name and of what can be read of its end.
func Of(path string, info fs.FileInfo) job.FileState {
	sum := fnv.New64a()
	sum.Write([]byte(filepath.Base(path)))
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK|unix.O_NOCTTY, 0)
	if err == nil {
		defer f.Close()
		size := min(info.Size(), digested)
		_, _ = io.Copy(sum, io.NewSectionReader(f, info.Size()-size, size)) // a digest that differs only keeps the text
	}
	return job.FileState{Size: info.Size(), Changed: Changed(info), Digest: sum.Sum64()}
}

// Recent is the states of those files that have text and have changed lately, the newest first.
func Recent(paths []string) []job.FileState {
	type file struct {
		path string
		info fs.FileInfo
	}
	var files []file
	for _, path := range paths {
		info, err := Stat(path)
		if err == nil && info.Mode().IsRegular() && info.Size() > 0 && time.Since(time.Unix(0, Changed(info))) < recent {
			files = append(files, file{path, info})
		}
	}
	slices.SortFunc(files, func(a, b file) int { return cmp.Compare(Changed(b.info), Changed(a.info)) })
	var states []job.FileState
	for _, f := range files[:min(len(files), job.MaxFileStates)] {
		states = append(states, Of(f.path, f.info))
	}
	return states
}
