package link

import "github.com/torsion-hpc/torsion/runtime/api"

// ExcerptQuery narrows a query for output to one stretch of it, which a single Excerpt answers.
// A mom of the first release ignores it, and sends pieces from the query's offset on.
type ExcerptQuery struct {
	Length int64 `json:"length"`
	// Last asks for the end of the output, whatever the offset.
	Last bool `json:"last,omitempty"`
}

// Excerpt is a stretch of a job's output.
type Excerpt struct {
	api.OutputPiece
	Offset int64 `json:"offset,omitempty"`
	// Size is that of the whole output so far. A mom of the first release does not say.
	Size *int64 `json:"size,omitempty"`
}
