package web

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"html/template"
	"net/http"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/codes"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
)

// question is the page of an action: what it will do, and a form. The page does not update itself.
type question struct {
	Title, Text string
	Fields      []field
	// Button is "" if the action is not possible, and Refusal then says why.
	Button string
	// Back is the page that offers the action, as a path from the front page.
	Back    string
	Refusal string
}

type field struct{ Name, Label, Type, Value, Hint string }

// outcome is what an action did, in words, and the page that says so.
type outcome struct{ page, text string }

// deed is an action that a page offers.
type deed struct {
	// ask gives the question to those who may, and a problem to the others.
	ask func(visit) (*question, error)
	do  doing
}

// doing checks no right: it calls the API as the viewer, as a command would.
type doing func(context.Context, visit, *api.Client) (outcome, error)

// newFormKey tells one showing of a form from all others.
func newFormKey() string { return rand.Text() }

// offer serves a deed: GET asks, and POST acts.
func (s *Site) offer(l lane, page *template.Template, pattern string, d deed) {
	// show puts the question, again if an answer to it was refused.
	show := func(w http.ResponseWriter, v visit, refused *problem) {
		var q *question
		err := l.inTurn(v.Request, func() (err error) {
			if !v.viewer.LoggedIn {
				return needsLogin
			}
			q, err = d.ask(v)
			return err
		})
		status := http.StatusOK
		switch {
		case refused != nil && (err != nil || refused.Status == http.StatusForbidden):
			err = *refused
		case refused != nil:
			status = refused.Status
			q.Refusal = refused.Text
			q.keep(v)
		}
		var text bytes.Buffer
		if err == nil {
			f := framed(v, "question", q)
			f.Still = true
			err = page.Execute(&text, f)
		}
		if err != nil {
			p := s.problemOf(v.Request, err)
			s.Refuse(w, v.Request, p.Status, p.Text)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(status)
		_, _ = text.WriteTo(w) // fails only if the viewer has gone
	}
	s.handle("GET "+pattern, func(w http.ResponseWriter, r *http.Request) { show(w, s.visitOf(r), nil) })
	s.handle("POST "+pattern, func(w http.ResponseWriter, r *http.Request) {
		v := s.visitOf(r)
		next, err := act(v, func(v visit) (string, error) { return s.carryOut(v, d) })
		if err != nil {
			show(w, v, new(s.problemOf(r, err)))
			return
		}
		seeOther(w, v, next)
	})
}

// keep fills the form with what was sent.
func (q *question) keep(v visit) {
	for i, f := range q.Fields {
		if v.Form.Has(f.Name) {
			q.Fields[i].Value = v.Form.Get(f.Name)
		}
	}
}

func (s *Site) carryOut(v visit, d deed) (next string, err error) {
	if v.Form.Get("key") == "" {
		return "", problem{http.StatusBadRequest, "The form is incomplete. Send it again from this page."}
	}
	// The same form sent twice acts once. One that was changed after going back to it is another request.
	sum := sha256.Sum256([]byte(v.URL.EscapedPath() + "?" + v.Form.Encode()))
	caller := v.viewer.Caller
	caller.Request = hex.EncodeToString(sum[:16])
	done, err := d.do(v.Context(), v, s.ClientOf(caller))
	if err != nil {
		return "", inWords(err)
	}
	s.notices.put(v, done)
	return done.page, nil
}

// inWords makes a problem of a refusal, and leaves any other error as it is.
func inWords(err error) error {
	refused, ok := errors.AsType[*api.Error](err)
	if _, isOwn := errors.AsType[*refusal.Error](err); isOwn {
		refused, ok = codes.Answer(err), true
	}
	if !ok {
		return err
	}
	cause := refused.Cause
	if cause == "" {
		cause = refused.Code.String()
	}
	status := http.StatusBadRequest
	switch refused.Code {
	case api.Unreachable, api.SystemError:
		return problem{http.StatusServiceUnavailable, "The server has not confirmed this: " + cause + ". See how things stand before you try again."}
	case api.Busy:
		status = http.StatusServiceUnavailable
	case api.Unauthorized, api.BadUser:
		status = http.StatusForbidden
	case api.UnknownJob:
		status = http.StatusNotFound
	}
	return problem{status, "The server refuses: " + cause + "."}
}

// addDeeds serves every action but logging out.
func (s *Site) addDeeds(l lane) {
	page := parse("question")
	for pattern, d := range map[string]deed{
		"/jobs/{id}/delete":          {s.askToDelete, onJob(deleteJob)},
		"/jobs/{id}/hold":            {s.askToHold, onJob(holdJob)},
		"/jobs/{id}/release":         {s.askToRelease, onJob(releaseJob)},
		"/jobs/{id}/requeue":         {s.askToRequeue, onJob(requeueJob)},
		"/jobs/{id}/repeat":          {s.askToRepeat, onJob(repeatJob)},
		"/jobs/{id}/resubmit":        {s.askToResubmit, onJob(resubmitFailed)},
		"/nodes/{name}/offline":      takingOffline.deed(),
		"/nodes/{name}/clear":        clearing.deed(),
		"/nodes/{name}/note":         noting.deed(),
		"/reserve":                   {askToReserve, reserve},
		"/reservations/{id}/release": {askToUnreserve, unreserve},
	} {
		s.offer(l, page, pattern, d)
	}
}

// button offers an action on a page. Path leads there from the front page.
type button struct {
	Label, Path string
	// AtOnce acts without the question, for what is easily undone.
	AtOnce bool
}
