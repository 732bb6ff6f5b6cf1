package sched

import (
	"hash/crc32"
	"math"
	"math/bits"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// branch is some cohorts of one family, with bounds that hold for them all. It never changes, so clones share it.
//
// The tree is a crit-bit tree over each request's point and key. The point is the request's shape, and then
// the interleaved bits of its -p, walltime, memory and named sizes. So a branch holds jobs of similar size, as in a k-d tree,
// and its bounds are close.
type branch struct {
	halves [2]*branch // nil for a single cohort
	bit    int        // the first in which the halves differ

	oldest      *Job
	least, most size
	chunks      []chunk // the least of each
	fixed       float64 // the highest
	own         int     // the highest
}

// size is what a job asks for in all.
type size struct {
	procs, nodes int
	mem          int64
	named        resource.Amounts
	walltime     Time
	rate         float64
}

func (r *Request) size() size {
	return size{r.Procs, r.Nodes, r.Mem, r.Named, r.Walltime, r.price.rate}
}

func (a size) load() load { return load{room{a.procs, a.mem}, a.named} }

const (
	dimensions = 8
	// shapeDimensions are the first, which have few distinct values: pieces, processors, which resources are named, and their counts.
	shapeDimensions = 4
	pointBits       = 32 * dimensions
)

type point [pointBits / 8]byte

// pointOf uses the bits of floating-point numbers, which sort as the numbers do, on a logarithmic scale.
// Under responsive the rank turns on the exact walltime, so there nothing is interleaved.
func pointOf(r *Request, interleaved bool) (p point) {
	var first resource.Chunk
	if len(r.chunks) > 0 {
		first = r.chunks[0].Chunk
	}
	const lowestPriority = -1024
	var names uint32
	var sizes float32
	for a := range r.Named.All() {
		names = crc32.Update(names, crc32.IEEETable, []byte(a.Name))
		if a.IsSize {
			sizes += float32(a.Value)
		}
	}
	scaled := math.Float32bits
	values := [dimensions]uint32{
		scaled(float32(first.Count)), scaled(float32(first.Procs)), names, scaled(float32(r.Named.Counted())),
		scaled(float32(r.priorities[kinds] - lowestPriority)), scaled(float32(r.Walltime)), scaled(float32(first.Mem)), scaled(sizes),
	}
	for d, value := range values {
		for word := value; word != 0; word &= word - 1 {
			place := 31 - bits.TrailingZeros32(word)
			bit := d*32 + place
			if interleaved && d >= shapeDimensions {
				bit = shapeDimensions*32 + place*(dimensions-shapeDimensions) + d - shapeDimensions
			}
			p[bit/8] |= 0x80 >> (bit % 8)
		}
	}
	return p
}

// pathByte is a byte of the point followed by the key.
func (r *Request) pathByte(i int) byte {
	switch {
	case i < len(r.point):
		return r.point[i]
	case i < len(r.point)+len(r.key):
		return r.key[i-len(r.point)]
	}
	return 0
}

func (r *Request) half(bit int) int { return int(r.pathByte(bit/8) >> (7 - bit%8) & 1) }

// firstDifference is the first bit in which two paths differ, or math.MaxInt.
func firstDifference(a, b *Request) int {
	for i := range len(a.point) + max(len(a.key), len(b.key)) {
		if differ := a.pathByte(i) ^ b.pathByte(i); differ != 0 {
			return 8*i + bits.LeadingZeros8(differ)
		}
	}
	return math.MaxInt
}

func (b *branch) single() bool { return b.halves[0] == nil }

func leafOf(j *Job) branch {
	return branch{oldest: j, least: j.size(), most: j.size(), chunks: j.chunks, fixed: j.fixed, own: j.own}
}

// with is the tree with j as the oldest of its cohort. b may be nil.
func (b *branch) with(j *Job) *branch {
	leaf := new(leafOf(j))
	if b == nil {
		return leaf
	}
	nearest := b
	for !nearest.single() {
		nearest = nearest.halves[j.half(nearest.bit)]
	}
	return b.insert(leaf, firstDifference(j.Request, nearest.oldest.Request))
}

func (b *branch) insert(leaf *branch, bit int) *branch {
	if !b.single() && b.bit < bit {
		halves, side := b.halves, leaf.oldest.half(b.bit)
		halves[side] = halves[side].insert(leaf, bit)
		return join(halves, b.bit)
	}
	if bit == math.MaxInt {
		return leaf
	}
	halves := [2]*branch{b, b}
	halves[leaf.oldest.half(bit)] = leaf
	return join(halves, bit)
}

// without is the tree less a cohort that it has, or nil if that was the last.
func (b *branch) without(r *Request) *branch {
	if b.single() {
		return nil
	}
	halves, side := b.halves, r.half(b.bit)
	halves[side] = halves[side].without(r)
	if halves[side] == nil {
		return halves[1-side]
	}
	return join(halves, b.bit)
}

func join(halves [2]*branch, bit int) *branch {
	x, y := halves[0], halves[1]
	b := &branch{
		halves: halves, bit: bit, oldest: x.oldest, least: x.least.least(y.least), most: x.most.most(y.most),
		chunks: leastChunks(x.chunks, y.chunks), fixed: max(x.fixed, y.fixed), own: max(x.own, y.own),
	}
	if y.oldest.compareAge(x.oldest) < 0 {
		b.oldest = y.oldest
	}
	return b
}

func (a size) least(b size) size {
	return size{min(a.procs, b.procs), min(a.nodes, b.nodes), min(a.mem, b.mem), a.named.Least(b.named), min(a.walltime, b.walltime), min(a.rate, b.rate)}
}

func (a size) most(b size) size {
	return size{max(a.procs, b.procs), max(a.nodes, b.nodes), max(a.mem, b.mem), a.named.Most(b.named), max(a.walltime, b.walltime), max(a.rate, b.rate)}
}

// noLarger reports whether each chunk of a asks for no more than that of b.
func noLarger(a, b []chunk) bool {
	for i := range a {
		if a[i].Count > b[i].Count || a[i].Procs > b[i].Procs || a[i].Mem > b[i].Mem {
			return false
		}
		if !b[i].Named.Covers(a[i].Named) || !b[i].eachNode.Covers(a[i].eachNode) {
			return false
		}
	}
	return true
}

func leastChunks(a, b []chunk) []chunk {
	switch {
	case noLarger(a, b):
		return a
	case noLarger(b, a):
		return b
	}
	least := slices.Clone(a)
	for i := range least {
		c := &least[i]
		c.Count = min(c.Count, b[i].Count)
		c.Procs = min(c.Procs, b[i].Procs)
		c.Named = c.Named.Least(b[i].Named)
		c.eachNode = c.eachNode.Least(b[i].eachNode)
		c.Mem = min(c.Mem, b[i].Mem)
	}
	return least
}

// smallest is a request of the family that asks for no more than any job of the branch. What stops it stops them all.
func (b *branch) smallest() Request {
	r := *b.oldest.Request
	r.Procs, r.Nodes, r.Named, r.Mem, r.Walltime = b.least.procs, b.least.nodes, b.least.named, b.least.mem, b.least.walltime
	r.chunks = b.chunks
	r.price.rate = b.least.rate
	return r
}

// contains reports whether some cohort passes a test, which must also pass for every branch above that cohort.
func (b *branch) contains(passes func(*branch) bool) bool {
	return passes(b) && (b.single() || b.halves[0].contains(passes) || b.halves[1].contains(passes))
}
