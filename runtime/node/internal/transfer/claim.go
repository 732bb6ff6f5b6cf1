package transfer

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"hash/fnv"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/filestate"
)

// Two jobs may print the same lines, so what a file has at an offset does not show who wrote it. A delivery therefore
// claims the bytes that it writes, in a list beside the file, until its node has noted that it is complete.
// The list is read and changed under the file's lock. To lose it only makes text be repeated.

const (
	claimsPrefix = ".torsion-delivery-"
	// maxClaims bounds those of deliveries that were cut short and never tried again.
	maxClaims     = 1000
	maxClaimsSize = 1 << 20
)

// claim says that a delivery has written the bytes of the file from From up to To.
type claim struct {
	By   string `json:"by"`
	From int64  `json:"from"`
	To   int64  `json:"to"`
	// Writing is how many more it was about to write.
	Writing int64 `json:"writing,omitempty"`
}

// claims is the list of a held file.
type claims struct {
	path string
	mode fs.FileMode
	// file is nil until there is a list.
	file *os.File
	list []claim
	size int
	// tornBy is the delivery, if any, whose write a crash has cut short at the end of the file.
	tornBy string
}

func claimsPath(output string) string {
	dir, name := filepath.Split(followLinks(output))
	sum := fnv.New64a()
	sum.Write([]byte(name))
	return fmt.Sprintf("%s%s%x", dir, claimsPrefix, sum.Sum64())
}

// openClaims reads the list of a file that has just been locked, and settles what a crash has left open in it.
func openClaims(path string, output fs.FileInfo, outputInUse bool) *claims {
	c := &claims{path: claimsPath(path), mode: output.Mode().Perm()}
	f, err := openAtOnce(c.path, os.O_RDWR|syscall.O_NOFOLLOW, 0)
	if err != nil {
		return c
	}
	info, err := f.Stat()
	// Whoever may write in the folder can have put anything there, such as a link to another of the user's files.
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxClaimsSize || info.Sys().(*syscall.Stat_t).Nlink != 1 {
		f.Close()
		return c
	}
	c.file = f
	c.size = int(info.Size())
	if json.NewDecoder(io.LimitReader(f, maxClaimsSize)).Decode(&c.list) != nil { // it is torn
		c.list = nil
	}
	// A write follows its claim at once, so a later change to the file is somebody else's.
	untouched := !outputInUse && time.Duration(filestate.Changed(output)-filestate.Changed(info)) <= fineTick
	for i, open := range c.list {
		if !untouched {
			break
		}
		c.list[i].To += open.Writing
		if open.To < output.Size() && output.Size() < c.list[i].To {
			c.tornBy = open.By
		}
	}
	c.cut(output.Size())
	return c
}

// endLine keeps the half line of a torn write apart from another job's first. It returns the file's new state.
func endLine(f *os.File, path string, info fs.FileInfo) fs.FileInfo {
	if bytes.HasPrefix(readPiece(path, info.Size()-1), []byte("\n")) {
		return info
	}
	_, _ = f.WriteString("\n") // the delivery's own write reports a failure
	if now, err := f.Stat(); err == nil {
		return now
	}
	return info
}

// cut ends every claim within a file of that size, durably, before anything else is written there.
func (c *claims) cut(size int64) {
	before := slices.Clone(c.list)
	for i := range c.list {
		c.list[i].To = min(c.list[i].To, size)
		c.list[i].Writing = 0
	}
	if !slices.Equal(before, c.list) && (c.save() != nil || c.file.Sync() != nil) {
		c.remove()
	}
}

// of is nil if the delivery has no claim.
func (c *claims) of(delivery string) *claim {
	i := slices.IndexFunc(c.list, func(other claim) bool { return other.By == delivery })
	if i < 0 {
		return nil
	}
	return &c.list[i]
}

func (c *claims) drop(delivery string) {
	c.list = slices.DeleteFunc(c.list, func(other claim) bool { return other.By == delivery })
}

// set replaces a delivery's claim.
func (c *claims) set(own claim) {
	c.drop(own.By)
	c.list = append(c.list[max(0, len(c.list)-maxClaims):], own)
	if c.save() != nil {
		c.remove()
	}
}

// release drops a delivery's claim, and the list with the last.
func (c *claims) release(delivery string) {
	c.drop(delivery)
	if len(c.list) == 0 || c.save() != nil {
		c.remove()
	}
}

func (c *claims) save() error {
	if c.file == nil {
		f, err := openAtOnce(c.path, os.O_RDWR|os.O_CREATE|os.O_EXCL, c.mode)
		if err != nil {
			return err
		}
		_ = f.Chmod(c.mode | 0o600) // for all who may write the output. Some file systems have no modes
		c.file = f
		c.size = 0
	}
	text, err := json.Marshal(c.list)
	if err != nil {
		return err
	}
	for len(text) < c.size { // so that one write replaces it all
		text = append(text, ' ')
	}
	c.size = len(text)
	_, err = c.file.WriteAt(text, 0)
	return err
}

// remove makes sure that no claim outlives what it says.
func (c *claims) remove() {
	c.list = nil
	if c.file == nil {
		return
	}
	if errors.Is(os.Remove(c.path), fs.ErrPermission) { // it is another user's, in a sticky folder
		_ = c.file.Truncate(0)
	}
	c.close()
}

func (c *claims) close() {
	if c.file != nil {
		c.file.Close()
		c.file = nil
	}
}

// claimingWriter appends to a file, and keeps a claim to what it has written.
type claimingWriter struct {
	file   *os.File
	claims *claims
	own    claim
}

// writer is for a delivery that begins at the file's end, which may have just been emptied.
func (c *claims) writer(f *os.File, delivery string) (io.Writer, error) {
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	c.cut(info.Size())
	return &claimingWriter{file: f, claims: c, own: claim{By: delivery, From: info.Size(), To: info.Size()}}, nil
}

func (w *claimingWriter) Write(text []byte) (int, error) {
	w.own.Writing = int64(len(text))
	w.claims.set(w.own)
	n, err := w.file.Write(text)
	w.own.To += int64(n)
	w.own.Writing = 0
	w.claims.set(w.own)
	return n, err
}
