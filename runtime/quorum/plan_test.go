package quorum

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

const allHosts = "abcdef"

// oneHead is hosts of which a has an embedded store.
func oneHead() (hs Heads) {
	for _, name := range strings.Split(allHosts, "") {
		hs = append(hs, Head{Name: name, Reached: true, Embedded: name == "a", Server: name == "a"})
	}
	return hs
}

func (hs Heads) with(names string, change func(*Head)) Heads {
	hs = slices.Clone(hs)
	for i := range hs {
		if strings.Contains(names, hs[i].Name) {
			change(&hs[i])
		}
	}
	return hs
}

func (hs Heads) naming(wanted string) Heads {
	return hs.with(allHosts, func(h *Head) { h.URL = "" }).with(wanted, func(h *Head) { h.URL = h.Name + ":1" })
}

func (hs Heads) losing(names string) Heads {
	return hs.with(names, func(h *Head) { *h = Head{Name: h.Name, URL: h.URL} })
}

func (hs Heads) outdated() Heads {
	return hs.with(allHosts, func(h *Head) { h.Outdated, h.Restart = h.began(), h.began() })
}

// settled is a cluster that has long had these heads.
func settled(t *testing.T, wanted string) Heads {
	hs := oneHead().naming(wanted)
	steps, err := hs.Plan()
	if err != nil {
		t.Fatal(err)
	}
	for _, step := range steps {
		hs = hs.after(step)
	}
	return hs.with(wanted, func(h *Head) { h.Server, h.Newcomer = true, false })
}

func describe(hs Heads) string {
	steps, err := hs.Plan()
	if err != nil {
		return err.Error()
	}
	kinds := strings.Fields("- start found in out join promote dismiss remove wipe aside upgrade")
	var words []string
	for _, step := range steps {
		words = append(words, kinds[step.Kind]+" "+step.Host)
	}
	return strings.Join(words, ", ") + "."
}

func TestPlans(t *testing.T) {
	three := settled(t, "abc")
	withoutQuorum := three.with("abc", func(h *Head) { h.View = nil })
	stale := func(h *Head) { h.Embedded = true }
	failing := func(h *Head) {
		seat := *h.Seat
		seat.ShortStarts = MaxShortStarts
		h.Seat = &seat
		h.View = nil
		h.Running = false
		h.Outdated = true // as any member is whose unit has to be started
	}
	for name, test := range map[string]struct {
		heads Heads
		want  string
	}{
		"one":                 {oneHead().naming("a"), "."},
		"three":               {three, "."},
		"one of three is off": {three.losing("b"), "."},
		"one to three":        {oneHead().naming("abc"), "found a, in a, join b, join c, promote b, promote c."},
		"three to one":        {three.naming("c"), "dismiss a, remove a, wipe a, dismiss b, remove b, wipe b, out c, wipe c."},
		"a dead head":         {three.losing("a").naming("bcd"), "remove a, join d, promote d."},
		"a live head":         {three.naming("bcd"), "join d, promote d, dismiss a, remove a, wipe a."},
		"a reinstalled head":  {three.with("b", func(h *Head) { *h = Head{Name: "b", URL: h.URL, Reached: true} }), "remove b, join b, promote b."},
		"another address":     {three.with("b", func(h *Head) { h.URL = "new:1" }), "remove b, wipe b, join b, promote b."},
		"an upgrade":          {three.outdated(), "upgrade a, upgrade b, upgrade c."},
		"all are stopped":     {withoutQuorum.with("abc", func(h *Head) { h.Running = false }), "start a, start b, start c."},

		"one keeps failing": {three.with("b", failing), "remove b, wipe b, join b, promote b."},
		"one keeps failing, and one is stopped": {withoutQuorum.with("a", failing).with("b", func(h *Head) { h.Running = false }),
			"start b, remove a, wipe a, join a, promote a."},
		"all have kept failing": {three.with("abc", failing), "start a, start b, "},

		"an upgrade while one is off": {three.outdated().losing("c"), "restarting the store's member on a would lose the quorum"},
		"five to three, two of those off": {settled(t, "abcde").losing("ab").naming("abc"),
			"removing the store's member on d would lose the quorum, since there is no working member on a, b"},
		"two of three are off":   {withoutQuorum.losing("bc").naming("a"), "the heads' store has no quorum"},
		"a new head is off":      {oneHead().losing("c").naming("abc"), "c is to become a head"},
		"a replacement is off":   {three.losing("d").naming("abd"), "d is to become a head"},
		"no head stays":          {three.naming("def"), "none of server.hosts is a working head"},
		"two embedded stores":    {oneHead().with("b", stale).naming("abc"), "a and b each have an embedded store"},
		"a stale embedded store": {three.with("d", stale).naming("abd"), "d has an embedded store"},
	} {
		if got := describe(test.heads); !strings.HasPrefix(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// everyChoice is each set of heads that the files may name.
func everyChoice() (choices []string) {
	for bits := 1; bits < 1<<len(allHosts); bits++ {
		choice := ""
		for i := range len(allHosts) {
			if bits&(1<<i) != 0 {
				choice += allHosts[i : i+1]
			}
		}
		if len(choice) != 2 {
			choices = append(choices, choice)
		}
	}
	return choices
}

// follow takes a plan's steps, and sees that the state can be served after each.
func follow(t *testing.T, story string, hs Heads, each func(Heads)) {
	steps, err := hs.Plan()
	if err != nil {
		if strings.Contains(err.Error(), "no end") {
			t.Fatalf("%s: %v", story, steps)
		}
		return
	}
	for _, step := range steps {
		if step.Kind == Upgrade && hs.Health().Spare() < 1 {
			t.Fatalf("%s: %+v stops a member that the quorum needs", story, step)
		}
		hs = hs.after(step)
		embedded := hs.first(func(h Head) bool { return h.Embedded }) != nil
		if health := hs.Health(); !embedded && (health == nil || health.Spare() < 0) {
			t.Fatalf("%s: the quorum is lost after %+v of %v", story, step, steps)
		}
		each(hs)
	}
	wanted := hs.those(Head.wanted).names()
	if health := hs.Health(); len(wanted) > 1 && len(health.Working)+len(health.Failed) != len(wanted) || len(wanted) == 1 && health != nil {
		t.Fatalf("%s: it ends with %+v", story, health)
	}
}

func TestNoChangeLosesTheQuorumEvenIfTheFilesChangeHalfway(t *testing.T) {
	for _, from := range []string{"a", "abc", "abcde"} {
		for _, dead := range []string{"", "b", "bc"} {
			start := settled(t, from).outdated().losing(dead)
			if health := start.Health(); health != nil && health.Spare() < 0 {
				continue
			}
			for _, to := range everyChoice() {
				if !strings.Contains(to, "a") {
					continue
				}
				story := fmt.Sprintf("%s to %s with %q off", from, to, dead)
				follow(t, story, start.naming(to), func(halfway Heads) {
					for _, then := range []string{"a", from, "aef"} {
						follow(t, story+", then to "+then, halfway.naming(then), func(Heads) {})
					}
				})
			}
		}
	}
}
