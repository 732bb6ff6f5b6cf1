// Package maui has Maui's words for the states and flags of jobs and of qualities of service.
package maui

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// JobState is the STATE column of showq.
func JobState(j *job.Job, now time.Time) string {
	switch {
	case j.Phase == job.Complete:
		return "Completed"
	case j.Phase == job.Active:
		return map[job.State]string{job.StateRunning: "Running", job.StateSuspended: "Suspended", job.StateExiting: "Exiting"}[j.State(now)]
	case j.Array != nil && j.Array.Pending.IsZero():
		return "Running"
	case j.Holds&job.BatchHold != 0:
		return "BatchHold"
	case j.Holds&job.SystemHold != 0:
		return "SystemHold"
	case j.Holds == job.DeferHold:
		return "Deferred"
	case j.AllHolds() != 0:
		return "Hold"
	}
	return "Idle"
}

// JobPolicy is what the site's policy makes of a job.
type JobPolicy struct {
	Preemptor, Preemptee bool
	// Reservation is the one in which the job must run, if any.
	Reservation string
}

// JobFlags are those that checkjob lists, in order.
func JobFlags(j *job.Job, policy JobPolicy) []string {
	return chosen(
		flag{"ADVRES:" + policy.Reservation, policy.Reservation != ""},
		flag{"DEDICATEDNODE", j.Exclusive},
		flag{"INTERACTIVE", j.Interactive},
		flag{"PREEMPTEE", policy.Preemptee},
		flag{"PREEMPTOR", policy.Preemptor},
		flag{"RESTARTABLE", j.Rerunnable()},
	)
}

// QOSFlags are those that diagnose -Q lists, in order.
func QOSFlags(q spec.QOS) []string {
	return chosen(
		flag{"DEDICATED", q.Exclusive},
		flag{"EXEMPT", q.Exempt},
		flag{"PREEMPTEE", q.Preemptee},
		flag{"PREEMPTOR", q.Preemptor},
	)
}

type flag struct {
	name string
	set  bool
}

func chosen(flags ...flag) (names []string) {
	for _, f := range flags {
		if f.set {
			names = append(names, f.name)
		}
	}
	return names
}
