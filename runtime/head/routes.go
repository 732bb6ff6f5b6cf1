package head

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	maxRequest = 32 << 20
	maxKey     = 64
)

func (s *server) routes() http.Handler {
	mux := http.NewServeMux()
	s.listRoutes(mux)
	s.jobRoutes(mux)
	s.clusterRoutes(mux)
	s.configRoutes(mux)
	s.policyRoutes(mux)
	s.streamRoutes(mux)
	s.webRoutes(mux)
	route(s, mux, "/", func(r request, _ *api.None) (api.None, error) {
		return api.None{}, api.Errorf(api.InvalidRequest, "this server has no route %s %.200s: it may be older than the command", r.Method, r.URL.Path)
	})
	return mux
}

// request is a call from a known user, with the state as it was on arrival.
type request struct {
	*http.Request
	caller access.Caller
	view   *state.View
	// leave gives up the user's turn early, for a call that is about to wait.
	leave func()
}

// jobID is the {id} of the route.
func (r request) jobID() (job.ID, error) { return r.view.ParseID(r.PathValue("id")) }

// route serves a call whose body, if it has one, and answer are JSON.
func route[In, Out any](s *server, mux *http.ServeMux, pattern string, handle func(request, *In) (Out, error)) {
	handleCall(s, mux, pattern, func(w http.ResponseWriter, r request, in *In) error {
		out, err := handle(r, in)
		if err != nil {
			return err
		}
		text, err := json.Marshal(out)
		if err != nil {
			return err
		}
		r.leave()
		w.Header().Set("Content-Type", "application/json")
		_ = s.unread.write(w, r.caller.Name, append(text, '\n'), nil) // fails only if the client has gone
		return nil
	})
}

// rawRoute serves a call whose handler writes its own answer, unless it returns an error.
// Such a call may last, so it holds one of the user's turns only while its request is read.
func rawRoute[In any](s *server, mux *http.ServeMux, pattern string, handle func(http.ResponseWriter, request, *In) error) {
	handleCall(s, mux, pattern, func(w http.ResponseWriter, r request, in *In) error {
		r.leave()
		return handle(w, r, in)
	})
}

func handleCall[In any](s *server, mux *http.ServeMux, pattern string, handle func(http.ResponseWriter, request, *In) error) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, raw *http.Request) {
		r, in := request{Request: raw}, new(In)
		err := s.letIn(&r)
		if err == nil {
			defer r.leave()
			err = readBody(w, raw, in)
		}
		if err == nil && r.caller.Request != "" && raw.Context().Value(callKey{}).(*call).hungUp() {
			return
		}
		if err == nil {
			// r outlives the handler's use of the view, so a call that lasts would keep an old one in memory.
			withView := r
			withView.view = s.view.Load()
			err = handle(w, withView, in)
		}
		if err != nil {
			s.refuse(w, r, err)
		}
	})
}

// letIn finds out who calls, and waits for their turn.
func (s *server) letIn(r *request) (err error) {
	if r.caller, err = r.Context().Value(callKey{}).(*call).identify(); err != nil {
		return err
	}
	if r.caller.Request = r.Header.Get(api.KeyHeader); len(r.caller.Request) > maxKey {
		return api.Errorf(api.InvalidRequest, "%s is longer than %d bytes", api.KeyHeader, maxKey)
	}
	r.leave, err = s.throttle.enter(r.Context(), r.caller.Name)
	return err
}

// readBody refuses a field that it does not know rather than ignore what a newer client asks for.
func readBody[In any](w http.ResponseWriter, r *http.Request, in *In) error {
	if r.ContentLength > maxRequest {
		return api.Errorf(api.InvalidRequest, "the request is larger than %d MiB", maxRequest>>20)
	}
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Now().Add(greetingTimeout)) // fails only if closed, as does the read
	defer func() { _ = deadlines.SetReadDeadline(time.Time{}) }()
	body := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest))
	body.DisallowUnknownFields()
	if err := body.Decode(in); err != nil && !errors.Is(err, io.EOF) {
		return api.Errorf(api.InvalidRequest, "%.400v", err)
	}
	return nil
}

func (s *server) refuse(w http.ResponseWriter, r request, err error) {
	refusal := codes.Answer(err)
	status := http.StatusBadRequest
	switch refusal.Code {
	case api.UnknownJob, api.UnknownNode, api.UnknownQueue:
		status = http.StatusNotFound
	case api.Busy:
		status = http.StatusServiceUnavailable
	case api.Unauthorized, api.BadUser:
		status = http.StatusForbidden
		s.Log.Warn().Err(err).Stringer("caller", r.caller).Str("path", r.URL.Path).Msg("request refused")
	case api.SystemError:
		status = http.StatusInternalServerError
		s.Log.Error().Err(err).Stringer("caller", r.caller).Str("path", r.URL.Path).Msg("request failed")
	}
	answer(w, status, refusal)
}

func answer[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}

// change makes a change of state once, however often the client repeats the request.
// It returns when all of the change is stored, which for many jobs takes several commits.
func (s *server) change(r request, apply func(*state.State) error) (api.None, error) {
	var sweep *state.Sweep
	err := s.do(func(m *state.State) (err error) {
		sweep, err = m.Once(r.caller, func() error { return apply(m) })
		return err
	})
	for done := false; err == nil && sweep != nil && !done; {
		err = s.do(func(m *state.State) (err error) {
			done, err = m.Outcome(sweep)
			return err
		})
	}
	return api.None{}, err
}
