package packed

import (
	"encoding/binary"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// sizes is the resources in which one user's jobs most often differ. It is part of the stored format.
type sizes struct {
	texts     [2]*string
	counts    [4]*int
	durations [2]*resource.Duration
	memory    [2]*resource.Size
}

func sizesOf(l *resource.List) sizes {
	return sizes{
		texts:     [...]*string{(*string)(&l.Nodes), &l.Select},
		counts:    [...]*int{&l.NodeCount, &l.Procs, &l.NCPUs, &l.GPUs},
		durations: [...]*resource.Duration{&l.Walltime, &l.CPUTime},
		memory:    [...]*resource.Size{&l.Mem, &l.PMem},
	}
}

// takeSizes encodes them, and clears them in l. Memory stays there if its bytes would not give its unit back, as with 2048mb.
func takeSizes(out []byte, l *resource.List) []byte {
	all := sizesOf(l)
	for _, text := range all.texts {
		out = appendText(out, *text)
		*text = ""
	}
	for _, n := range all.counts {
		out = binary.AppendVarint(out, int64(*n))
		*n = 0
	}
	for _, d := range all.durations {
		out = binary.AppendVarint(out, int64(*d))
		*d = 0
	}
	for _, size := range all.memory {
		var bytes int64
		if resource.Bytes(size.Bytes()) == *size {
			bytes = size.Bytes()
			*size = resource.Size{}
		}
		out = binary.AppendVarint(out, bytes)
	}
	return out
}

func (r *reader) sizes(l *resource.List) {
	all := sizesOf(l)
	for _, text := range all.texts {
		*text = r.text()
	}
	for _, n := range all.counts {
		*n = int(r.number())
	}
	for _, d := range all.durations {
		*d = resource.Duration(r.number())
	}
	for _, size := range all.memory {
		if bytes := r.number(); bytes != 0 {
			*size = resource.Bytes(bytes)
		}
	}
}
