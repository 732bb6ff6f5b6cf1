package api

import (
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// Code is TORQUE's error number. A command exits with it modulo 256.
type Code int

// The codes.
const (
	Unreachable      Code = 111
	UnknownJob       Code = 15001
	UnknownAttribute Code = 15002
	ReadOnly         Code = 15003
	InvalidRequest   Code = 15004
	Unauthorized     Code = 15007
	SystemError      Code = 15012
	UnknownSignal    Code = 15015
	BadValue         Code = 15016
	JobRunning       Code = 15017
	BadState         Code = 15018
	UnknownQueue     Code = 15020
	QueueDisabled    Code = 15023
	QueueDenied      Code = 15024
	BadUser          Code = 15025
	QueueExists      Code = 15027
	QueueBusy        Code = 15029
	UnknownResource  Code = 15037
	ExceedsLimits    Code = 15038
	NoDefaultQueue   Code = 15039
	NotRerunnable    Code = 15040
	NoRoute          Code = 15041
	Busy             Code = 15046 // try again
	BadGroup         Code = 15047
	QueueFull        Code = 15048
	BadDependency    Code = 15056
	UnknownNode      Code = 15064
	NoMom            Code = 15072
	NodeExists       Code = 15073
	UserQueueFull    Code = 15076
	BadArray         Code = 15083
	BadSyntax        Code = 15131
	BadConfiguration Code = 15201
	StaleRevision    Code = 15202
	CannotRun        Code = 15203
	FilterFirst      Code = 15204
)

// String is the leading words of the error, which scripts match.
func (c Code) String() string {
	if text, ok := map[Code]string{
		Unreachable:      "cannot connect to server",
		UnknownJob:       "Unknown Job Id Error",
		UnknownAttribute: "Undefined attribute",
		ReadOnly:         "Cannot set attribute, read only or insufficient permission",
		InvalidRequest:   "Invalid request",
		Unauthorized:     "Unauthorized Request ",
		SystemError:      "System error",
		UnknownSignal:    "Unknown/illegal signal name",
		BadValue:         "Illegal attribute or resource value",
		JobRunning:       "Cannot modify attribute while job running",
		BadState:         "Request invalid for state of job",
		UnknownQueue:     "Unknown queue",
		QueueDisabled:    "Queue is not enabled",
		QueueDenied:      "Access to queue is denied",
		BadUser:          "Bad UID for job execution",
		QueueExists:      "Queue already exists",
		QueueBusy:        "Cannot delete busy queue",
		UnknownResource:  "Unknown resource type",
		ExceedsLimits:    "Job exceeds queue resource limits",
		NoDefaultQueue:   "No default queue specified",
		NotRerunnable:    "job is not rerunnable",
		NoRoute:          "Job rejected by all possible destinations (check syntax, queue resources, ...)",
		Busy:             "Resource temporarily unavailable",
		BadGroup:         "Bad GID for job execution",
		QueueFull:        "Maximum number of jobs already in queue",
		BadDependency:    "Invalid Job Dependency",
		UnknownNode:      "Unknown node ",
		NoMom:            "Server could not connect to MOM",
		NodeExists:       "Node name already exists",
		UserQueueFull:    "Maximum number of jobs already in queue for user",
		BadArray:         "Bad Job Array Request",
		BadSyntax:        "Command syntax invalid",
		BadConfiguration: "Configuration refused",
		StaleRevision:    "Configuration changed meanwhile",
		CannotRun:        "Job cannot run",
		FilterFirst:      "Script must pass the submit filter",
	}[c]; ok {
		return text
	}
	return fmt.Sprintf("Error %d", int(c))
}

// Error is a refusal: TORQUE's kind of error, and the specific cause.
type Error struct {
	Code  Code   `json:"code"`
	Cause string `json:"cause,omitempty"`
	// About is set in some refusals of a job's request.
	About job.Aspect `json:"about,omitempty"`
}

// Errorf is a refusal with a formatted cause.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Cause: fmt.Sprintf(format, args...)}
}

func (e *Error) Error() string {
	if e.Cause == "" {
		return e.Code.String()
	}
	return e.Code.String() + " MSG=" + e.Cause
}

// ExitStatus is what a TORQUE command exits with.
func (e *Error) ExitStatus() int { return int(e.Code) % 256 }
