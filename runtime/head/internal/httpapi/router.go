package httpapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/credentials"
	"github.com/torsion-hpc/torsion/runtime/head/internal/openapi"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/throttle"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	maxRequest    = 32 << 20
	jsonType      = "application/json"
	anyOtherRoute = "/"
	// requestTimeout is how long a client may take to send a request.
	requestTimeout = 30 * time.Second
)

// Routes is a group of routes with what they need, such as Jobs.
type Routes interface{ addTo(*router) }

// router is what all routes share: it identifies the caller, waits for their turn, reads the request, and answers a refused.
type router struct {
	http.ServeMux
	view     func() *state.View
	log      zerolog.Logger
	throttle throttle.Users
	unread   unread
	// operations is the routes, as they were added.
	operations []operation
}

func newRouter(view func() *state.View, log zerolog.Logger, groups ...Routes) *router {
	mux := &router{view: view, log: log}
	for _, group := range groups {
		group.addTo(mux)
	}
	addDescription(mux)
	serve(mux, reads(anyOtherRoute, ""), func(_ http.ResponseWriter, r request, _ *json.RawMessage) error {
		return api.Errorf(api.InvalidRequest, "this server has no route %s %.200s: it may be older than the command", r.Method, r.URL.Path)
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

// pathToLog is short, and ends before a token that was given in place of an id.
func (r request) pathToLog() string {
	path, _, _ := strings.Cut(r.URL.Path, api.TokenPrefix)
	return fmt.Sprintf("%.200s", path)
}

// route serves a call whose body, if it has one, and answer are JSON.
func route[In, Out any](mux *router, op operation, handle func(request, *In) (Out, error)) {
	handleCall(mux, answers[Out](jsonType, op), func(w http.ResponseWriter, r request, in *In) error {
		out, err := handle(r, in)
		if err == nil && !op.Changes {
			err = tokenEnded(r.Context())
		}
		if err != nil {
			return err
		}
		text, err := json.Marshal(out)
		if err != nil {
			return err
		}
		r.leave()
		w.Header().Set("Content-Type", jsonType)
		_ = mux.unread.write(w, r.caller.Name, append(text, '\n'), nil) // fails only if the client has gone
		return nil
	})
}

// rawRoute serves a call whose handler writes its own answer, unless it returns an error.
// Such a call may last, so it holds one of the user's turns only while its request is read.
func rawRoute[In any](mux *router, op operation, handle func(http.ResponseWriter, request, *In) error) {
	handleCall(mux, op, func(w http.ResponseWriter, r request, in *In) error {
		r.leave()
		return handle(w, r, in)
	})
}

func handleCall[In any](mux *router, op operation, handle func(http.ResponseWriter, request, *In) error) {
	op.In = reflect.TypeFor[In]()
	mux.operations = append(mux.operations, op)
	serve(mux, op, handle)
}

func serve[In any](mux *router, op operation, handle func(http.ResponseWriter, request, *In) error) {
	mux.HandleFunc(op.Pattern, func(w http.ResponseWriter, raw *http.Request) {
		r, in := request{Request: raw}, new(In)
		err := mux.admit(&r, op)
		if err == nil {
			defer r.leave()
			err = readBody(w, raw, in)
		}
		if err == nil && r.caller.Request != "" && raw.Context().Value(callKey{}).(origin).hungUp() {
			return
		}
		if err == nil {
			// r outlives the handler's use of the view, so a call that lasts would keep an old one in memory.
			withView := r
			withView.view = mux.view()
			err = handle(w, withView, in)
		}
		if err != nil {
			mux.refuse(w, r, err)
		}
	})
}

// admit finds out who calls, and waits for their turn.
func (mux *router) admit(r *request, op operation) (err error) {
	r.caller, err = r.Context().Value(callKey{}).(origin).identify()
	if err != nil {
		return err
	}
	if err := op.allows(r.caller); err != nil {
		return err
	}
	if err := op.checkParameters(r.URL); err != nil {
		return err
	}
	r.caller.Request = cmp.Or(r.caller.Request, r.Header.Get(api.KeyHeader))
	if len(r.caller.Request) > openapi.MaxKey {
		return api.Errorf(api.InvalidRequest, "%s is longer than %d bytes", api.KeyHeader, openapi.MaxKey)
	}
	r.leave, err = mux.throttle.Enter(r.Context(), r.caller.Name)
	return err
}

// readBody refuses a field that it does not know rather than ignore what a newer client asks for.
func readBody[In any](w http.ResponseWriter, r *http.Request, in *In) error {
	if r.ContentLength > maxRequest {
		return api.Errorf(api.InvalidRequest, "the request is larger than %d MiB", maxRequest>>20)
	}
	deadlines := http.NewResponseController(w)
	_ = deadlines.SetReadDeadline(time.Now().Add(requestTimeout)) // fails only if closed, as does the read
	defer func() { _ = deadlines.SetReadDeadline(time.Time{}) }()
	body := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxRequest))
	body.DisallowUnknownFields()
	if err := body.Decode(in); err != nil && !errors.Is(err, io.EOF) {
		return api.Errorf(api.InvalidRequest, "%.400v", err)
	}
	return nil
}

func (mux *router) refuse(w http.ResponseWriter, r request, err error) {
	if ended, ok := errors.AsType[*credentials.Refused](cmp.Or(tokenEnded(r.Context()), err)); ok {
		challenge(w, "invalid_token", ended.Cause)
		return
	}
	refused := codes.Answer(err)
	status := http.StatusBadRequest
	switch refused.Code {
	case api.UnknownJob, api.UnknownNode, api.UnknownQueue:
		status = http.StatusNotFound
	case api.Busy:
		status = http.StatusServiceUnavailable
	case api.Unauthorized, api.BadUser:
		status = http.StatusForbidden
		refused = withRightsElsewhere(refused, mux.view(), r.caller)
		mux.log.Warn().Err(err).Stringer("caller", r.caller).Str("path", r.pathToLog()).Msg("request refused")
	case api.SystemError:
		status = http.StatusInternalServerError
		mux.log.Error().Err(err).Stringer("caller", r.caller).Str("path", r.pathToLog()).Msg("request failed")
	}
	answer(w, status, refused)
}

func answer[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", jsonType)
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // fails only if the client has gone
}
