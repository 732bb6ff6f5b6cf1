package httpapi

import (
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/head/internal/interactive"
	"github.com/torsion-hpc/torsion/runtime/head/internal/joboutput"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/relay"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Streams is the routes that join the caller to a job's node: its output, its tasks and its terminal.
type Streams struct {
	View        func() *state.View
	Store       store.Reader
	Relay       *relay.Relay
	Interactive *interactive.Watch
}

func (h *Streams) addTo(mux *router) {
	h.addOutput(mux)
	rawRoute(mux, socketOnly("POST /v1/jobs/{id}/task"), h.streamTask)
	rawRoute(mux, socketOnly("POST /v1/jobs/{id}/step"), h.streamStep)
	rawRoute(mux, socketOnly("POST /v1/jobs/{id}/terminal"), h.streamTerminal)
	rawRoute(mux, socketOnly("POST /v1/jobs/{id}/attach"), h.streamAttachment)
}

func attemptKey(j *job.Job) link.Key { return link.Key{Job: j.ID, Attempt: j.Attempt.Number} }

// connect joins the caller to a host's mom until either hangs up.
func (h *Streams) connect(w http.ResponseWriter, r request, host string, open link.Open) error {
	far, err := h.Relay.Dial(r.Context(), host, open)
	if err != nil {
		return codes.Answer(err)
	}
	return splice(w, far)
}

func splice(w http.ResponseWriter, far net.Conn) error {
	defer far.Close()
	// The client sends nothing more until it has the answer's head, so nothing is left in the buffer.
	near, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return err
	}
	defer near.Close()
	if _, err := io.WriteString(near, "HTTP/1.0 200 OK\r\n\r\n"); err == nil {
		link.Splice(near, far)
	}
	return nil
}

// awaitStart returns the job once its script's node has been told to start it, or it is complete.
func (h *Streams) awaitStart(r request, j *job.Job) (*job.Job, error) {
	for tick, giveUp := time.Tick(25*time.Millisecond), time.After(longestWait); !launched(j) && j.Phase != job.Complete; {
		select {
		case <-tick:
		case <-r.Context().Done():
			return nil, loop.ErrStopping
		case <-giveUp:
			return nil, api.Errorf(api.Busy, "the job has not started")
		}
		var err error
		j, err = h.View().AnyJob(h.Store, j.ID)
		if err != nil {
			return nil, err
		}
	}
	return j, nil
}

func launched(j *job.Job) bool { return j.Phase == job.Active && j.Attempt.Launched }

// streamOutput is qcat.
func (h *Streams) streamOutput(w http.ResponseWriter, r request, q *api.OutputQuery) error {
	j, err := visibleJob(h.Store, r, r.PathValue("id"), true)
	if err != nil {
		return err
	}
	output := joboutput.Reader{Dial: h.Relay.Dial, Store: h.Store, View: r.view, Caller: r.caller}
	if err := output.Check(j, *q); err != nil {
		return err
	}
	if q.Follow {
		j, err = h.awaitStart(r, j)
		if err != nil {
			return err
		}
	}
	far, err := output.Open(r.Context(), j, *q)
	if err != nil {
		return err
	}
	if r.caller.Remote() || r.Method != http.MethodPost {
		return copyOutput(w, r, far)
	}
	return splice(w, far)
}

// owned finds the caller's own job: not even a manager may run commands as its owner.
func (h *Streams) owned(r request) (*job.Job, error) {
	j, err := visibleJob(h.Store, r, r.PathValue("id"), true)
	if err == nil && r.caller.Name != j.Owner {
		return nil, api.Errorf(api.Unauthorized, "operation not permitted: the job is %s's", j.Owner)
	}
	return j, err
}

// streamTask is pbsdsh and the MPI launcher.
func (h *Streams) streamTask(w http.ResponseWriter, r request, t *api.Task) error {
	j, err := h.owned(r)
	if err != nil {
		return err
	}
	id := j.ID.On(r.view.Name())
	if !launched(j) {
		return api.Errorf(api.BadState, "job %s is not running", id)
	}
	parts := j.Attempt.Parts
	rank := slices.IndexFunc(parts, func(p job.Part) bool { return p.Node == t.Node })
	switch {
	case rank < 0:
		return api.Errorf(api.Unauthorized, "host %.80s is not one of the nodes of job %s", t.Node, id)
	case !r.view.Site.OneMachine && !slices.ContainsFunc(parts, func(p job.Part) bool { return p.Node == r.caller.Host }):
		return api.Errorf(api.Unauthorized, "only the nodes of job %s may start its tasks", id)
	case parts[rank].Stage >= job.Exited:
		return api.Errorf(api.BadState, "job %s has ended on %s", id, t.Node)
	}
	return h.connect(w, r, t.Node, link.Open{Key: attemptKey(j), Task: t})
}

// streamTerminal is qsub -I.
func (h *Streams) streamTerminal(w http.ResponseWriter, r request, t *api.Terminal) error {
	j, err := h.owned(r)
	if err != nil {
		return err
	}
	if !j.Interactive || r.caller.Host != j.SubmitHost {
		return api.Errorf(api.InvalidRequest, "the job is not an interactive one from %s", r.caller.Host)
	}
	leave := h.Interactive.Attend(j.ID)
	defer leave()
	j, err = h.awaitStart(r, j)
	if err != nil {
		return err
	}
	if j.Phase == job.Complete {
		return api.Errorf(api.BadState, "job %s has ended: %s", j.ID.On(r.view.Name()), wording.Comment(j.Remarks))
	}
	return h.connect(w, r, j.Attempt.Parts[0].Node, link.Open{Key: attemptKey(j), Terminal: t})
}
