package history

import (
	"bytes"
	"compress/flate"
	"fmt"
	"hash/crc32"
	"io"

	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
)

// A block is a head, a table of rows for each shard of the owners, and pages. A page is the jobs' own stored
// records, each after its length, compressed together. A block is written and removed in one atomic group.
const (
	// shards is part of the stored format. A search for one user's jobs reads one of them, across blocks in one sweep.
	shards    = 16
	blockRows = 1000
	// A page is closed at either of these, so that one job is quick to read.
	pageJobs  = 100
	pageBytes = 256 << 10
	// A block takes no more jobs once its pages are this many or this large, which keeps it within a group.
	blockPages = 64
	blockBytes = 400 << 10
)

// head lets a search pass over a block without reading it.
type head struct {
	Serial int64 `json:"serial"`
	// First and Last are the earliest and the latest end, in seconds.
	First     int64 `json:"first"`
	Last      int64 `json:"last"`
	MinNumber int64 `json:"minNumber"`
	MaxNumber int64 `json:"maxNumber"`
	Rows      int   `json:"rows"`
	// Size is the bytes of the block's keys and values.
	Size int64 `json:"size"`
	// Owners has the ownerBit of each.
	Owners []byte `json:"owners"`
	// words has the texts and the nodes of each row.
	words keyword.Filter
}

const ownerBytes = 128

func ownerBit(owner string) (at int, mask byte) {
	hash := crc32.ChecksumIEEE([]byte(owner))
	return int(hash >> 3 % ownerBytes), 1 << (hash & 7)
}

func shardOf(owner string) int { return int(crc32.ChecksumIEEE([]byte(owner)) >> 16 % shards) }

// shardsOf is those that have the owners' rows, or all if there are no owners.
func shardsOf(owners []string) (some []int) {
	var wanted [shards]bool
	for _, owner := range owners {
		wanted[shardOf(owner)] = true
	}
	for shard := range shards {
		if wanted[shard] || len(owners) == 0 {
			some = append(some, shard)
		}
	}
	return some
}

func (h *head) mayHave(owner string) bool {
	at, mask := ownerBit(owner)
	return at >= len(h.Owners) || h.Owners[at]&mask != 0
}

func (h *head) key() string { return records.BlockHeadKey(h.Last, h.Serial) }

func (h *head) rowsKey(shard int) string { return records.RowsKey(shard, h.Last, h.Serial) }

func (h *head) removal() store.Group {
	group := store.Group{store.Delete(h.key()), store.DeletePrefix(records.PagesKey(h.Serial))}
	for shard := range shards {
		group = append(group, store.Delete(h.rowsKey(shard)))
	}
	return group
}

// builder makes one block.
type builder struct {
	serial int64
	rows   []Row
	// rowBytes is more than the rows will take.
	rowBytes int

	pages     store.Group
	pageBytes int
	open      []byte // the page that is being filled
	openJobs  int
	zipper    *flate.Writer
}

// hasRoom reports whether the block takes another job with this record.
func (b *builder) hasRoom(record []byte) bool {
	if len(b.open)+len(record) > pageBytes {
		b.closePage()
	}
	return len(b.rows) == 0 || len(b.pages) < blockPages && b.pageBytes+b.rowBytes < blockBytes && len(record) < blockBytes
}

// add takes a job's row and its record, which is nil if that is lost.
func (b *builder) add(r Row, record []byte) {
	r.place = place{}
	if record != nil {
		b.open = appendString(b.open, record)
		b.openJobs++
		r.place = place{page: len(b.pages) + 1, slot: b.openJobs}
	}
	b.rows = append(b.rows, r)
	b.rowBytes += len(r.Name) + len(r.Owner) + len(r.Group) + len(r.Account) + len(r.Queue) + len(r.QOS) + len(r.Hosts)
	if b.openJobs == pageJobs {
		b.closePage()
	}
}

func (b *builder) closePage() {
	if b.openJobs == 0 {
		return
	}
	var zipped bytes.Buffer
	if b.zipper == nil {
		b.zipper, _ = flate.NewWriter(&zipped, 3) // a valid level. Higher ones take twice as long to save little
	}
	b.zipper.Reset(&zipped)
	_, _ = b.zipper.Write(b.open) // a buffer takes all
	_ = b.zipper.Close()
	b.pages = append(b.pages, store.PutRaw(records.PageKey(b.serial, len(b.pages)+1), zipped.Bytes()))
	b.pageBytes += zipped.Len()
	b.open = b.open[:0]
	b.openJobs = 0
}

// group writes the block, which has at least one row.
func (b *builder) group() store.Group {
	b.closePage()
	first := &b.rows[0]
	h := head{
		Serial: b.serial, First: first.Ended.Unix(), Last: first.Ended.Unix(), MinNumber: first.ID.Number(), MaxNumber: first.ID.Number(),
		Rows: len(b.rows), Owners: make([]byte, ownerBytes), words: keyword.NewFilter(),
	}
	var byShard [shards][]Row
	for i := range b.rows {
		r := &b.rows[i]
		shard := shardOf(r.Owner)
		byShard[shard] = append(byShard[shard], *r)
		h.First = min(h.First, r.Ended.Unix())
		h.Last = max(h.Last, r.Ended.Unix())
		h.MinNumber = min(h.MinNumber, r.ID.Number())
		h.MaxNumber = max(h.MaxNumber, r.ID.Number())
		at, mask := ownerBit(r.Owner)
		h.Owners[at] |= mask
		h.words.Add(r.Hosts)
		for _, text := range r.texts() {
			h.words.Add(text)
		}
	}
	group := b.pages
	for shard, rows := range byShard {
		if len(rows) > 0 {
			group = append(group, store.PutRaw(h.rowsKey(shard), encodeTable(rows)))
		}
	}
	for _, op := range append(group, h.put()) {
		h.Size += int64(len(op.Key) + len(op.Value))
	}
	return append(group, h.put())
}

// readTable visits the wanted rows of a stored table.
func readTable(t *table, key string, value []byte, wanted *filter, visit func(Row)) error {
	_, err := store.DecodeRaw(key, value, func(stored []byte) (*table, error) {
		if err := t.open(stored); err != nil {
			return nil, err
		}
		return t, t.each(wanted, visit)
	})
	return err
}

// readRows visits the wanted rows in some shards of blocks whose heads follow one another.
func readRows(r store.Reader, blocks []head, inShards []int, wanted *filter, visit func(Row)) error {
	if len(blocks) == 0 {
		return nil
	}
	t := new(table)
	for _, shard := range inShards {
		serials := make(map[string]int64, len(blocks))
		for i := range blocks {
			serials[blocks[i].rowsKey(shard)] = blocks[i].Serial
		}
		err := r.Scan(blocks[0].rowsKey(shard), blocks[len(blocks)-1].rowsKey(shard)+"\x00", func(key string, value []byte) error {
			serial := serials[key]
			return readTable(t, key, value, wanted, func(row Row) {
				row.place.block = serial
				visit(row)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// pageReader reads the records of filed jobs. It keeps the last page, which the next job is often on.
type pageReader struct {
	store.Reader
	key     string
	records [][]byte
}

// record is nil if it was lost before the job was filed.
func (p *pageReader) record(at place) ([]byte, error) {
	if at.page == 0 {
		return nil, nil
	}
	key := records.PageKey(at.block, at.page)
	if key != p.key {
		value, err := p.Get(key)
		if err != nil {
			return nil, fmt.Errorf("record %s: %w", key, err)
		}
		page, err := store.DecodeRaw(key, value, splitPage)
		if err != nil {
			return nil, err
		}
		p.key, p.records = key, page
	}
	if at.slot < 1 || at.slot > len(p.records) {
		return nil, fmt.Errorf("record %s is damaged: it has no job %d", key, at.slot)
	}
	return p.records[at.slot-1], nil
}

func splitPage(zipped []byte) (page [][]byte, err error) {
	rest, err := io.ReadAll(flate.NewReader(bytes.NewReader(zipped)))
	for err == nil && len(rest) > 0 {
		var record []byte
		record, rest, err = cutString(rest)
		page = append(page, record)
	}
	return page, err
}
