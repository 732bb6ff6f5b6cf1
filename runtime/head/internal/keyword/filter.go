package keyword

import (
	"encoding/binary"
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

// Filter is a Bloom filter of every three bytes in a row of many texts. Its size and hash are part of the stored format.
// An empty one may have any word.
type Filter []byte

const filterBits = 12

// NewFilter has no texts.
func NewFilter() Filter { return make(Filter, 1<<filterBits/8) }

func bitOf(a, b, c byte) (at uint32, mask byte) {
	hash := (uint32(a|caseBit)<<16 | uint32(b|caseBit)<<8 | uint32(c|caseBit)) * 2654435761 >> (32 - filterBits)
	return hash / 8, 1 << (hash % 8)
}

// Add takes a text or a list of nodes.
func (f Filter) Add(text string) {
	for i := 2; i < len(text); i++ {
		at, mask := bitOf(text[i-2], text[i-1], text[i])
		f[at] |= mask
	}
}

// MayHave is false only if nothing that was added has the word.
func (f Filter) MayHave(w *Word) bool {
	return len(f) != 1<<filterBits/8 || !w.ascii || slices.ContainsFunc(w.needles, f.mayHave)
}

func (f Filter) mayHave(needle []byte) bool {
	for i := 2; i < len(needle); i++ {
		at, mask := bitOf(needle[i-2], needle[i-1], needle[i])
		if f[at]&mask == 0 {
			return false
		}
	}
	return true
}
