package web

import (
	"errors"
	"net/http"
)

// action serves the POST of a form by a viewer who is logged in. The gate has turned away other sites' requests.
// do checks the viewer's rights, and returns the page to go to, as a path from the front page, or a problem.
func (s *Site) action(pattern string, do func(visit) (next string, err error)) {
	s.handle("POST "+pattern, func(w http.ResponseWriter, r *http.Request) {
		v := s.visitOf(r)
		next, err := act(v, do)
		if err != nil {
			p := s.problemOf(r, err)
			s.Refuse(w, r, p.Status, p.Text)
			return
		}
		seeOther(w, v, next)
	})
}

func seeOther(w http.ResponseWriter, v visit, next string) {
	w.Header().Set("Location", v.root()+next) // http.Redirect would make it absolute, and miss a proxy's path
	w.WriteHeader(http.StatusSeeOther)
}

func act(v visit, do func(visit) (string, error)) (next string, err error) {
	if !v.viewer.LoggedIn {
		return "", needsLogin
	}
	err = v.ParseForm()
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return "", problem{http.StatusRequestEntityTooLarge, "The form is too long."}
	}
	if err != nil {
		return "", problem{http.StatusBadRequest, "The form cannot be read."}
	}
	return do(v)
}

func logOut(v visit) (next string, err error) { return "", v.viewer.LogOut() }
