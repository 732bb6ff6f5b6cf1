package lookback

import (
	"fmt"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// lines words a review. forecast is whether its suggestion's waits were worked out.
func lines(review *api.Review, s study, forecast bool) []string {
	var out []string
	add := func(label, text string) {
		if text != "" {
			out = append(out, fmt.Sprintf("%-12s%s", label+":", text))
		}
	}
	r := &s.row
	if s.job.Array == nil {
		add("Outcome", ending(s.job, r))
	} else {
		add("Outcome", arrayEnding(s))
	}
	add("Reason", reason(s.job))
	for _, outcome := range api.JobOutcomes() {
		if indices := review.ByOutcome[outcome]; outcome != api.Succeeded && !indices.IsZero() {
			add("Elements", string(outcome)+": "+shortened(indices.String()))
		}
	}
	if r.Used.Wall <= 0 {
		return out
	}
	add("Processors", processors(r))
	add("Memory", memory(r))
	add("GPUs", gpus(r))
	add("Walltime", walltime(r))
	add("Suggested", suggestion(review))
	if forecast {
		add("Start", sooner(review.Suggestion))
	}
	return out
}

func shortened(indices string) string {
	const most = 120
	if len(indices) <= most {
		return indices
	}
	return indices[:strings.LastIndexByte(indices[:most], ',')] + " and more"
}

var endings = map[job.ExitKind]string{
	job.ExitStopped:         "it was stopped by the server",
	job.ExitDeleted:         "it was deleted while it ran",
	job.ExitPreempted:       "it was preempted by another job",
	job.ExitOverWalltime:    "it ran out of walltime, and was killed",
	job.ExitOverMemory:      "it ran out of memory, and was killed",
	job.ExitOverCPUTime:     "it ran out of processor time (cput), and was killed",
	job.ExitOverFileSize:    "it wrote a file larger than its limit, and was killed",
	job.ExitOutputLost:      "it failed, because some of its output could not be written",
	job.ExitStartFailed:     "it could not be started",
	job.ExitNotStarted:      "it could not be started",
	job.ExitNoShell:         "its shell could not be started",
	job.ExitPrologueRefused: "the prologue refused to let it start",
	job.ExitLost:            "it was lost with its node, so nobody knows how it ended",
}

func ending(j *job.Job, r *history.Row) string {
	var text string
	// A job whose dependency has failed has the exit of a deleted run, without that run.
	unmet := slices.ContainsFunc(j.Remarks, func(e job.Event) bool { return e.Kind == job.EventDependencyFailed })
	switch e := j.Exit; {
	case (e == nil || unmet) && j.Attempt == nil:
		return "it was deleted before it started"
	case e == nil || unmet:
		return "it was deleted while it waited to run again"
	case e.Succeeded():
		text = "it succeeded"
	case e.Kind == job.ExitNormal:
		text = fmt.Sprint("it failed with exit code ", e.Code, codeHints[e.Code])
	case e.Kind == job.ExitSignalled:
		text = "it was ended by " + signal(e.Signal)
	case e.Kind == job.ExitSignalSent:
		text = "it was ended by " + signal(e.Signal) + ", sent with qsig"
	case endings[e.Kind] != "":
		text = endings[e.Kind]
	default:
		text = "it failed"
	}
	if r.Used.Wall > 0 {
		text += ", after " + clock(r.Used.Wall)
	}
	if j.Attempt != nil && j.Attempt.Number > 1 {
		text += fmt.Sprint(" of run ", j.Attempt.Number)
	}
	return text
}

// codeHints are what a shell means by an exit code.
var codeHints = map[int]string{
	126: " (from a shell: a command cannot be executed)",
	127: " (from a shell: a command was not found)",
	134: " (from a shell: a command aborted)",
	137: " (from a shell: a command was killed, often for lack of memory)",
	139: " (from a shell: a command had a segmentation fault)",
}

func signal(number int) string { return fmt.Sprintf("signal %d (%v)", number, syscall.Signal(number)) }

func arrayEnding(s study) string {
	a := s.job.Array
	deleted := s.elements.byOutcome[api.Deleted].Len()
	text := fmt.Sprintf("%s: %d succeeded, %d failed, %d deleted",
		count(a.Indices.Len(), "element"), a.Succeeded, max(0, a.Failed+a.Cancelled.Len()-deleted), deleted)
	if s.job.Phase != job.Complete {
		text += fmt.Sprintf(", %d yet to finish", a.Pending.Len()+a.Unfinished)
	}
	if s.elements.forgotten > 0 {
		text += fmt.Sprintf("; the history lacks %d of them", s.elements.forgotten)
	}
	return text
}

// reason is what the server or the node had to say of the end.
func reason(j *job.Job) string {
	// The remark of a script that ended by itself still tells of its start.
	if a := j.Attempt; j.Exit != nil && a != nil && a.Result != nil && a.Result.Cause == job.ScriptEnded {
		if undelivered := a.WhyUndelivered(); undelivered != nil {
			return wording.Event(&job.Event{Kind: job.EventUndelivered, Cause: undelivered})
		}
		return ""
	}
	aboutStart := func(e job.Event) bool { return e.Kind == job.EventStarted }
	return wording.Comment(slices.DeleteFunc(slices.Clone(j.Remarks), aboutStart))
}

func processors(r *history.Row) string {
	if r.Percent.Procs == nil {
		return ""
	}
	text := fmt.Sprintf("%d%% of %s", *r.Percent.Procs, count(r.Procs, "processor"))
	if r.Elements != nil {
		text += " each"
	}
	return text + " (" + clock(r.Used.CPU) + " of processor time)"
}

func memory(r *history.Row) string {
	switch {
	case r.Used.Mem == 0:
		return "not measured"
	case r.Percent.Mem == nil:
		return size(r.Used.Mem) + " at the peak; none was asked for"
	}
	return fmt.Sprintf("%d%% of %s (%s at the peak)", *r.Percent.Mem, size(r.Mem), size(r.Used.Mem))
}

func gpus(r *history.Row) string {
	switch {
	case r.GPUs == 0:
		return ""
	case r.Percent.GPUs == nil:
		return count(r.GPUs, "GPU") + ", whose use was not measured"
	}
	return fmt.Sprintf("%d%% of %s (%s of their memory at the peak)", *r.Percent.GPUs, count(r.GPUs, "GPU"), size(r.Used.GPU.Mem))
}

func walltime(r *history.Row) string {
	used := clock(r.Used.Wall)
	if r.Elements != nil {
		used += " at the most"
	}
	if r.Percent.Walltime == nil {
		return used + "; there was no limit"
	}
	return fmt.Sprintf("%d%% of %s (%s)", *r.Percent.Walltime, r.Walltime, used)
}

func suggestion(review *api.Review) string {
	switch {
	case review.LikeJobs < leastLike:
		return fmt.Sprintf("nothing until %d like jobs have succeeded; so far %d", leastLike, review.LikeJobs)
	case review.Suggestion == nil:
		return fmt.Sprintf("nothing smaller, going by %d like jobs", review.LikeJobs)
	}
	var items []string
	for name, text := range review.Suggestion.Resources.All() {
		items = append(items, name+"="+text)
	}
	return fmt.Sprintf("-l %s would have been enough for %d like jobs", strings.Join(items, ","), review.LikeJobs)
}

func sooner(s *api.Suggestion) string {
	if s.Wait == nil {
		return "the scheduler has no date for that request now"
	}
	text := "submitted now, that would start at once"
	if *s.Wait > 0 {
		text = fmt.Sprint("submitted now, that would start in ", *s.Wait)
	}
	switch {
	case s.WaitAsAsked == nil:
		return text + ", while this job's request has no date"
	case *s.WaitAsAsked > *s.Wait:
		return fmt.Sprint(text, ", ", *s.WaitAsAsked-*s.Wait, " sooner than this job's request")
	}
	return text + ", no sooner than this job's request"
}

func clock(d time.Duration) string { return resource.Seconds(d.Round(time.Second)).String() }

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprint(n, " ", noun, "s")
}

// size is in the units of qsub -l.
func size(bytes int64) string {
	n, unit := float64(bytes)/1024, 0
	for n >= 1024 && unit < 4 {
		n /= 1024
		unit++
	}
	return fmt.Sprintf("%s%cb", strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0"), "kmgtp"[unit])
}
