package nodes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// Base is a node's state without its flags. The values sort as Slurm's do.
type Base int

// The base states.
const (
	Down Base = iota
	Idle
	Allocated
	Mixed
)

// State is a node's, in Slurm's terms.
type State struct {
	Base Base
	// Drain is set if it takes no new jobs.
	Drain bool
	Mark  Mark
}

// Mark is the sign after a state, or 0.
type Mark byte

// The marks.
const (
	NotResponding   Mark = '*'
	PoweredDown     Mark = '~'
	PoweringUp      Mark = '#'
	PoweringDown    Mark = '%'
	RebootRequested Mark = '@'
	RebootIssued    Mark = '^'
)

// State is the node's.
func (n *Node) State() State {
	s := State{Base: Idle, Drain: n.Offline || n.Draining || n.Away != "", Mark: n.mark()}
	switch {
	case n.Down && !n.Power.Saving():
		s.Base = Down
	case n.Used.CPUs > 0 && n.Used.CPUs == n.NP:
		s.Base = Allocated
	case len(n.Jobs) > 0:
		s.Base = Mixed
	}
	return s
}

func (n *Node) mark() Mark {
	switch {
	case n.Power == api.PowerAsleep:
		return PoweredDown
	case n.Power == api.PowerWaking:
		return PoweringUp
	case n.Power == api.PowerStopping:
		return PoweringDown
	case n.Reboot == api.RebootWaiting || n.Reboot == api.RebootDraining:
		return RebootRequested
	case n.Reboot == api.RebootUpdating || n.Reboot == api.RebootRebooting || n.Reboot == api.RebootChecking:
		return RebootIssued
	case n.Down && !n.Connected:
		return NotResponding
	}
	return 0
}

// Busy reports whether the node is up and has jobs.
func (s State) Busy() bool { return s.Base == Allocated || s.Base == Mixed }

// Out reports whether the node takes no new job.
func (s State) Out() bool { return s.Base == Down || s.Drain }

func (s State) names() (short, long string) {
	switch {
	case s.Drain && s.Busy():
		return "drng", "draining"
	case s.Drain:
		return "drain", "drained"
	}
	return s.Base.names()
}

func (b Base) names() (short, long string) {
	return [...]string{"down", "idle", "alloc", "mix"}[b], [...]string{"down", "idle", "allocated", "mixed"}[b]
}

func (m Mark) sign() string { return strings.TrimPrefix(string(rune(m)), "\x00") }

// Short is such as alloc or down*.
func (s State) Short() string {
	short, _ := s.names()
	return short + s.Mark.sign()
}

// Long is such as allocated or down*.
func (s State) Long() string {
	_, long := s.names()
	return long + s.Mark.sign()
}

// Complete is the base state and each flag, such as idle+drain.
func (s State) Complete() string {
	_, text := s.Base.names()
	if s.Drain {
		text += "+drain"
	}
	flags := map[Mark]string{NotResponding: "+not_responding", PoweredDown: "+powered_down", PoweringUp: "+powering_up",
		PoweringDown: "+powering_down", RebootRequested: "+reboot_requested", RebootIssued: "+reboot_issued"}
	return text + flags[s.Mark]
}

// Rank orders states. A flag outweighs the base.
func (s State) Rank() int {
	rank := int(s.Mark)<<8 + int(s.Base)
	if s.Drain {
		rank += 1 << 4
	}
	return rank
}

// ParseStates reads --states: names with commas between them for any of them, or with & for all.
func ParseStates(text string) (func(State) bool, error) {
	var tests []func(State) bool
	for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ',' || c == '&' }) {
		test := stateTest(strings.ToLower(word))
		if test == nil {
			return nil, fmt.Errorf("%.40q is not a state such as idle, alloc, mix, drain, down or no_respond", word)
		}
		tests = append(tests, test)
	}
	needsAll := strings.Contains(text, "&") || tests == nil
	return func(s State) bool {
		if needsAll {
			return !slices.ContainsFunc(tests, func(test func(State) bool) bool { return !test(s) })
		}
		return slices.ContainsFunc(tests, func(test func(State) bool) bool { return test(s) })
	}, nil
}

func stateTest(word string) func(State) bool {
	marks := map[string]Mark{"no_respond": NotResponding, "not_responding": NotResponding, "powered_down": PoweredDown, "powering_up": PoweringUp,
		"powering_down": PoweringDown, "power_down": PoweringDown, "reboot": RebootRequested, "reboot_requested": RebootRequested,
		"reboot^": RebootIssued, "reboot_issued": RebootIssued}
	if mark, isMark := marks[word]; isMark {
		return func(s State) bool { return s.Mark == mark }
	}
	switch word {
	case "all":
		return func(State) bool { return true }
	case "idle":
		return func(s State) bool { return s.Base == Idle }
	case "down":
		return func(s State) bool { return s.Base == Down }
	case "mix", "mixed":
		return func(s State) bool { return s.Base == Mixed }
	case "alloc", "allocated":
		return State.Busy
	case "drain":
		return func(s State) bool { return s.Drain }
	case "drained":
		return func(s State) bool { return s.Drain && !s.Busy() }
	case "drng", "draining":
		return func(s State) bool { return s.Drain && s.Busy() }
	case "comp", "completing", "fail", "failing", "failg", "future", "futr", "maint", "npc", "perfctrs", "planned", "plnd",
		"resv", "reserved", "cloud", "unk", "unknown":
		return func(State) bool { return false }
	}
	return nil
}
