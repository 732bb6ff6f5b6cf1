package rules

import (
	"fmt"
	"slices"
	"strings"
)

// Breach is one demand of a rule that a job does not meet.
type Breach struct {
	rule *rule
	// demand is the same for every job, and particulars say what this one has.
	demand, particulars string
	// excess is by how much the job passes a bound, or 0 for other demands.
	excess float64
}

// Breaches are in the order of their rules' names.
type Breaches []Breach

func (r *rule) judge(f *Facts, found Breaches) Breaches {
	if r.refuse {
		found = append(found, Breach{rule: r, demand: "is not allowed"})
	}
	for _, t := range r.require {
		if !t.in(f, &f.asked) {
			found = append(found, Breach{rule: r, demand: "must " + t.phrase})
		}
	}
	for _, t := range r.forbid {
		if t.in(f, &f.has) {
			found = append(found, Breach{rule: r, demand: "may not " + t.phrase})
		}
	}
	for i := range r.bounds {
		b := &r.bounds[i]
		if taken, excess := b.check(f); excess > 0 {
			found = append(found, Breach{r, "must have " + b.String(), b.particulars(f, taken), excess})
		}
	}
	for _, s := range r.set {
		if !Holds(f.job, s) {
			found = append(found, Breach{rule: r, demand: "must have " + s.Name + "=" + s.Value, particulars: rivalOf(f.job, s)})
		}
	}
	return found
}

// WorseThan leaves out what the job did as badly before a change.
func (bs Breaches) WorseThan(before Breaches) Breaches {
	return slices.DeleteFunc(bs, func(b Breach) bool {
		return slices.ContainsFunc(before, func(old Breach) bool {
			return old.rule == b.rule && old.demand == b.demand && old.excess >= b.excess
		})
	})
}

// Rules names the rules that are broken.
func (bs Breaches) Rules() []string {
	var names []string
	for _, b := range bs {
		names = append(names, b.rule.name)
	}
	return slices.Compact(names)
}

// PassesBound reports whether any is of a bound.
func (bs Breaches) PassesBound() bool {
	return slices.ContainsFunc(bs, func(b Breach) bool { return b.excess > 0 })
}

// Summary is the first breach without the job's particulars.
func (bs Breaches) Summary() string {
	return fmt.Sprintf("rule %s says that it %s", bs[0].rule.name, bs[0].demand)
}

// maxTold is how many broken rules a refusal spells out.
const maxTold = 5

// String names each rule, says what it demands, and gives the site's message.
func (bs Breaches) String() string {
	var told []string
	for len(bs) > 0 && len(told) < maxTold {
		r := bs[0].rule
		var demands []string
		for ; len(bs) > 0 && bs[0].rule == r; bs = bs[1:] {
			demands = append(demands, bs[0].text())
		}
		text := "rule " + r.name + ": the job " + strings.Join(demands, " and ")
		if r.message != "" {
			text += ". " + r.message
		}
		told = append(told, text)
	}
	if len(bs) > 0 {
		told = append(told, fmt.Sprintf("and %d more", len(bs.Rules())))
	}
	return strings.Join(told, "; ")
}

func (b Breach) text() string {
	if b.particulars == "" {
		return b.demand
	}
	return b.demand + " (" + b.particulars + ")"
}
