package transfer

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

const (
	// syncEvery keeps each wait for the disk far shorter than a Stall.
	syncEvery = 64 << 20
	// piece is the most that is read or written at once.
	piece = 256 << 10
)

// File is where the output goes on this host.
func (o Output) File() string {
	if isFolder(string(o.Path)) {
		return filepath.Join(string(o.Path), o.Name)
	}
	return string(o.Path) + o.Suffix
}

// isOwn reports whether the file has the job's number in its name, so that no other job writes to it.
func (o Output) isOwn(path string) bool { return filepath.Base(path) == o.Name }

// hold answers a Hold and the steps that follow it. Other deliveries to the file wait meanwhile.
func hold(c *link.Conn, o Output) error {
	path := o.File()
	first := reply{Paths: [][]byte{[]byte(path)}, Found: new(Found)}
	f, err := openOutput(path, o.Mode)
	if err != nil {
		first.Failure = failure(err)
		return link.Send(c, first)
	}
	defer f.Close()
	told := time.Now()
	lock(f, func() bool {
		if time.Since(told) < Stall/4 {
			return true
		}
		told = time.Now()
		return link.Send(c, reply{Waiting: true}) == nil
	})
	defer unlock(f) // a child that is being forked shares the file
	info, err := f.Stat()
	if err != nil {
		first.Failure = failure(err)
		return link.Send(c, first)
	}
	used := inUse(f)
	var claimed *claims
	if info.Mode().IsRegular() && !o.isOwn(path) {
		claimed = openClaims(path, info, used)
		defer claimed.close()
		first.Claim = claimed.of(o.ID)
		if claimed.tornBy != "" && claimed.tornBy != o.ID {
			info = endLine(f, path, info)
		}
	}
	if used { // it is about to change, however old it is
		first.Found.Size = info.Size()
	} else {
		*first.Found = describe(path, info)
	}
	if err := link.Send(c, first); err != nil {
		return err
	}
	for {
		s, err := link.Receive[step](c, maxLine)
		if err != nil {
			return err
		}
		if s.Read == nil {
			return finish(c, f, s, o.ID, claimed)
		}
		if err := link.Send(c, reply{Data: readPiece(path, *s.Read)}); err != nil {
			return err
		}
	}
}

// readPiece is empty at the end of the file, and if the file cannot be read.
func readPiece(path string, offset int64) []byte {
	f, _, err := OpenRegular(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	data := make([]byte, piece)
	n, _ := f.ReadAt(data, offset)
	return data[:n]
}

// finish answers the last step. claimed is nil for a file that needs no claims.
func finish(c *link.Conn, f *os.File, s step, id string, claimed *claims) error {
	content := &io.LimitedReader{R: c, N: s.Append}
	var w io.Writer = f
	failed := emptyIfStill(f, s.Replace)
	if failed == nil && claimed != nil {
		w, failed = claimed.writer(f, id)
	}
	if failed == nil {
		failed = appendSynced(f, w, content, s.Append)
	}
	if _, err := io.Copy(io.Discard, content); err != nil {
		return err
	}
	if claimed == nil || claimed.of(id) == nil {
		return link.Send(c, reply{Failure: failure(failed)})
	}
	if s.Append == 0 && failed == nil { // an earlier try has written it all
		failed = syncIfAble(f)
	}
	if err := link.Send(c, reply{Failure: failure(failed), Claimed: true}); err != nil {
		return err
	}
	if _, err := link.Receive[step](c, maxLine); err != nil {
		return err
	}
	claimed.release(id)
	return link.Send(c, reply{})
}

// appendSynced returns once the bytes would survive a power cut, since the node removes its own next.
// It writes whole lines, so that what another job adds to the file, even after a crash here, splits none.
func appendSynced(f *os.File, w io.Writer, content io.Reader, size int64) error {
	buffer := make([]byte, min(size, piece))
	carried, unsynced := 0, 0
	for size > 0 {
		filled := int(min(size, piece))
		if _, err := io.ReadFull(content, buffer[carried:filled]); err != nil {
			return err
		}
		whole := bytes.LastIndexByte(buffer[:filled], '\n') + 1
		if whole == 0 || int64(filled) == size {
			whole = filled
		}
		if _, err := w.Write(buffer[:whole]); err != nil {
			return err
		}
		carried = copy(buffer, buffer[whole:filled])
		size -= int64(whole)
		unsynced += whole
		if size > 0 && unsynced < syncEvery {
			continue
		}
		unsynced = 0
		if err := syncIfAble(f); err != nil {
			return err
		}
	}
	return nil
}

// syncIfAble allows for pipes, devices and the file systems that cannot sync.
func syncIfAble(f *os.File) error {
	err := f.Sync()
	if errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EINVAL) {
		return nil
	}
	return err
}
