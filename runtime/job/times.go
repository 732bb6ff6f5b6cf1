package job

import "time"

// OrderTimes keeps a job's times in the order of its life, though the server's clock was stepped back
// between two of them. An attempt's start stays as it is, since its nodes and its start record have it:
// what came before moves back to it, and the end moves on.
func (j *Job) OrderTimes() {
	if !j.Eligible.IsZero() {
		j.Eligible = latest(j.Eligible, j.Queued)
	}
	switch j.Phase {
	case Active:
		for _, t := range []*time.Time{&j.Created, &j.Queued, &j.Eligible} {
			if t.Round(0).After(j.Attempt.Started) {
				*t = j.Attempt.Started
			}
		}
	case Complete:
		j.Ended = latest(j.Ended, j.Created, j.Queued, j.Eligible)
		if j.Attempt != nil {
			j.Ended = latest(j.Ended, j.Attempt.End(j.Ended))
		}
	}
}

// End is when an attempt ended, of which the server heard at now. It is reckoned from the start
// and the walltime used, so that neither a step of this clock nor a node's skewed one shortens it.
func (a *Attempt) End(now time.Time) time.Time {
	worked := a.Started.Round(0).Add(a.Parts[0].Usage.Wall)
	end := worked.Add(max(0, a.Paused))
	if end.After(now) {
		return latest(worked, now)
	}
	return end
}

// latest goes by the wall clock, as users see it, and not by the monotonic one.
func latest(t time.Time, others ...time.Time) time.Time {
	for _, other := range others {
		if other.Round(0).After(t) {
			t = other
		}
	}
	return t
}
