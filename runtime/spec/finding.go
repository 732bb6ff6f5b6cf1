package spec

import "fmt"

// Severity says whether a finding keeps a configuration from coming into force.
type Severity string

// The severities.
const (
	Error   Severity = "error"
	Warning Severity = "warning"
)

// Finding is one thing wrong at a place in the files.
type Finding struct {
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	// Setting is the one that the finding is about, if any, and Block the top-level field that it lies in.
	// Block is "mom" too where the message may quote a node's mom.
	Setting string `json:"setting,omitempty"`
	Block   string `json:"block,omitempty"`
}

// String is "file:line:column: message".
func (f Finding) String() string {
	if f.Severity == Warning {
		f.Message = "warning: " + f.Message
	}
	return fmt.Sprintf("%s:%d:%d: %s", f.File, f.Line, f.Column, f.Message)
}
