package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// submitsFor reports whether the viewer may submit a job in the name of this one's owner.
func (w viewer) submitsFor(j *job.Job) bool {
	return w.LoggedIn && w.Caller.Name == j.Owner || w.has(access.Manager)
}

// repeatable reports whether the viewer may submit the job again, and the server has what that takes.
func (s *Site) repeatable(v visit, j *job.Job) (bool, error) {
	if !v.viewer.submitsFor(j) || j.Interactive || j.Phase != job.Complete && j.Array == nil {
		return false, nil
	}
	return records.HasPayload(s.store, j.ID)
}

// Buttons is what the viewer may do to the job as it stands.
func (p *jobPage) Buttons(w viewer) (buttons []button) {
	j := p.Job
	add := func(label, verb string, atOnce bool) {
		buttons = append(buttons, button{label, jobPath(j.ID) + "/" + verb, atOnce})
	}
	finished := j.Phase == job.Complete
	if !finished && w.oversees(j) {
		if j.Phase == job.Waiting && j.Holds&job.UserHold == 0 {
			add("Hold", "hold", true)
		}
		holds := holdsOn(j)
		if holds&job.UserHold != 0 {
			add("Release", "release", true)
		}
		if others := holds &^ job.UserHold; others != 0 && w.has(access.Operator) {
			add("Release "+namesOf(others), "release?holds="+others.String(), true)
		}
	}
	runs := j.Phase == job.Active && j.Attempt.Stop == nil && j.Attempt.Result == nil || j.Array != nil && j.Array.Running > 0
	if runs && j.Rerunnable() && w.controls(j) {
		add("Run again", "requeue", false)
	}
	if finished && p.repeatable {
		add("Run again", "repeat", false)
	}
	failed := func(part portion) bool { return part.Class == "failed" }
	if p.Progress != nil && slices.ContainsFunc(p.Progress.Parts, failed) && p.repeatable {
		add("Run failed elements again", "resubmit", false)
	}
	if !finished && w.oversees(j) {
		add("Delete", "delete", false)
	}
	return buttons
}

// holdsOn includes the holds on some of an array's pending elements.
func holdsOn(j *job.Job) job.Holds {
	holds := j.Holds
	if j.Array != nil {
		for _, some := range j.Array.Held {
			holds |= some.Hold
		}
	}
	return holds
}

func namesOf(holds job.Holds) string { return "the " + strings.Join(holds.Names(), " and ") + " hold" }

// askAbout begins a question about the job of the path.
func (s *Site) askAbout(v visit, may func(*job.Job) bool, label string) (*question, *job.Job, error) {
	j, err := s.findJob(v)
	if err != nil {
		return nil, nil, err
	}
	if !may(j) {
		return nil, nil, problem{http.StatusForbidden, "You may not do this to another user's job."}
	}
	title := fmt.Sprintf("%s: job %s, %s", label, j.ID, j.Name)
	if j.Owner != v.viewer.Caller.Name {
		title += ", of " + j.Owner
	}
	return &question{Title: title, Button: label, Back: jobPath(j.ID)}, j, nil
}

// onJob acts on the job of the path. The id is read first, since the API takes "all" for every job.
func onJob(do func(context.Context, visit, *api.Client, job.ID) (outcome, error)) doing {
	return func(ctx context.Context, v visit, c *api.Client) (outcome, error) {
		id, err := v.view.ParseID(v.PathValue("id"))
		if err != nil {
			return outcome{}, err
		}
		return do(ctx, v, c, id)
	}
}

func (s *Site) askToDelete(v visit) (*question, error) {
	q, j, err := s.askAbout(v, v.viewer.oversees, "Delete")
	if err != nil {
		return nil, err
	}
	switch {
	case j.Phase == job.Complete:
		q.Button = ""
		q.Refusal = "It has finished already."
	case j.Array != nil:
		q.Text = "Every unfinished element of the array is deleted, and those that run are stopped. This cannot be undone."
	case j.Phase == job.Active:
		q.Text = "It is running, and will be stopped. This cannot be undone."
	default:
		q.Text = "It leaves the queue, or is stopped if it has started meanwhile. This cannot be undone."
	}
	return q, nil
}

func deleteJob(ctx context.Context, _ visit, c *api.Client, id job.ID) (outcome, error) {
	return outcome{jobPath(id), "You have deleted this job."}, c.Delete(ctx, id.String(), api.Deletion{})
}

func (s *Site) askToHold(v visit) (*question, error) {
	q, _, err := s.askAbout(v, v.viewer.oversees, "Hold")
	if err != nil {
		return nil, err
	}
	q.Text = "It will not start until it is released. What runs already runs on."
	return q, nil
}

func holdJob(ctx context.Context, _ visit, c *api.Client, id job.ID) (outcome, error) {
	done := outcome{jobPath(id), "You have put a hold on this job. It does not stop what runs already."}
	return done, c.Hold(ctx, id.String(), api.HoldChange{Holds: job.UserHold})
}

func holdsToRelease(v visit) (job.Holds, error) {
	holds, err := job.ParseHolds(cmp.Or(v.FormValue("holds"), job.UserHold.String()))
	if err != nil || holds.Names() == nil {
		return 0, problem{http.StatusBadRequest, "There is no such kind of hold."}
	}
	return holds, nil
}

func (s *Site) askToRelease(v visit) (*question, error) {
	holds, err := holdsToRelease(v)
	if err != nil {
		return nil, err
	}
	q, _, err := s.askAbout(v, v.viewer.oversees, "Release")
	if err != nil {
		return nil, err
	}
	q.Text = "This lifts " + namesOf(holds) + "."
	return q, nil
}

func releaseJob(ctx context.Context, v visit, c *api.Client, id job.ID) (outcome, error) {
	holds, err := holdsToRelease(v)
	if err != nil {
		return outcome{}, err
	}
	return outcome{jobPath(id), "You have released " + namesOf(holds) + "."}, c.Release(ctx, id.String(), api.HoldChange{Holds: holds})
}

func (s *Site) askToRequeue(v visit) (*question, error) {
	q, j, err := s.askAbout(v, v.viewer.controls, "Run again")
	if err != nil {
		return nil, err
	}
	q.Text = "It is stopped, goes back to its queue, and starts from the beginning."
	if j.Array != nil {
		q.Text = "Each running element is stopped, goes back to its queue, and starts from the beginning."
	}
	return q, nil
}

// requeueJob is qrerun for an operator, which keeps the job's place in line, and scontrol requeue for its owner.
func requeueJob(ctx context.Context, v visit, c *api.Client, id job.ID) (outcome, error) {
	done := outcome{jobPath(id), "You have sent this job back to its queue."}
	if v.viewer.has(access.Operator) {
		return done, c.Rerun(ctx, id.String())
	}
	return done, c.Requeue(ctx, id.String(), api.Requeuing{})
}

// askToSubmit completes a question about what prepare would submit, or says why it cannot.
func (s *Site) askToSubmit(v visit, label string, prepare func(id string) (*api.Submission, error)) (*question, error) {
	q, j, err := s.askAbout(v, v.viewer.submitsFor, label)
	if err != nil {
		return nil, err
	}
	sub, err := prepare(j.ID.String())
	if refused, ok := errors.AsType[problem](inWords(err)); ok {
		q.Button = ""
		q.Refusal = refused.Text
		return q, nil
	}
	if err != nil {
		return nil, err
	}
	what := "job"
	if !sub.Indices.IsZero() {
		what = fmt.Sprintf("array of %s (%s)", format.Counted(sub.Indices.Len(), "element"), cut(sub.Indices.String()))
	}
	q.Text = "This submits a new " + what + " with the same script, environment and options, but no dependencies."
	q.Fields = []field{
		{Name: "walltime", Label: "Walltime", Type: "text", Hint: "Such as 8:00:00. Empty asks for the same as before."},
		{Name: "mem", Label: "Memory", Type: "text", Hint: "Such as 16gb. Empty asks for the same as before."},
	}
	return q, nil
}

// newResources is what the form asks for in place of the old request.
func newResources(v visit) (asked resource.List, err error) {
	for _, name := range []string{"walltime", "mem"} {
		text := strings.TrimSpace(v.Form.Get(name))
		if text == "" {
			continue
		}
		if err := asked.Set(name, text); err != nil {
			return asked, problem{http.StatusBadRequest, fmt.Sprintf("The request for %s cannot be read: %.200v.", name, err)}
		}
	}
	return asked, nil
}

func (s *Site) askToRepeat(v visit) (*question, error) {
	return s.askToSubmit(v, "Run again", s.asker(v).Repetition)
}

func repeatJob(ctx context.Context, v visit, c *api.Client, id job.ID) (outcome, error) {
	asked, err := newResources(v)
	if err != nil {
		return outcome{}, err
	}
	again, err := api.Call[api.Receipt](ctx, c, http.MethodPost, api.JobPath(id.String(), "repeat"), &asked)
	return outcome{jobPath(again.ID), fmt.Sprintf("You have submitted job %s again, as this one.", id)}, err
}

func (s *Site) askToResubmit(v visit) (*question, error) {
	return s.askToSubmit(v, "Run failed elements again", func(id string) (*api.Submission, error) {
		return s.asker(v).Resubmission(id, api.Resubmission{})
	})
}

func resubmitFailed(ctx context.Context, v visit, c *api.Client, id job.ID) (outcome, error) {
	asked, err := newResources(v)
	if err != nil {
		return outcome{}, err
	}
	again, err := c.Resubmit(ctx, id.String(), api.Resubmission{Resources: asked})
	return outcome{jobPath(again.ID), fmt.Sprintf("You have submitted the failed elements of %s again, as this array.", id)}, err
}
