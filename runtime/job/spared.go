package job

import "fmt"

// Spared is a running job that is in a preemptor's way, and that it cannot move.
type Spared struct {
	Job   ID         `json:"job"`
	Node  string     `json:"node"`
	QOS   string     `json:"qos,omitempty"`
	Cause SparedWhen `json:"cause"`
}

// SparedWhen is why a job is spared.
type SparedWhen string

// The causes.
const (
	SparedNotPreemptee SparedWhen = "notPreemptee"
	SparedByRank       SparedWhen = "rank"       // its QOS is a preemptor too, of no lower priority
	SparedSuspension   SparedWhen = "suspension" // suspended, it keeps what the other needs
)

// clause continues the sentence of a reason. It is empty for nil.
func (s *Spared) clause() string {
	if s == nil {
		return ""
	}
	why := "its QOS " + s.QOS + " is not a preemptee"
	switch {
	case s.Cause == SparedByRank:
		why = "its QOS " + s.QOS + " yields only to a QOS of higher priority"
	case s.Cause == SparedSuspension:
		why = "suspension frees only its processors"
	case s.QOS == "":
		why = "it has no QOS, and so is not a preemptee"
	}
	return fmt.Sprintf("; job %s on %s cannot be preempted: %s", s.Job, s.Node, why)
}
