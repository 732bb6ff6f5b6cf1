// Package mail tells users about their jobs. The state machine's Outbox writes letters, which are stored
// with the change that causes them, and the Mailer sends them. Nothing that it does can delay a job.
package mail

import (
	"fmt"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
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
}

// Entry is a letter with its key in the store.
type Entry struct {
	Key string
	Letter
}

// body has the lines of TORQUE's mail, which users' filters match.
func body(n job.Notice, server string) string {
	var b strings.Builder
	// Lines stay within SMTP's limit of 998 bytes, and the user's text on its own line.
	line := func(format string, args ...any) {
		fmt.Fprintf(&b, "%.240s\r\n", strings.NewReplacer("\r", " ", "\n", " ").Replace(fmt.Sprintf(format, args...)))
	}
	j := n.Job
	line("PBS Job Id: %s", j.ID.On(server))
	line("Job Name:   %s", j.Name)
	if j.Attempt != nil {
		line("Exec host:  %s", j.Attempt.ExecHost())
	}
	line("%s", map[byte]string{'b': "Begun execution", 'e': "Execution terminated", 'a': "Aborted by PBS Server"}[n.Point])
	if n.Reason != "" {
		line("%s", n.Reason)
	}
	if n.Point == 'b' {
		return b.String()
	}
	if j.Exit != nil {
		line("Exit_status=%d", pbs.ExitStatus(*j.Exit))
	}
	if j.Attempt != nil && j.Phase == job.Complete {
		used := j.Attempt.Usage()
		line("resources_used.cput=%s", resource.Seconds(used.CPU))
		line("resources_used.vmem=%dkb", used.VMem>>10)
		line("resources_used.walltime=%s", resource.Seconds(used.Wall))
		line("resources_used.mem=%dkb", used.Mem>>10)
		if j.Attempt.Undelivered != "" {
			line("Output not delivered: %s", j.Attempt.Undelivered)
		}
	}
	return b.String()
}
