package spec

import (
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Limits on a site's rules.
const (
	maxRules    = 1000
	maxExamples = 100 // of one rule
	maxMessage  = 1000
)

// ruleChecker has the names that rules may use.
type ruleChecker struct {
	*checker
	properties, partitions, traits []string
}

func (c *checker) checkRules() {
	if len(c.Rules) == 0 {
		return
	}
	if len(c.Rules) > maxRules {
		c.at("rules").errorf("there are more than %d rules", maxRules)
		return
	}
	properties, partitions := map[string]bool{}, map[string]bool{}
	for _, n := range c.nodes {
		for _, property := range n.Properties {
			properties[property] = true
		}
		if n.Partition == "" {
			partitions[DefaultPartition] = true
		} else {
			partitions[n.Partition] = true
		}
	}
	r := ruleChecker{checker: c, properties: names(properties), partitions: names(partitions)}
	r.traits = slices.Concat(Traits, c.resourceNames(), r.properties)
	for _, name := range names(c.Rules) {
		rule, at := c.Rules[name], c.at("rules", name)
		r.checkSelection(at, rule)
		r.checkDemands(at, rule)
		r.checkSettings(at.at("set"), rule.Set)
		checkExamples(at.at("examples"), rule.Examples)
	}
	r.checkContradictions()
}

func (c ruleChecker) checkSelection(at place, r Rule) {
	c.checkWhose(at, r.Whose)
	c.checkWhose(at.at("except"), r.Except)
	lists := map[string][]string{"queues": r.Queues, "users": r.Users, "groups": r.Groups, "accounts": r.Accounts, "qos": r.QOS}
	for _, name := range names(lists) {
		if list := lists[name]; list != nil && len(list) == 0 {
			at.at(name).warnf("the list is empty, so the rule selects no job: leave it out to select all")
		}
	}
	c.checkTraits(at.at("asks"), r.Asks)
	c.checkAmounts(at.at("above"), r.Above)
	c.checkAmounts(at.at("upTo"), r.UpTo)
	for _, a := range compared(r.Above, r.UpTo, func(above, upTo float64) bool { return above >= upTo }) {
		at.at("above").amount(a).errorf("no job is above this and also within upTo")
	}
}

func (c ruleChecker) checkWhose(at place, w Whose) {
	at.at("queues").allOf("queue", w.Queues, names(c.Queues))
	at.at("qos").allOf("QOS", w.QOS, names(c.QOS))
	for i, account := range w.Accounts {
		c.checkAccountName(at.at("accounts").index(i), account)
	}
}

func (c ruleChecker) checkAccountName(at place, account string) {
	switch {
	case account == Each:
		at.errorf(`"*" is no account's name: asks: ["account"] selects the jobs that have one`)
	case !c.KnowsAccount(account):
		at.oneOf("account", account, names(c.Accounts))
	}
}

func (c ruleChecker) checkTraits(at place, words []string) {
	for i, word := range words {
		if word == "" {
			at.index(i).errorf("the word is empty")
		}
		at.index(i).oneOf("option, resource or node property", word, c.traits)
	}
}

func (c ruleChecker) checkDemands(at place, r Rule) {
	c.checkTraits(at.at("require"), r.Require)
	c.checkTraits(at.at("forbid"), r.Forbid)
	for i, word := range r.Forbid {
		if slices.Contains(r.Require, word) {
			at.at("forbid").index(i).errorf("the rule also requires %s, so it refuses every job that it selects", word)
		}
	}
	bounds := c.checkRange(at.at("min"), at.at("max"), r.Min, r.Max)
	for _, unit := range []string{"gpus", "nodes", "procs"} {
		bounds += c.checkRange(at.at("minPer", unit), at.at("maxPer", unit), r.MinPer[unit], r.MaxPer[unit])
	}
	if bounds+len(r.Require)+len(r.Forbid) == 0 && !r.Refuse && r.Set == (JobSettings{}) {
		at.errorf("the rule does nothing: give it require, forbid, refuse, min, max, minPer, maxPer or set")
	}
	if len(r.Message) > maxMessage {
		at.at("message").errorf("the message is longer than %d bytes", maxMessage)
	}
	if strings.ContainsFunc(r.Message, func(c rune) bool { return unicode.IsControl(c) && !unicode.IsSpace(c) }) {
		at.at("message").errorf("the message has a control character")
	}
}

// checkRange returns the number of bounds.
func (c ruleChecker) checkRange(atMin, atMax place, least, most JobAmounts) int {
	c.checkAmounts(atMin, least)
	c.checkAmounts(atMax, most)
	for _, a := range compared(least, most, func(low, high float64) bool { return low > high }) {
		atMin.amount(a).errorf("the minimum is above the maximum")
	}
	return len(least.List()) + len(most.List())
}

// compared lists the amounts of a that b has too, and for which test holds.
func compared(a, b JobAmounts, test func(ofA, ofB float64) bool) []JobAmount {
	others := b.List()
	return slices.DeleteFunc(a.List(), func(x JobAmount) bool {
		return !slices.ContainsFunc(others, func(y JobAmount) bool { return x.Name == y.Name && test(x.Value, y.Value) })
	})
}

func (p place) amount(a JobAmount) place {
	if a.Named {
		return p.at("resources", a.Name)
	}
	return p.at(a.Name)
}

func (c ruleChecker) checkAmounts(at place, amounts JobAmounts) {
	for _, name := range names(amounts.Resources) {
		q, here := amounts.Resources[name], at.at("resources", name)
		if here.oneOf("resource", name, c.resourceNames()) && q.Value != 0 {
			here.checkKind(name, q)
		}
	}
}

func (c ruleChecker) checkSettings(at place, s JobSettings) {
	if s.Account != "" {
		c.checkAccountName(at.at("account"), s.Account)
	}
	if err := (job.Options{Account: s.Account}).Check(); err != nil {
		at.at("account").errorf("%v", err)
	}
	at.at("qos").oneOf("QOS", s.QOS, names(c.QOS))
	at.at("partition").oneOf("partition", s.Partition, c.partitions)
	at.at("feature").oneOf("node property", s.Feature, c.properties)
	if err := (resource.List{Reservation: s.Reservation}).Check(); err != nil {
		at.at("advres").errorf("%v", err)
	}
	if !s.Mem.IsZero() && !s.PMem.IsZero() {
		at.at("pmem").errorf("mem and pmem ask for the same memory: set one of them")
	}
}

func checkExamples(at place, examples []Example) {
	if len(examples) > maxExamples {
		at.errorf("a rule may have at most %d examples", maxExamples)
	}
	for i, e := range examples {
		if e.Expect == Refused && e.Gets != (Outcome{}) {
			at.index(i).at("gets").errorf("a job that is refused gets nothing")
		}
	}
}

// checkContradictions finds two rules that are sure to select the same jobs, and that set one field differently.
func (c ruleChecker) checkContradictions() {
	earlier := map[string][]job.Setting{}
	for _, name := range names(c.Rules) {
		rule := c.Rules[name]
		if len(rule.Above.List())+len(rule.UpTo.List()) > 0 {
			continue // what it sets may take the job out of its selection
		}
		for _, s := range rule.Set.List(name) {
			i := slices.IndexFunc(earlier[s.Name], func(other job.Setting) bool {
				return s.Name != "feature" && other.Value != s.Value && overlap(rule, c.Rules[other.Rule])
			})
			if i >= 0 {
				other := earlier[s.Name][i]
				c.at("rules", name, "set", s.Name).errorf("rule %s sets it to %s for the same jobs: keep the two apart with except", other.Rule, other.Value)
			}
			earlier[s.Name] = append(earlier[s.Name], s)
		}
	}
}

// overlap reports whether two rules select alike, or one of them selects every job.
func overlap(a, b Rule) bool {
	selection := func(r Rule) Rule {
		return Rule{Whose: r.Whose, Interactive: r.Interactive, Asks: r.Asks, Except: r.Except}
	}
	a, b = selection(a), selection(b)
	return reflect.DeepEqual(a, b) || reflect.ValueOf(a).IsZero() || reflect.ValueOf(b).IsZero()
}
