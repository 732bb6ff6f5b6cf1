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
	RowsPrefix      = "past/rows/"    // each block's rows, by their owners' shard and then as the heads
	PagePrefix      = "past/page/"    // each block's whole jobs
	SparedPrefix    = "past/spared/"  // jobs that have left qstat with their payload, which is yet to be measured
	ScriptPrefix    = "past/script/"  // and those whose payload has been
)

// UnfiledKey is that of a job's row, which is an epoch's nth entry.
func UnfiledKey(epoch, n int64, id job.ID) string {
	return fmt.Sprintf("%s%08x/%015x/%s", UnfiledPrefix, epoch, n, id)
}

// blockOrder sorts the block whose last job ended later, in seconds, first. A store scans only forwards.
func blockOrder(lastEnded, serial int64) string {
	return fmt.Sprintf("%016x/%016x", math.MaxInt64-max(0, lastEnded), math.MaxInt64-serial)
}

// BlockHeadKey is that of a block's head.
func BlockHeadKey(lastEnded, serial int64) string {
	return BlockHeadPrefix + blockOrder(lastEnded, serial)
}

// RowsKey is that of one shard of a block's rows.
func RowsKey(shard int, lastEnded, serial int64) string {
	return fmt.Sprintf("%s%02x/%s", RowsPrefix, shard, blockOrder(lastEnded, serial))
}

// PagesKey begins the keys of a block's pages.
func PagesKey(serial int64) string { return Numbered(PagePrefix, serial) }

// PageKey is that of some of a block's whole jobs.
func PageKey(serial int64, page int) string { return fmt.Sprintf("%s%02x", PagesKey(serial), page) }

// SparedKey is that of a job whose payload outlasts its time in qstat.
func SparedKey(id job.ID) string { return SparedPrefix + idKey(id) }

// ScriptKey takes the place of SparedKey.
func ScriptKey(id job.ID) string { return ScriptPrefix + idKey(id) }
