// Package request turns qsub's options, from a command line or from a script's
// directives, into what the server is asked for.
package request

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Request is the sum of the options applied so far.
type Request struct {
	api.Submission
	// Holds is qalter's -h.
	Holds *job.Holds
	// Block, Quiet and Command are -W block=true, -z and -x.
	Block, Quiet, Command bool
	// Patience is -b.
	Patience *time.Duration
	// UsesIdentity is whether any option's meaning has depended on who the caller and the server are.
	UsesIdentity bool
	// Hosts lists the cluster's. Locate calls it only for a name that it cannot place otherwise.
	Hosts func() ([]string, error)
	// Site, if set, gives the configuration. It is called only for a resource that is not built in.
	Site func() (spec.Spec, error)

	now      time.Time
	identity api.Identity
	// layer is the resources of the options being applied; given is what one option sets.
	layer resource.List
	given job.Options
	// These depend on -d and -w, which may come later.
	stdout, stderr, initDir, workDir string
	prologue, epilogue               string
	variables                        []variable
	sandbox                          bool
	hasDirectives                    bool
	exportAll                        bool
}

// New is an empty request from a caller.
func New(identity api.Identity, now time.Time) *Request {
	return &Request{identity: identity, now: now}
}

func (r *Request) caller() api.Identity {
	r.UsesIdentity = true
	return r.identity
}

// Setting is one use of an option.
type Setting struct {
	option *option
	text   string
	// place is file:line for a directive.
	place string
}

// Misuse is a mistake for which TORQUE shows its usage text.
type Misuse struct {
	// Status is the exit status, and Lead the words that scripts match.
	Status      int
	Lead, Cause string
}

func (m *Misuse) Error() string { return m.Lead + ": " + m.Cause }

// Apply lays the settings over those applied before: first the directives, then the command line.
func (r *Request) Apply(settings []Setting) error {
	r.layer = resource.List{}
	for _, s := range settings {
		r.given = job.Options{}
		err := s.option.apply(r, s.text)
		if err == nil {
			err = r.given.Check()
		}
		if err != nil {
			return s.blame(err)
		}
		r.Options = r.given.Over(r.Options)
	}
	r.Resources = r.layer.Over(r.Resources)
	return checkShape(r.Resources)
}

// blame names the option and its place in an error.
func (s Setting) blame(err error) error {
	place := ""
	if s.place != "" {
		place = s.place + ": "
	}
	if _, ofServer := errors.AsType[*api.Error](err); ofServer {
		return err
	}
	var refusal *Refusal
	if errors.As(err, &refusal) {
		refusal.Cause = place + refusal.Cause
		return refusal
	}
	misuse := &Misuse{Status: 2, Cause: err.Error()}
	errors.As(err, &misuse)
	misuse.Lead = cmp.Or(misuse.Lead, "illegal -"+s.option.letter+" value")
	misuse.Cause = place + misuse.Cause
	return misuse
}

// Refusal is a mistake that TORQUE leaves to its server, and so has a server's words and exit status.
type Refusal struct {
	Code api.Code
	// Subject follows the code's words, as in "for Resource_List.mem".
	Subject, Cause string
}

func (r *Refusal) Error() string { return r.Code.String() + r.Subject + " MSG=" + r.Cause }

// ExitStatus is what the command exits with.
func (r *Refusal) ExitStatus() int { return api.Errorf(r.Code, "").ExitStatus() }

// Advise notes something that the user may not have meant.
func (r *Request) Advise(format string, args ...any) {
	const most = 10 // each becomes an event of the job
	if advice := fmt.Sprintf(format, args...); len(r.Advice) < most && !slices.Contains(r.Advice, advice) {
		r.Advice = append(r.Advice, advice)
	}
}
