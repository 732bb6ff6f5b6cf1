package legacy

import (
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Lack marks a node's result that is about the job's owner. It must come before Result.
func Lack(r *job.Result) {
	if r == nil || r.Exit != (job.Exit{}) {
		return
	}
	r.Lacks = lackIn(r.Cause, r.Message)
	if r.Lacks != "" && r.Cause == job.NodeFault {
		r.Cause = job.Postponed
	}
}

// lackIn knows the sentences in which nodes of the first release said what they lacked.
func lackIn(cause job.Cause, sentence string) job.Lack {
	begins := func(words string) bool { return strings.HasPrefix(sentence, words) }
	switch {
	case cause == job.Rejected && begins("user "), cause == job.NodeFault && begins("look up "):
		return job.LacksAccount
	case cause == job.NodeFault && begins("cannot start in ") && strings.HasSuffix(sentence, "as if their file system were not mounted"):
		return job.LacksHomes
	case cause == job.NodeFault && (begins("cannot start in ") || begins("cannot keep the output: ")),
		cause == job.Postponed && begins("cannot start in the home folder "):
		return job.LacksOther
	}
	return ""
}
