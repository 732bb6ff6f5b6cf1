package resource

import (
	"slices"
	"strings"
)

// WithDefaults is l, with a queue's or the server's defaults filling in what it does not set.
// mem, pmem and a chunk's mem all ask for the same memory, so naming one hides the defaults for the others.
// Only chunks that have no mem of their own still draw on those.
func (l List) WithDefaults(defaults List) List {
	if !l.Mem.IsZero() || !l.PMem.IsZero() {
		defaults.Select = withoutMem(defaults.Select)
	}
	if l.AsksMemory() {
		defaults.Mem = Size{}
		defaults.PMem = Size{}
	}
	if l.Nodes != "" || l.Procs != 0 { // these say themselves how they are arranged
		defaults.Place = defaults.Place.withoutArrangement()
	}
	return l.Over(defaults)
}

// AsksMemory reports whether l gives every piece of a job an amount of memory.
func (l List) AsksMemory() bool {
	if !l.Mem.IsZero() || !l.PMem.IsZero() {
		return true
	}
	if l.Select == "" {
		return false
	}
	shape, err := parseSelect(l.Select)
	return err == nil && !slices.ContainsFunc(shape, func(c Chunk) bool { return c.Mem == 0 })
}

// withoutMem is the value of select= with no chunk's mem.
func withoutMem(text string) string {
	if text == "" {
		return ""
	}
	chunks := strings.Split(text, "+")
	for i, chunk := range chunks {
		items := slices.DeleteFunc(strings.Split(chunk, ":"), func(item string) bool { return strings.HasPrefix(item, "mem=") })
		if len(items) == 0 {
			items = []string{"1"}
		}
		chunks[i] = strings.Join(items, ":")
	}
	return strings.Join(chunks, "+")
}

// MostMemPerProc is the most memory that any piece has for each of its processors, in bytes.
func (s Shape) MostMemPerProc() int64 {
	var most int64
	for _, c := range s {
		most = max(most, c.Mem/int64(c.Procs))
	}
	return most
}

// shareMemory gives an amount to each chunk that has none of its own: its part by processors
// of what the other chunks leave of mem, or pmem for each processor if that is more.
func (s Shape) shareMemory(mem, pmem int64) {
	left, procs := mem-s.Mem(), 0
	for _, c := range s {
		if c.Mem == 0 {
			procs += c.Count * c.Procs
		}
	}
	if left <= 0 {
		// mem is too small to be the job's total, but no chunk may be left without a limit.
		left, procs = mem, s.Procs()
	}
	for i := range s {
		c := &s[i]
		if c.Mem != 0 {
			continue
		}
		c.Mem = max(int64(float64(left)*float64(c.Procs)/float64(procs)), pmem*int64(c.Procs))
		if mem > 0 {
			c.Mem = max(c.Mem, 1) // zero would be no limit
		}
	}
}
