package job

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// These bound what is recorded of an attempt's steps. Past MaxSteps, the first half and the latest half are kept.
const (
	MaxSteps    = 2000
	MaxStepName = 64
)

// Step is tasks that were started together inside an attempt.
type Step struct {
	Number int // from 0 in each attempt
	Name   string
	// Parts has the places of its nodes among the attempt's parts.
	Parts        idset.Set
	Tasks, Procs int
	// Ended is zero while it runs. It stays so if the attempt's first node was lost.
	Started, Ended time.Time
	StepResult
}

// StepResult is how a step ended.
type StepResult struct {
	// Exit is the worst of its tasks'. Its kind is ExitStopped if the step was cancelled or ended with
	// its job, ExitOverWalltime if it passed a time limit, and ExitLost if nobody knows how it ended.
	Exit Exit `json:"exit,omitzero"`
	// CPU is that of all its tasks, and Mem the peak of its largest process, in bytes.
	CPU time.Duration `json:"cpu,omitempty"`
	Mem int64         `json:"mem,omitempty"`
}

// Steps has a line for each step, in the order of their numbers. A job may have thousands, and
// as text they take a quarter of the room and cost little to pass on and to store.
type Steps string

// MaxStepsSize bounds the text.
const MaxStepsSize = 1 << 20

// stepFormat has the number, parts, tasks, processors, start, length, exit, CPU time and
// memory. Times are in milliseconds, and the length is -1 until the end. The name follows, quoted.
const stepFormat = "%d %s %d %d %d %d %q %d %d %d %d %q\n"

// Line is the step as Steps has it.
func (s Step) Line() Steps {
	length := int64(-1)
	if !s.Ended.IsZero() {
		length = max(0, s.Ended.Sub(s.Started).Milliseconds())
	}
	name := strings.ToValidUTF8(s.Name[:min(len(s.Name), MaxStepName)], "")
	name = strings.Map(printableOrMark, name)
	return Steps(fmt.Sprintf(stepFormat, s.Number, s.Parts, s.Tasks, s.Procs, s.Started.UnixMilli(), length,
		s.Exit.Kind, s.Exit.Code, s.Exit.Signal, s.CPU.Milliseconds(), s.Mem, name))
}

func printableOrMark(r rune) rune {
	if strconv.IsPrint(r) {
		return r
	}
	return '?'
}

// List reads the steps. It skips a line that is not one.
func (list Steps) List() []Step {
	var steps []Step
	for line := range strings.Lines(string(list)) {
		var s Step
		var parts string
		var started, length, cpu int64
		_, err := fmt.Sscanf(line, stepFormat, &s.Number, &parts, &s.Tasks, &s.Procs, &started, &length,
			&s.Exit.Kind, &s.Exit.Code, &s.Exit.Signal, &cpu, &s.Mem, &s.Name)
		if err == nil {
			s.Parts, err = idset.Parse(parts)
		}
		if err != nil {
			continue
		}
		s.Name = strings.Map(printableOrMark, s.Name)
		s.Started = time.UnixMilli(started)
		s.CPU = time.Duration(cpu) * time.Millisecond
		if length >= 0 {
			s.Ended = time.UnixMilli(started + length)
		}
		steps = append(steps, s)
	}
	return steps
}

// NodesOf names the nodes of one of the attempt's steps.
func (a *Attempt) NodesOf(s Step) []string {
	var nodes []string
	for part := range s.Parts.All() {
		if part >= len(a.Parts) {
			break
		}
		nodes = append(nodes, a.Parts[part].Node)
	}
	return nodes
}
