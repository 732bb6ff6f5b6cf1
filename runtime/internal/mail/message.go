package mail

import (
	"cmp"
	"fmt"
	"strings"

	gomail "github.com/wneessen/go-mail"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// compose writes the message. Of the user's text only checked addresses reach a header.
func (l letter) compose() (*gomail.Msg, error) {
	m := gomail.NewMsg(gomail.WithNoDefaultUserAgent())
	if err := m.From(qualified(l.settings.From, cmp.Or(l.settings.Domain, l.server))); err != nil {
		return nil, err
	}
	recipients := l.Job.MailUsers
	if len(recipients) == 0 {
		recipients = []string{l.Job.Owner}
	}
	for _, address := range recipients {
		if err := m.AddTo(qualified(address, cmp.Or(l.settings.Domain, l.Job.SubmitHost))); err != nil {
			return nil, err
		}
	}
	m.Subject("PBS JOB " + l.Job.ID.On(l.server))
	m.SetBulk()
	m.SetGenHeader("Auto-Submitted", "auto-generated")
	m.SetBodyString(gomail.TypeTextPlain, l.body(), gomail.WithPartEncoding(gomail.NoEncoding))
	return m, nil
}

func qualified(address, domain string) string {
	if strings.Contains(address, "@") {
		return address
	}
	return address + "@" + domain
}

// body has the lines of TORQUE's mail, which users' filters match.
func (l letter) body() string {
	var b strings.Builder
	// Lines stay within SMTP's limit of 998 bytes, and the user's text on its own line.
	line := func(format string, args ...any) {
		fmt.Fprintf(&b, "%.240s\r\n", strings.NewReplacer("\r", " ", "\n", " ").Replace(fmt.Sprintf(format, args...)))
	}
	j := l.Job
	line("PBS Job Id: %s", j.ID.On(l.server))
	line("Job Name:   %s", j.Name)
	if j.Attempt != nil {
		line("Exec host:  %s", j.Attempt.ExecHost())
	}
	line("%s", map[byte]string{'b': "Begun execution", 'e': "Execution terminated", 'a': "Aborted by PBS Server"}[l.Point])
	if l.Reason != "" {
		line("%s", l.Reason)
	}
	if l.Point == 'b' {
		return b.String()
	}
	if j.ExitStatus != nil {
		line("Exit_status=%d", *j.ExitStatus)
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
	if l.lastElement {
		line("No more mail will be sent about single elements of this array.")
	}
	return b.String()
}
