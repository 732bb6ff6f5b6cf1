// Package codes gives refusals TORQUE's error numbers, which are those of the API.
package codes

import (
	"errors"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/refusal"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var codes = [refusal.EndOfKinds]api.Code{
	refusal.InvalidRequest: api.InvalidRequest,
	refusal.BadValue:       api.BadValue,
	refusal.BadArray:       api.BadArray,
	refusal.BadDependency:  api.BadDependency,
	refusal.UnknownJob:     api.UnknownJob,
	refusal.UnknownQueue:   api.UnknownQueue,
	refusal.UnknownNode:    api.UnknownNode,
	refusal.UnknownSignal:  api.UnknownSignal,
	refusal.Unauthorized:   api.Unauthorized,
	refusal.BadUser:        api.BadUser,
	refusal.RootSubmits:    api.BadUser,
	refusal.BadGroup:       api.BadGroup,
	refusal.NoDefaultQueue: api.NoDefaultQueue,
	refusal.NoRoute:        api.NoRoute,
	refusal.QueueDenied:    api.QueueDenied,
	refusal.QueueDisabled:  api.QueueDisabled,
	refusal.QueueFull:      api.QueueFull,
	refusal.UserQueueFull:  api.UserQueueFull,
	refusal.ExceedsLimits:  api.ExceedsLimits,
	refusal.FilterFirst:    api.FilterFirst,
	refusal.BadState:       api.BadState,
	refusal.JobRunning:     api.JobRunning,
	refusal.NotRerunnable:  api.NotRerunnable,
	refusal.CannotRun:      api.CannotRun,
	refusal.NoMom:          api.NoMom,
	refusal.Busy:           api.Busy,

	refusal.QueueExists:      api.QueueExists,
	refusal.QueueBusy:        api.QueueBusy,
	refusal.NodeExists:       api.NodeExists,
	refusal.BadConfiguration: api.BadConfiguration,
	refusal.StaleRevision:    api.StaleRevision,
}

// Answer is what a client is told of an error, or nil for none. What is no refusal is a system error.
func Answer(err error) *api.Error {
	if err == nil {
		return nil
	}
	if refused, ok := errors.AsType[*refusal.Error](err); ok {
		return &api.Error{Code: codes[refused.Kind], Cause: cause(refused), About: refused.About}
	}
	if answer, ok := errors.AsType[*api.Error](err); ok {
		return answer
	}
	return api.Errorf(api.SystemError, "%v", err)
}

var stateNames = map[job.State]string{
	job.StateQueued: "QUEUED", job.StateHeld: "HELD", job.StateWaiting: "WAITING", job.StateRunning: "RUNNING",
	job.StateSuspended: "SUSPENDED", job.StateExiting: "EXITING", job.StateComplete: "COMPLETE",
}

// cause is in TORQUE's words where clients match them.
func cause(refused *refusal.Error) string {
	switch {
	case refused.Kind == refusal.RootSubmits:
		return "qsub can not be run as root"
	case refused.State != "":
		return "invalid state for job - " + stateNames[refused.State]
	}
	return refused.Cause
}
