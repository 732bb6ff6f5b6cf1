package head_test

import (
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/headtest"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
	"github.com/torsion-hpc/torsion/test/smtptest"
)

func TestTheMailAtAJobsEndHasItsReview(t *testing.T) {
	port, inbox := smtptest.Start(t)
	config := headtest.Spec()
	config.Mail = spec.Mail{Enabled: true, From: "adm", Relay: &spec.Relay{Host: "127.0.0.1", Port: port, TLS: "none"}}
	r := headtest.New(t, config)
	n1 := r.Session("n1")
	alice := r.As("alice", "login")
	for _, points := range []string{"n", "n", "e"} {
		s := headtest.Submission()
		s.MailPoints, s.Resources.Walltime = points, 10*3600
		_, err := alice.Submit(t.Context(), s)
		headtest.Must(t, err)
		start := r.Order(n1, func(o link.Order) bool { return o.Start != nil }).Start
		headtest.Must(t, link.Send(n1, link.Report{Progress: []link.Progress{{
			Key: headtest.AttemptKey(start.Job), Stage: job.Finished,
			Usage: job.Usage{CPU: 30 * time.Minute, Wall: time.Hour}, Result: &job.Result{Cause: job.ScriptEnded},
		}}}))
	}
	text := strings.ReplaceAll((<-inbox).Text, "\r\n", "\n")
	review, err := alice.Review(t.Context(), "2")
	headtest.Must(t, err)
	want := `Outcome:    it succeeded, after 01:00:00
Processors: 50% of 1 processor (00:30:00 of processor time)
Memory:     not measured
Walltime:   10% of 10:00:00 (01:00:00)
Suggested:  -l walltime=01:30:00 would have been enough for 3 like jobs
Start:      submitted now, that would start at once, no sooner than this job's request`
	if got := strings.Join(review.Lines, "\n"); got != want || !strings.Contains(text, "\n\n"+want) {
		t.Errorf("the review is\n%s\nand the mail\n%s", got, text)
	}
}
