package library

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/release"
)

// drmaaCode is a DRMAA_ERRNO of drmaa.h.
type drmaaCode int

const (
	internalError        drmaaCode = 1
	communicationFailure drmaaCode = 2
	authFailure          drmaaCode = 3
	invalidArgument      drmaaCode = 4
	invalidContact       drmaaCode = 7
	invalidFormat        drmaaCode = 13
	invalidValue         drmaaCode = 14
	tryLater             drmaaCode = 16
	denied               drmaaCode = 17
	invalidJob           drmaaCode = 18
	resumeInconsistent   drmaaCode = 19
	suspendInconsistent  drmaaCode = 20
	holdInconsistent     drmaaCode = 21
	releaseInconsistent  drmaaCode = 22
)

// drmaaError is a failure whose number does not follow from the server's.
type drmaaError struct {
	code drmaaCode
	text string
}

func (e *drmaaError) Error() string { return e.text }

func (code drmaaCode) errorf(format string, args ...any) error {
	return &drmaaError{code, fmt.Sprintf(format, args...)}
}

func drmaaVerbs() map[string]verb {
	return map[string]verb{
		"about":   {0, (*call).about},
		"init":    {1, (*call).initSession},
		"check":   {2, (*call).checkAttribute},
		"run":     {0, (*call).runJob},
		"bulk":    {3, (*call).runBulk},
		"ps":      {1, (*call).jobState},
		"control": {2, (*call).control},
		"wait":    {2, (*call).wait},
	}
}

func drmaaNumber(err error) int {
	if own, ok := errors.AsType[*drmaaError](err); ok {
		return int(own.code)
	}
	_, refused := errors.AsType[*request.Refusal](err)
	_, misused := errors.AsType[*request.Misuse](err)
	if refused || misused {
		return int(invalidValue)
	}
	switch codeOf(err) {
	case api.SystemError:
		return int(internalError)
	case api.Unreachable:
		return int(communicationFailure)
	case api.Unauthorized, api.BadUser:
		return int(authFailure)
	case api.UnknownJob:
		return int(invalidJob)
	case api.Busy, api.QueueFull, api.UserQueueFull:
		return int(tryLater)
	}
	return int(denied)
}

// about returns the system's name and the implementation's. It needs no server.
func (*call) about(context.Context, []string) ([]string, error) {
	return []string{"Torsion " + release.Version + " (TORQUE " + release.Torque + ")", "Torsion DRMAA " + release.Version}, nil
}

// initSession takes a contact. It returns the server's name, and then the name and the kind of each attribute.
func (c *call) initSession(ctx context.Context, args []string) ([]string, error) {
	words, err := c.connect(ctx, args)
	if codeOf(err) == serverNotFound {
		return nil, invalidContact.errorf("this cluster's server is %s, not %.80q", words[0], args[0])
	}
	for _, a := range templateAttributes() {
		words = append(words, a.name, string(a.kind))
	}
	return words, err
}

func checkID(id string) error {
	if _, _, err := job.ParseID(id); err != nil {
		return invalidJob.errorf("%v", err)
	}
	return nil
}

// find is a job, even one that has left qstat.
func (c *call) find(ctx context.Context, id string) (*api.Job, error) {
	if err := checkID(id); err != nil {
		return nil, err
	}
	listing, err := c.client.Jobs(ctx, api.JobQuery{ID: id, History: true})
	if err != nil {
		return nil, err
	}
	if len(listing.Jobs) == 0 {
		return nil, invalidJob.errorf("there is no job %s", id)
	}
	return &listing.Jobs[0], nil
}

// The DRMAA_PS states of drmaa.h.
const (
	stateQueued          = 0x10
	stateSystemHold      = 0x11
	stateUserHold        = 0x12
	stateBothHolds       = 0x13
	stateRunning         = 0x20
	stateSystemSuspended = 0x21
	stateDone            = 0x30
	stateFailed          = 0x40
)

func (c *call) jobState(ctx context.Context, args []string) ([]string, error) {
	j, err := c.find(ctx, args[0])
	if err != nil {
		return nil, err
	}
	return []string{strconv.Itoa(stateOf(j))}, nil
}

func stateOf(j *api.Job) int {
	holds := j.AllHolds()
	switch {
	case j.State == job.StateComplete && j.Succeeded():
		return stateDone
	case j.State == job.StateComplete:
		return stateFailed
	case j.State == job.StateSuspended: // which only operators and the scheduler can do
		return stateSystemSuspended
	case j.State == job.StateRunning || j.State == job.StateExiting:
		return stateRunning
	case holds == 0:
		return stateQueued
	case holds == job.UserHold:
		return stateUserHold
	case holds&job.UserHold != 0:
		return stateBothHolds
	}
	return stateSystemHold
}
