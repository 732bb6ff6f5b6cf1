package api

import "time"

// ConfigStatus is the configuration's part of Status.
type ConfigStatus struct {
	Revision int64 `json:"revision"`
	// Refused is the last edit that was refused, until a good one follows.
	Refused *Refusal `json:"refused,omitempty"`
}

// Refusal is an edit of the files that did not come into force.
type Refusal struct {
	Time time.Time `json:"time"`
	// Findings are lines of the form file:line:column: message.
	Findings []string `json:"findings"`
}
