// Package mail tells users about their jobs. The state machine's Outbox writes letters, which are stored
// with the change that causes them, and the Mailer sends them. Nothing that it does can delay a job.
package mail

import (
	"fmt"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Letter is a message as the store holds it. Addresses are completed when it is sent, by the settings of that time.
type Letter struct {
	Written    time.Time `json:"written"`
	Job        string    `json:"job"` // with the server's name
	Owner      string    `json:"owner"`
	SubmitHost string    `json:"submitHost"`
	// To is the recipients that have yet to get it.
	To   []string `json:"to"`
	Body string   `json:"body"`
	// Finished has the job's review added when the letter is sent, since that reads the store.
	Finished bool `json:"finished,omitempty"`
}

// Entry is a letter with its key in the store.
type Entry struct {
	Key string
	Letter
}

var lineEnds = strings.NewReplacer("\r", " ", "\n", " ")

func body(n job.Notice, server string) string {
	j := *n.Job
	j.Events = nil
	wording.Fill(&j)
	return asText(pbs.MailLines(&j, server, n.Kind, wording.Comment(n.Reason)))
}

// text is the body as it is sent.
func (l Letter) text(s Settings) string {
	if !l.Finished || s.Review == nil {
		return l.Body
	}
	return l.Body + "\r\n" + asText(s.Review(l.Job))
}

func asText(lines []string) string {
	var b strings.Builder
	for _, line := range lines {
		// Lines stay within SMTP's limit of 998 bytes, and the user's text on its own line.
		fmt.Fprintf(&b, "%.240s\r\n", lineEnds.Replace(line))
	}
	return b.String()
}
