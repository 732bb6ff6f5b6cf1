package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/fnv"
	"os"
	"slices"
)

// A bbolt file begins with two header pages, which commits overwrite in turn. When one fails its
// checksum bbolt silently uses the other, even if that undoes the last commit. A power cut cannot be
// the cause, since a header lies within one sector. This file reads the headers to tell which one is
// damaged. bbolt keeps its layout private; it is that of its internal/common package, format 2.

// ErrNewestHeader marks a damaged file that Repair can mend.
var ErrNewestHeader = errors.New("a header fails its checksum, and the last commit may depend on it")

const (
	boltMagic   = 0xED0CDAED
	boltVersion = 2
	noFreelist  = ^uint64(0)
	leafPage    = 0x02
	headerPage  = 0x04
	bucketEntry = 0x01

	minPageSize, maxPageSize = 1 << 10, 1 << 24
)

// pageStart begins every page.
type pageStart struct {
	ID       uint64
	Kind     uint16
	Count    uint16
	Overflow uint32
}

// header is what bbolt calls a meta page.
type header struct {
	Page                            pageStart
	Magic, Version, PageSize, Flags uint32
	Root, Sequence, Freelist        uint64
	Pages                           uint64 // how many are in use
	Commit                          uint64 // the transaction's number
	Checksum                        uint64
}

// rootPage is the page that a header points to. Its one entry is the bucket of records.
type rootPage struct {
	Page                              pageStart
	Flags, Offset, KeySize, ValueSize uint32
	Key                               [len(bucket)]byte
	Root                              uint64
	// Commit is the bucket's sequence number, where Bolt.update puts the transaction's. Earlier releases left it alone.
	Commit uint64
}

func readAt[T header | rootPage](file *os.File, offset int64) (T, error) {
	var value T
	raw := make([]byte, binary.Size(value))
	if _, err := file.ReadAt(raw, offset); err != nil {
		return value, err
	}
	err := binary.Read(bytes.NewReader(raw), binary.NativeEndian, &value)
	return value, err
}

func (h header) encode() []byte {
	raw, _ := binary.Append(nil, binary.NativeEndian, h) // its size is fixed
	return raw
}

func (h header) sum() uint64 {
	raw := h.encode()
	hash := fnv.New64a()
	hash.Write(raw[binary.Size(h.Page) : len(raw)-binary.Size(h.Checksum)])
	return hash.Sum64()
}

func (h header) valid() bool {
	return h.Magic == boltMagic && h.Version == boltVersion && h.Checksum == h.sum()
}

// with is a valid header for another commit of the same file.
func (h header) with(commit, root, pages uint64) header {
	h.Page = pageStart{ID: commit % 2, Kind: headerPage}
	h.Commit, h.Root, h.Pages, h.Freelist = commit, root, pages, noFreelist
	h.Checksum = h.sum()
	return h
}

// headerDamage describes a file of which exactly one header is valid.
type headerDamage struct {
	good, bad header
	pages     uint64     // in the file
	roots     []rootPage // of any commit, as far as they have not been overwritten
}

// findHeaderDamage returns nil if both headers are valid, or neither, which bbolt refuses by itself.
func findHeaderDamage(file *os.File) (*headerDamage, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	first, err := readAt[header](file, 0)
	if err != nil {
		return nil, err
	}
	// Only a valid header tells the size of a page, and so where the second one is.
	for size := int64(minPageSize); size <= maxPageSize && 2*size <= info.Size(); size *= 2 {
		second, err := readAt[header](file, size)
		if err != nil {
			return nil, err
		}
		d := &headerDamage{good: first, bad: second, pages: uint64(info.Size() / size)}
		if !first.valid() {
			d.good, d.bad = second, first
		}
		if !d.good.valid() || int64(d.good.PageSize) != size {
			continue
		}
		if d.bad.valid() {
			return nil, nil
		}
		return d, d.findRoots(file)
	}
	return nil, nil
}

func (d *headerDamage) findRoots(file *os.File) error {
	for id := uint64(2); id < d.pages; id++ {
		p, err := readAt[rootPage](file, int64(id)*int64(d.good.PageSize))
		if err != nil {
			return err
		}
		if p.Page == (pageStart{ID: id, Kind: leafPage, Count: 1}) && p.Flags == bucketEntry && string(p.Key[:]) == bucket {
			d.roots = append(d.roots, p)
		}
	}
	return nil
}

// rootsOf lists the root pages that carry a commit's number. A commit that failed leaves one too.
func (d *headerDamage) rootsOf(commit uint64) (ids []uint64) {
	for _, p := range d.roots {
		if p.Commit == commit {
			ids = append(ids, p.Page.ID)
		}
	}
	return ids
}

// confirms reports whether the bad header's checksum is that of the given commit and root.
func (d *headerDamage) confirms(commit, root uint64) bool {
	return d.good.with(commit, root, d.bad.Pages).Checksum == d.bad.Checksum
}

// harmless reports whether the bad header is known to be the older one, which the next commit overwrites.
func (d *headerDamage) harmless() bool {
	previous, next := d.good.Commit-1, d.good.Commit+1
	switch {
	// The checksum comes first, since one flipped bit can turn either number into the other.
	case d.confirms(next, d.bad.Root):
		return false
	case d.confirms(previous, d.bad.Root), d.bad.Commit == previous:
		return true
	case d.bad.Commit == next:
		return false
	}
	// Nothing is left of the header. The root pages show whether a further commit was begun.
	return len(d.rootsOf(previous)) > 0 && len(d.rootsOf(next)) == 0
}

// newestRoot finds the root page of the commit after the good header's.
func (d *headerDamage) newestRoot() (id uint64, found bool) {
	next := d.good.Commit + 1
	for _, p := range d.roots {
		if d.confirms(next, p.Page.ID) {
			return p.Page.ID, true
		}
	}
	numbered := d.rootsOf(next)
	switch {
	case slices.Contains(numbered, d.bad.Root):
		return d.bad.Root, true
	case len(numbered) == 1:
		return numbered[0], true
	}
	// In a file of an earlier release the pages have no numbers, so the rest of the header must be believed.
	return d.bad.Root, d.bad.Commit == next && d.bad.Root != d.good.Root && slices.Contains(d.rootsOf(0), d.bad.Root)
}

// checkHeaders refuses a file that bbolt would open without its last commit.
func checkHeaders(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	damage, err := findHeaderDamage(file)
	if err == nil && damage != nil && !damage.harmless() {
		return ErrNewestHeader
	}
	return err
}
