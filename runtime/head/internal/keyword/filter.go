package keyword

import (
	"encoding/binary"
	"iter"
	"slices"
)

// caseBit is all in which the two cases of an ASCII letter differ.
const caseBit = 0x20

// Flatten copies text over spare, so that case no longer shows. Some other differences go too.
func Flatten(spare, text []byte) []byte {
	flat := append(spare[:0], text...)
	rest := flat
	for ; len(rest) >= 8; rest = rest[8:] {
		binary.LittleEndian.PutUint64(rest, binary.LittleEndian.Uint64(rest)|caseBit*0x0101010101010101)
	}
	for i := range rest {
		rest[i] |= caseBit
	}
	return flat
}

// Filter is a Bloom filter of every three and every five bytes in a row of many texts. Three find short words, and
// five tell numbered names apart. Its size and hash are part of the stored format. An empty one may have any word.
type Filter []byte

const filterBits = 14

// NewFilter has no texts.
func NewFilter() Filter { return make(Filter, 1<<filterBits/8) }

// bitsOf yields the places of a text's bits.
func bitsOf[T string | []byte](text T) iter.Seq[uint64] {
	const scatter = 0x9e3779b97f4a7c15
	return func(yield func(uint64) bool) {
		var last uint64 // the bytes so far, the latest lowest
		for i := range len(text) {
			last = last<<8 | uint64(text[i]|caseBit)
			if i >= 2 && !yield(last&(1<<24-1)*scatter>>(64-filterBits)) || i >= 4 && !yield(last&(1<<40-1)*scatter>>(64-filterBits)) {
				return
			}
		}
	}
}

// Add takes a text or a list of nodes.
func (f Filter) Add(text string) {
	for bit := range bitsOf(text) {
		f[bit/8] |= 1 << (bit % 8)
	}
}

// MayHave is false only if nothing that was added has the word.
func (f Filter) MayHave(w *Word) bool {
	return len(f) != 1<<filterBits/8 || !w.ascii || slices.ContainsFunc(w.needles, f.mayHave)
}

func (f Filter) mayHave(needle []byte) bool {
	for bit := range bitsOf(needle) {
		if f[bit/8]&(1<<(bit%8)) == 0 {
			return false
		}
	}
	return true
}
