package pbs

import (
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// MailPoints is the letters of qsub -m. 5, 8 and 9 ask for a reminder after that many tenths of the walltime.
type MailPoints string

// Asks reports whether they ask for mail on every such occasion. None at all stands for a.
func (p MailPoints) Asks(kind job.NoticeKind) bool {
	switch kind {
	case job.NoticeBegun:
		return p.has('b')
	case job.NoticeEnded:
		return p.has('e')
	case job.NoticeTimeUsed:
		return p.LastReminder(100) > 0
	}
	return p.has('a') || p == ""
}

// AsksOnFailure reports whether they ask for mail about an end that is no success.
func (p MailPoints) AsksOnFailure() bool { return p.has('f') }

// AsksOfElements reports whether they ask for mail about each element of an array, and not about the whole.
func (p MailPoints) AsksOfElements() bool { return p.has('j') }

// LastReminder is the highest percentage of the walltime, up to used, at which they ask for mail, or 0.
func (p MailPoints) LastReminder(used int) int {
	for _, tenths := range []byte{9, 8, 5} {
		if percent := 10 * int(tenths); percent <= used && p.has('0'+tenths) {
			return percent
		}
	}
	return 0
}

func (p MailPoints) has(letter byte) bool { return strings.IndexByte(string(p), letter) >= 0 }

var mailHeadlines = [...]string{
	job.NoticeBegun:   "Begun execution",
	job.NoticeEnded:   "Execution terminated",
	job.NoticeAborted: "Aborted by PBS Server",
}

// MailLines are those of TORQUE's mail, which users' filters match. The job has its fields for readers.
func MailLines(j *job.Job, server string, kind job.NoticeKind, reason string) []string {
	lines := []string{"PBS Job Id: " + j.ID.On(server), "Job Name:   " + j.Name}
	if j.Attempt != nil {
		lines = append(lines, "Exec host:  "+j.Attempt.ExecHost())
	}
	if kind == job.NoticeTimeUsed {
		return append(lines, fmt.Sprintf("Reached %d%% of its walltime of %s", j.Attempt.Reminded, j.Resources.Walltime))
	}
	lines = append(lines, mailHeadlines[kind])
	if reason != "" {
		lines = append(lines, reason)
	}
	if kind == job.NoticeBegun {
		return lines
	}
	if j.Exit != nil {
		lines = append(lines, fmt.Sprint("Exit_status=", ExitStatus(*j.Exit)))
	}
	if j.Attempt == nil || j.Phase != job.Complete {
		return lines
	}
	used := j.Attempt.Usage()
	lines = append(lines,
		fmt.Sprintf("resources_used.cput=%s", resource.Seconds(used.CPU)),
		fmt.Sprintf("resources_used.vmem=%dkb", used.VMem>>10),
		fmt.Sprintf("resources_used.walltime=%s", resource.Seconds(used.Wall)),
		fmt.Sprintf("resources_used.mem=%dkb", used.Mem>>10))
	if j.Attempt.Undelivered != "" {
		lines = append(lines, "Output not delivered: "+j.Attempt.Undelivered)
	}
	return lines
}
