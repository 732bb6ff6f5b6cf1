package records

import (
	"fmt"
	"math"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// The keys of the job history, whose records package history describes.
const (
	PastKey         = "past/progress" // how far the history has come
	UnfiledPrefix   = "past/unfiled/" // the rows of jobs that are in no block yet
	BlockHeadPrefix = "past/head/"    // what each block has, the newest first
	BlockPrefix     = "past/block/"   // each block's rows and pages
	SparedPrefix    = "past/spared/"  // arrays that have left qstat with their payload, which is yet to be measured
	ScriptPrefix    = "past/script/"  // and those whose payload has been
)

// UnfiledKey is that of a job's row, which is an epoch's nth entry.
func UnfiledKey(epoch, n int64, id job.ID) string {
	return fmt.Sprintf("%s%08x/%015x/%s", UnfiledPrefix, epoch, n, id)
}

// BlockHeadKey sorts the block whose last job ended later, in seconds, first. A store scans only forwards.
func BlockHeadKey(lastEnded, serial int64) string {
	return fmt.Sprintf("%s%016x/%016x", BlockHeadPrefix, math.MaxInt64-max(0, lastEnded), math.MaxInt64-serial)
}

// BlockKey begins the keys of a block.
func BlockKey(serial int64) string { return Numbered(BlockPrefix, serial) }

// RowsKey is that of a block's rows.
func RowsKey(serial int64) string { return BlockKey(serial) + "rows" }

// PageKey is that of some of a block's whole jobs.
func PageKey(serial int64, page int) string { return fmt.Sprintf("%s%02x", BlockKey(serial), page) }

// SparedKey is that of an array whose payload outlasts its time in qstat.
func SparedKey(id job.ID) string { return SparedPrefix + idKey(id) }

// ScriptKey takes the place of SparedKey.
func ScriptKey(id job.ID) string { return ScriptPrefix + idKey(id) }
