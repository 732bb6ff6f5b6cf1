// Package slurm turns Slurm's words into values and back. It has what the server and the nodes
// need, and stays light; the packages below it have what only commands do.
package slurm

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// The raw ids of elements lie above the numbers of jobs. The strides are not round, because scripts
// choose a port by the last digits of $SLURM_JOB_ID.
const (
	elementStride = 1_000_000_007
	// Scripts also make it a seed of 32 bits. So the indices that Slurm allows by default have
	// the ids below 2^31, for as many arrays as fit there, and all others begin at firstWide strides.
	compactIndices = 1009
	compactArrays  = (1<<31 - elementStride) / compactIndices
	firstWide      = 3
)

// FormatID is 12 for a job or a whole array, and 12_3 for an element.
func FormatID(id job.ID) string {
	text := strconv.FormatInt(id.Number(), 10)
	if index, isElement := id.Index(); isElement {
		return text + "_" + strconv.Itoa(index)
	}
	return text
}

// RawID is the plain number that Slurm gives to every job, elements too. ParseID reads it back.
func RawID(id job.ID) int64 {
	index, isElement := id.Index()
	switch {
	case !isElement:
		return id.Number()
	case index < compactIndices && id.Number() < compactArrays:
		return elementStride + id.Number()*compactIndices + int64(index)
	}
	return (int64(index)+firstWide)*elementStride + id.Number()
}

// fromRaw undoes RawID. It is false for a number that RawID never gives.
func fromRaw(raw int64) (job.ID, bool) {
	if raw < elementStride {
		return job.NewID(raw), true
	}
	number, index := raw%elementStride, raw/elementStride-firstWide
	if index < 0 {
		number, index = (raw-elementStride)/compactIndices, (raw-elementStride)%compactIndices
	}
	if index > idset.MaxID {
		return job.ID{}, false
	}
	id := job.NewID(number).Element(int(index))
	return id, RawID(id) == raw
}

// ParseID reads 12, 12_3 or an element's raw id. Only the server knows whether 12 is a job or an array.
func ParseID(text string) (job.ID, error) {
	digits, indexText, isElement := strings.Cut(text, "_")
	number, err := strconv.ParseUint(digits, 10, 63)
	if err != nil {
		return job.ID{}, badID(text)
	}
	id, isID := fromRaw(int64(number))
	switch {
	case !isID, isElement && number >= elementStride:
		return job.ID{}, badID(text)
	case !isElement:
		return id, nil
	}
	index, err := strconv.ParseUint(indexText, 10, 31)
	if err != nil || index > idset.MaxID {
		return job.ID{}, badID(text)
	}
	return id.Element(int(index)), nil
}

// ParseIDs is ParseID that also reads 12_* and 12_[1-3,7%2], for which it gives the array and any indices.
func ParseIDs(text string) (job.ID, idset.Set, error) {
	digits, rest, _ := strings.Cut(text, "_")
	list, isList := strings.CutPrefix(rest, "[")
	if !isList && rest != "*" {
		id, err := ParseID(text)
		return id, idset.Set{}, err
	}
	id, err := ParseID(digits)
	if _, isElement := id.Index(); err != nil || isElement {
		return job.ID{}, idset.Set{}, badID(text)
	}
	if !isList {
		return id.Array(), idset.Set{}, nil
	}
	list, closed := strings.CutSuffix(list, "]")
	list, _, _ = strings.Cut(list, "%")
	indices, err := idset.ParseSteps(list)
	if !closed || err != nil || indices.IsZero() {
		return job.ID{}, idset.Set{}, badID(text)
	}
	return id.Array(), indices, nil
}

func badID(text string) error { return fmt.Errorf("%.80q is not a job id such as 12 or 12_3", text) }
