package job

import (
	"errors"
	"fmt"
)

// Aspect is the part of a request that a refusal is about, for dialects that word each differently.
type Aspect string

// The aspects. A refusal may have none.
const (
	AboutWalltime    Aspect = "walltime"
	AboutAccount     Aspect = "account"
	AboutQOS         Aspect = "qos"
	AboutReservation Aspect = "reservation"
	AboutProperty    Aspect = "property"  // one that no node has
	AboutHost        Aspect = "host"      // a name in a list of hosts
	AboutResource    Aspect = "resource"  // a counted one that the cluster does not have
	AboutLicence     Aspect = "licence"   // more than there are
	AboutNodeCount   Aspect = "nodeCount" // more nodes than there are
	AboutProcCount   Aspect = "procCount" // more processors than there are
	AboutLimit       Aspect = "limit"     // one on a user, group, account or QOS
)

type aspectError struct {
	error
	aspect Aspect
}

func (e aspectError) Unwrap() error { return e.error }

// Errorf is an error about this aspect.
func (a Aspect) Errorf(format string, args ...any) error { return a.Mark(fmt.Errorf(format, args...)) }

// Mark makes an error one about this aspect. It passes on nil.
func (a Aspect) Mark(err error) error {
	if err == nil {
		return nil
	}
	return aspectError{err, a}
}

// AspectOf is what an error is marked with, or "".
func AspectOf(err error) Aspect {
	marked, _ := errors.AsType[aspectError](err)
	return marked.aspect
}
