package history

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/keyword"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// A table is stored as varints and strings, each string after its length: the end and the number of its first
// job, a count of texts, those texts, and then a string for each row. A row is the varints of its columns,
// less the zeros at its end. A column of text holds the place of that text, and 0 is the empty one.

// The columns. Their order is part of the stored format, so a new one goes last.
const (
	// Most rows are passed over on these.
	colOwner  = iota
	colEnded  // seconds after the table's first job
	colNumber // above that of the table's first job
	colIndex  // 0 for a plain job, -1 for an array, and an element's index plus 1
	colName
	colAccount
	colQueue
	colOutcome

	colPage
	colSlot
	colGroup
	colQOS
	colHasExit
	colExitKind
	colExitCode
	colExitSignal
	colSubmitted // seconds before the end
	colStarted   // seconds before the end, plus 1; 0 if it never did
	colNodes
	colProcs
	colMem
	colWalltime
	colCPUMillis
	colWallMillis
	colMemKiB
	colVMemKiB
	colMemNeededKiB // above colMemKiB
	colChargeMillionths
	colGPUs
	colGPUBusyMillis
	colGPUMeasuredMillis
	colGPUMemKiB
	colSucceeded
	colFailed
	colCancelled
	colHosts
	columnCount

	leadingColumns = colOutcome + 1
)

type columns [columnCount]int64

var errDamaged = errors.New("its table of jobs cannot be read")

func appendString[T string | []byte](out []byte, text T) []byte {
	return append(binary.AppendUvarint(out, uint64(len(text))), text...)
}

func cutString(in []byte) (text, rest []byte, err error) {
	length, n := binary.Uvarint(in)
	if n <= 0 || length > uint64(len(in)-n) {
		return nil, nil, errDamaged
	}
	return in[n:][:length], in[n:][length:], nil
}

// encodeTable takes at least one row.
func encodeTable(rows []Row) []byte {
	places := map[string]int64{"": 0}
	var texts, body, row []byte
	text := func(s string) int64 {
		place, known := places[s]
		if !known {
			place = int64(len(places))
			places[s] = place
			texts = appendString(texts, s)
		}
		return place
	}
	firstEnded, firstNumber := rows[0].Ended.Unix(), rows[0].ID.Number()
	for i := range rows {
		c := columnsOf(&rows[i], text)
		c[colEnded] -= firstEnded
		c[colNumber] -= firstNumber
		used := c[:]
		for len(used) > 0 && used[len(used)-1] == 0 {
			used = used[:len(used)-1]
		}
		row = row[:0]
		for _, value := range used {
			row = binary.AppendVarint(row, value)
		}
		body = appendString(body, row)
	}
	out := make([]byte, 0, 3*binary.MaxVarintLen64+len(texts)+len(body))
	for _, value := range []int64{firstEnded, firstNumber, int64(len(places) - 1)} {
		out = binary.AppendVarint(out, value)
	}
	return append(append(out, texts...), body...)
}

func columnsOf(r *Row, text func(string) int64) columns {
	ended := r.Ended.Unix()
	c := columns{
		colOwner: text(r.Owner), colEnded: ended, colNumber: r.ID.Number(),
		colPage: int64(r.place.page), colSlot: int64(r.place.slot),
		colName: text(r.Name), colGroup: text(r.Group), colAccount: text(r.Account), colQueue: text(r.Queue), colQOS: text(r.QOS),
		colOutcome: text(string(r.Outcome)), colSubmitted: ended - r.Submitted.Unix(),
		colNodes: int64(r.Nodes), colProcs: int64(r.Procs), colMem: r.Mem, colWalltime: int64(r.Walltime),
		colCPUMillis: r.Used.CPU.Milliseconds(), colWallMillis: r.Used.Wall.Milliseconds(),
		colMemKiB: r.Used.Mem >> 10, colVMemKiB: r.Used.VMem >> 10, colMemNeededKiB: r.MemNeeded>>10 - r.Used.Mem>>10,
		colChargeMillionths: int64(math.Round(r.Charge * 1e6)), colGPUs: int64(r.GPUs), colGPUMemKiB: r.Used.GPU.Mem >> 10,
		colGPUBusyMillis: r.Used.GPU.Busy.Milliseconds(), colGPUMeasuredMillis: r.Used.GPU.Measured.Milliseconds(),
		colHosts: text(r.Hosts),
	}
	if index, isElement := r.ID.Index(); isElement {
		c[colIndex] = int64(index) + 1
	} else if r.ID.IsArray() {
		c[colIndex] = -1
	}
	if !r.Started.IsZero() {
		c[colStarted] = max(0, ended-r.Started.Unix()) + 1
	}
	if r.Exit != nil {
		c[colHasExit] = 1
		c[colExitKind] = text(string(r.Exit.Kind))
		c[colExitCode] = int64(r.Exit.Code)
		c[colExitSignal] = int64(r.Exit.Signal)
	}
	if r.Elements != nil {
		c[colSucceeded] = int64(r.Elements.Succeeded)
		c[colFailed] = int64(r.Elements.Failed)
		c[colCancelled] = int64(r.Elements.Cancelled)
	}
	return c
}

// table reads stored rows in place. It can be used again for another table.
type table struct {
	firstEnded, firstNumber int64
	texts                   [][]byte
	// allTexts is the texts as they are stored, and flat is room for keyword.Flatten.
	allTexts, flat []byte
	rows           []byte
	// glance is at the row in hand.
	glance glance
}

func (t *table) open(stored []byte) (err error) {
	var head [3]int64
	stored, err = readVarints(stored, head[:])
	if err != nil {
		return err
	}
	t.firstEnded, t.firstNumber = head[0], head[1]
	t.texts = append(t.texts[:0], nil)
	t.allTexts = stored
	for range head[2] {
		var text []byte
		text, stored, err = cutString(stored)
		if err != nil {
			return err
		}
		t.texts = append(t.texts, text)
	}
	t.allTexts = t.allTexts[:len(t.allTexts)-len(stored)]
	t.rows = stored
	return nil
}

// readVarints fills into, with zeros once the input has ended.
func readVarints(in []byte, into []int64) (rest []byte, err error) {
	for i := range into {
		if len(in) == 0 {
			clear(into[i:])
			break
		}
		value, n := binary.Varint(in)
		if n <= 0 {
			return nil, errDamaged
		}
		into[i] = value
		in = in[n:]
	}
	return in, nil
}

// glance is what a row's leading columns say.
type glance struct {
	owner, name, account, queue, outcome []byte

	ended int64
	id    job.ID
}

// filter selects rows before they are decoded whole.
type filter struct {
	// wants is nil for every row.
	wants func(*glance) bool
	words []keyword.Word
	// oneOfEach has lists of stored texts. A table that has none of some list has no wanted row.
	oneOfEach [][][]byte
	// effort is the work so far, in glances at a row.
	effort int
}

// The effort of opening a table, and of further steps with a row.
const (
	tableEffort   = 25
	columnsEffort = 2
	visitEffort   = 6
)

// each visits the rows that pass the filter. It decodes as little of the others as it can.
func (t *table) each(f *filter, visit func(Row)) error {
	f.effort += tableEffort
	if !t.mayHave(f) {
		return nil
	}
	g := &t.glance
	var c columns
	for rest := t.rows; len(rest) > 0; {
		row, after, err := cutString(rest)
		if err != nil {
			return err
		}
		rest = after
		row, err = readVarints(row, c[:leadingColumns])
		if err != nil {
			return err
		}
		*g = glance{
			owner: t.text(c[colOwner]), name: t.text(c[colName]), account: t.text(c[colAccount]), queue: t.text(c[colQueue]),
			outcome: t.text(c[colOutcome]), ended: t.firstEnded + c[colEnded], id: job.NewID(t.firstNumber + c[colNumber]),
		}
		if c[colIndex] < 0 {
			g.id = g.id.Array()
		} else if c[colIndex] > 0 {
			g.id = g.id.Element(int(c[colIndex] - 1))
		}
		f.effort++
		if f.wants != nil && !f.wants(g) {
			continue
		}
		if _, err := readVarints(row, c[leadingColumns:]); err != nil {
			return err
		}
		f.effort += columnsEffort
		if t.mentionsAll(&c, f.words) {
			f.effort += visitEffort
			visit(t.row(g, &c))
		}
	}
	return nil
}

func (t *table) text(place int64) []byte {
	if place < 0 || place >= int64(len(t.texts)) {
		return nil
	}
	return t.texts[place]
}

func (t *table) row(g *glance, c *columns) Row {
	text := func(column int) string { return string(t.text(c[column])) }
	millis := func(column int) time.Duration { return time.Duration(c[column]) * time.Millisecond }
	r := Row{
		PastJob: api.PastJob{
			ID: g.id, Name: text(colName), Owner: text(colOwner), Group: text(colGroup),
			Account: text(colAccount), Queue: text(colQueue), QOS: text(colQOS), Outcome: api.JobOutcome(text(colOutcome)),
			Submitted: time.Unix(g.ended-c[colSubmitted], 0), Ended: time.Unix(g.ended, 0),
			Nodes: int(c[colNodes]), Procs: int(c[colProcs]), GPUs: int(c[colGPUs]), Mem: c[colMem], Walltime: resource.Duration(c[colWalltime]),
			Charge: float64(c[colChargeMillionths]) / 1e6,
			Used: job.Usage{
				CPU: millis(colCPUMillis), Wall: millis(colWallMillis), Mem: c[colMemKiB] << 10, VMem: c[colVMemKiB] << 10,
				GPU: job.GPUUsage{Busy: millis(colGPUBusyMillis), Measured: millis(colGPUMeasuredMillis), Mem: c[colGPUMemKiB] << 10},
			},
		},
		MemNeeded: (c[colMemKiB] + c[colMemNeededKiB]) << 10,
		Hosts:     text(colHosts),
		place:     place{page: int(c[colPage]), slot: int(c[colSlot])},
	}
	if c[colStarted] != 0 {
		r.Started = time.Unix(g.ended-c[colStarted]+1, 0)
	}
	if c[colHasExit] != 0 {
		r.Exit = &job.Exit{Kind: job.ExitKind(text(colExitKind)), Code: int(c[colExitCode]), Signal: int(c[colExitSignal])}
	}
	if g.id.IsArray() {
		r.Elements = &api.ElementCounts{Succeeded: int(c[colSucceeded]), Failed: int(c[colFailed]), Cancelled: int(c[colCancelled])}
	}
	r.setPercent()
	return r
}
