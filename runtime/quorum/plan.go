package quorum

import (
	"context"
	"errors"
	"slices"
	"time"
)

// Plan is the steps that would be taken if each went well, or why one of them would be refused.
func (hs Heads) Plan() (steps []Step, err error) {
	// A head needs ten steps at most.
	for range 10*len(hs) + 20 {
		step, err := hs.Next()
		if step == nil {
			return steps, err
		}
		steps = append(steps, *step)
		hs = hs.after(*step)
	}
	return steps, errors.New("the change of heads has no end")
}

// after is what would be observed after a step.
func (hs Heads) after(step Step) Heads {
	hs = slices.Clone(hs)
	var view *View
	if witness := hs.first(works); witness != nil {
		view = &View{witness.View.Cluster, slices.Clone(witness.View.Members)}
	}
	h := hs.first(func(h Head) bool { return h.Name == step.Host })
	switch step.Kind {
	case Start, Upgrade:
		h.Running = true
		h.Outdated = false
		if view == nil {
			view = hs.guessView()
		}
		h.View = view
	case Found:
		view = &View{Cluster: hs.unusedID()}
		h.Embedded = true // its server has started by now
		h.take(view, Member{ID: view.Cluster, Name: h.Name, URL: h.URL})
	case Join:
		h.Newcomer = !h.Server
		h.take(view, Member{ID: hs.unusedID(), Name: h.Name, URL: h.URL, Learner: true})
	case Promote:
		i := slices.IndexFunc(view.Members, func(m Member) bool { return m.ID == step.Member })
		view.Members[i].Learner = false
		h.View = view
	case Remove:
		view.Members = slices.DeleteFunc(view.Members, func(m Member) bool { return m.ID == step.Member })
	case MoveIn, MoveOut:
		h.Embedded = step.Kind == MoveOut
	case Dismiss:
		h.Server = false
	case Wipe, SetAside:
		*h = Head{Name: h.Name, URL: h.URL, Reached: true, Embedded: h.Embedded, Server: h.Server, Newcomer: h.Newcomer}
	}
	hs.share(view, step.Kind == Start)
	return hs
}

// take gives the head a running member.
func (h *Head) take(view *View, m Member) {
	view.Members = append(view.Members, m)
	h.Seat = &Seat{Name: m.Name, URL: m.URL, Cluster: view.Cluster, ID: m.ID}
	h.Running = true
	h.View = view
}

// share gives the view to the members that worked, or after a start to all that run, if they have a vote in it.
func (hs Heads) share(view *View, started bool) {
	for i := range hs {
		h := &hs[i]
		sees := works(*h) || started && h.Running && h.began()
		h.View = nil
		if sees && view != nil {
			if m, listed := view.member(h.Seat.ID); listed && !m.Learner {
				h.View = view
			}
		}
	}
}

// guessView stands in for the list that only a quorum can give. It is nil while too few members run.
func (hs Heads) guessView() *View {
	view := new(View)
	running := 0
	for i, h := range hs {
		switch {
		case h.began():
			view.Cluster = h.Seat.Cluster
			view.Members = append(view.Members, Member{ID: h.Seat.ID, Name: h.Name, URL: h.Seat.URL})
		case !h.Reached:
			view.Members = append(view.Members, Member{ID: hs.unusedID() + uint64(i), Name: h.Name, URL: h.URL})
		}
		if h.began() && h.Running {
			running++
		}
	}
	if running < majority(len(view.Members)) {
		return nil
	}
	return view
}

// unusedID is for a member that exists only in a plan.
func (hs Heads) unusedID() uint64 {
	var highest uint64
	for _, h := range hs {
		if h.Seat != nil {
			highest = max(highest, h.Seat.ID%(1<<32))
		}
		if h.View != nil {
			for _, m := range h.View.Members {
				highest = max(highest, m.ID%(1<<32))
			}
		}
	}
	return highest + 1
}

// Site is the heads themselves.
type Site interface {
	Observe(context.Context) (Heads, error)
	Take(context.Context, Step) error
}

// Drive takes steps until there is none, or the next is not among those allowed. It begins only what it could finish.
// A member needs a moment after a step, so a refusal counts only once it has lasted for patience.
func Drive(ctx context.Context, site Site, patience time.Duration, allowed func(Step) bool) error {
	var last Step
	for since := time.Now(); ; {
		heads, err := site.Observe(ctx)
		if err != nil {
			return err
		}
		steps, err := heads.Plan()
		switch {
		case len(steps) > 0 && !allowed(steps[0]):
			return nil
		case len(steps) > 0 && steps[0] == last:
			err = errors.New("a step on " + last.Host + " has had no effect; see journalctl -u 'torsion-*' there")
		case len(steps) > 0 && (err == nil || steps[0].Kind == Start):
			last = steps[0]
			if err := site.Take(ctx, last); err != nil {
				return err
			}
			since = time.Now()
			continue
		}
		if err == nil || time.Since(since) > patience {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(200 * time.Millisecond):
		}
	}
}
