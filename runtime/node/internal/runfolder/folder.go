// Package runfolder is the contract between a mom and the supervisors, which may be
// older than it: one folder for each attempt on the node.
//
// The folder's existence is the claim that the attempt may have started. Its supervisor
// holds a lock on it, and writes the end record before letting go. A folder with
// neither lock nor record is a lost attempt.
package runfolder

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/internal/durable"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Version is the layout of the folder and its messages. New optional fields need no new version.
const Version = 1

// The files of a folder.
const (
	// recordFile has the Order on its first line, then link.Progress lines, of which the last whole one is the end.
	recordFile = "record.jsonl"
	socketFile = "control"
	tasksDir   = "tasks"
	Script     = "script"
	NodeFile   = "nodes"
	GPUFile    = "gpus"
	Stdout     = "stdout"
	Stderr     = "stderr"
)

// PipeName is that of the pipe which carries a stream of the script or of a hook.
func PipeName(source, stream string) string { return "pipe-" + source + "." + stream }

// Folder is the path of a run folder.
type Folder string

// StoreTag stands for a store in names.
func StoreTag(store string) string {
	sum := sha256.Sum256([]byte(store))
	return fmt.Sprintf("%x", sum[:4])
}

// In is an attempt's folder. The name says which attempt, since it is all that is sure to
// survive a power cut. It has no brackets, since scripts use the node file's path unquoted.
func In(parent, storeTag string, key link.Key) Folder {
	return Folder(filepath.Join(parent, fmt.Sprintf("%s.%d.%s", Plain(key.Job), key.Attempt, storeTag)))
}

// Plain is an id as file names have it: 7, or 7-2 for an element.
func Plain(id job.ID) string {
	if index, ok := id.Index(); ok {
		return fmt.Sprintf("%d-%d", id.Number(), index)
	}
	return id.String()
}

// Name is the last part of the path.
func (f Folder) Name() string { return filepath.Base(string(f)) }

// Attempt reads the name; ok is false if it is not a run folder's.
func (f Folder) Attempt() (storeTag string, key link.Key, ok bool) {
	parts := strings.Split(f.Name(), ".")
	if len(parts) != 3 {
		return "", key, false
	}
	if number, index, element := strings.Cut(parts[0], "-"); element {
		parts[0] = number + "[" + index + "]"
	}
	id, _, idErr := job.ParseID(parts[0])
	attempt, err := strconv.Atoi(parts[1])
	return parts[2], link.Key{Job: id, Attempt: attempt}, idErr == nil && err == nil
}

// File is the path of a file in the folder.
func (f Folder) File(name string) string { return filepath.Join(string(f), name) }

// Lock takes a lock on a folder, which lasts until the file is closed.
func Lock(path string, how int) (*os.File, error) {
	dir, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	for err = unix.EINTR; errors.Is(err, unix.EINTR); {
		err = unix.Flock(int(dir.Fd()), how)
	}
	if err != nil {
		dir.Close()
		return nil, err
	}
	return dir, nil
}

// Live reports whether the folder's supervisor is alive. In doubt, it is.
func (f Folder) Live() bool {
	lock, err := Lock(string(f), unix.LOCK_SH|unix.LOCK_NB)
	if err != nil {
		return !errors.Is(err, fs.ErrNotExist)
	}
	_ = unix.Flock(int(lock.Fd()), unix.LOCK_UN) // a child that is being forked shares the file
	lock.Close()
	return false
}

// Order reads what the supervisor was told.
func (f Folder) Order() (*Order, error) {
	text, err := os.ReadFile(f.File(recordFile))
	if err != nil {
		return nil, err
	}
	line, _, _ := bytes.Cut(text, []byte("\n"))
	o, err := parseOrder(line)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", f.File(recordFile), err)
	}
	if o.Folder.Name() != f.Name() { // a power cut can bring back a spare's content
		return nil, fmt.Errorf("%s is another attempt's", f.File(recordFile))
	}
	o.Folder = f
	return o, nil
}

// Record adds to the end record. Sync makes it survive a power cut.
func (f Folder) Record(p link.Progress) error {
	line, err := json.Marshal(p)
	if err != nil {
		return err
	}
	file, err := os.OpenFile(f.File(recordFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(append([]byte{'\n'}, line...)) // the line before may be torn
	return errors.Join(err, file.Close())
}

// Sync puts the end record on disk, with what is needed to deliver the output.
func (f Folder) Sync() {
	_, err := os.Stat(string(f))
	if errors.Is(err, fs.ErrNotExist) { // as for most short jobs
		return
	}
	for _, name := range []string{Stdout, Stderr, outcomeFile, recordFile, "."} {
		_ = durable.SyncDir(f.File(name)) // each may be absent, or removed meanwhile
	}
}

// End reads the end record; ok is false if there is none.
func (f Folder) End() (end link.Progress, ok bool) {
	text, _ := os.ReadFile(f.File(recordFile))
	_, key, _ := f.Attempt()
	_, ends, _ := bytes.Cut(text, []byte("\n"))
	for line := range bytes.Lines(ends) {
		var p link.Progress
		if json.Unmarshal(line, &p) == nil && p.Result != nil && p.Key == key {
			end, ok = p, true
		}
	}
	return end, ok
}

// socketIn is a short name for the socket, whose real one may be longer than an address can be.
func socketIn(dir *os.File) string { return fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), socketFile) }

// Dial connects to the supervisor and makes a first request.
func (f Folder) Dial(first Request) (*link.Conn, error) {
	dir, err := os.Open(string(f))
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	conn, err := net.Dial("unix", socketIn(dir))
	if err != nil {
		return nil, err
	}
	c := link.NewConn(conn)
	first.Folder = f.Name()
	if err := link.Send(c, first); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}
