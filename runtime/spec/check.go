package spec

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Problem is something wrong with what a configuration means.
type Problem struct {
	Path    Path
	Message string
	// Warning is a problem that does not keep the configuration from coming into force.
	Warning bool
	// Choices are the names that would have been right where the files have Name.
	Name    string
	Choices []string
}

// Check finds the problems that the schema cannot: those that span several fields.
// The values may be zero where the files have a fault of their own.
func (s *Spec) Check() []Problem {
	c := &checker{Spec: s}
	c.checkNodes()
	c.checkNodeResources()
	c.checkServer()
	c.checkQueues()
	c.checkPolicy()
	c.checkCharges()
	c.checkAudit()
	c.checkRules()
	c.checkSubmitFilter()
	c.checkMom()
	c.checkSSH()
	c.checkMail()
	c.checkWeb()
	c.checkStore()
	c.checkBackups()
	c.checkPower()
	return c.problems
}

type checker struct {
	*Spec
	nodes    []NamedNode // every node, in hostlist order
	named    Resources   // the most that a node has of each
	problems []Problem
}

// place is a setting about which problems are reported.
type place struct {
	checker *checker
	path    Path
}

func (c *checker) at(labels ...string) place { return place{c, labels} }
func (p place) at(labels ...string) place    { return place{p.checker, p.path.With(labels...)} }
func (p place) index(i int) place            { return p.at(strconv.Itoa(i)) }

func (p place) report(problem Problem) {
	problem.Path = p.path
	p.checker.problems = append(p.checker.problems, problem)
}

func (p place) errorf(format string, args ...any) {
	p.report(Problem{Message: fmt.Sprintf(format, args...)})
}

func (p place) warnf(format string, args ...any) {
	p.report(Problem{Message: fmt.Sprintf(format, args...), Warning: true})
}

// oneOf reports a name that is set but is not among the declared ones, with a "did you mean".
func (p place) oneOf(what, name string, declared []string) bool {
	if name == "" || slices.Contains(declared, name) {
		return true
	}
	p.report(Problem{Message: fmt.Sprintf("there is no %s %.80q", what, name), Name: name, Choices: declared})
	return false
}

// names lists a map's keys in order.
func names[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
