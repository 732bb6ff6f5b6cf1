// Package format writes numbers, times and sizes as the pages show them.
package format

import (
	"fmt"
	"math"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// Number groups the digits by thousands.
func Number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// Counted is "1 node" or "2 nodes".
func Counted(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return Number(n) + " " + thing
}

// Span is a length of time in its two largest units.
func Span(d time.Duration) string {
	s := int(max(0, d.Seconds()))
	two := func(large int, unit string, small int, smallUnit string) string {
		if small == 0 {
			return fmt.Sprint(large, unit)
		}
		return fmt.Sprint(large, unit, " ", small, smallUnit)
	}
	switch {
	case s < 60:
		return fmt.Sprint(s, "s")
	case s < 3600:
		return two(s/60, "m", s%60, "s")
	case s < 24*3600:
		return two(s/3600, "h", s/60%60, "m")
	}
	return two(s/(24*3600), "d", s/3600%24, "h")
}

// Moment is to the second, by the server's clock.
func Moment(t time.Time) string { return Day(t) + t.Local().Format(" 15:04:05") + zoneIfRepeated(t) }

// Minute is Moment without the seconds.
func Minute(t time.Time) string { return Day(t) + t.Local().Format(" 15:04") + zoneIfRepeated(t) }

// zoneIfRepeated tells apart the two times that read the same when the clock goes back.
func zoneIfRepeated(t time.Time) string {
	t = t.Local()
	_, own := t.Zone()
	for _, near := range []time.Time{t.Add(-3 * time.Hour), t.Add(3 * time.Hour)} {
		_, other := near.Zone()
		twin := t.Add(time.Duration(own-other) * time.Second)
		if other != own && twin.Format(time.DateTime) == t.Format(time.DateTime) {
			return t.Format(" MST")
		}
	}
	return ""
}

// Day has the year unless that is this one.
func Day(t time.Time) string {
	if t.Local().Year() != time.Now().Year() {
		return t.Local().Format("Mon 2 Jan 2006")
	}
	return t.Local().Format("Mon 2 Jan")
}

// Hours has up to two decimals.
func Hours(n float64) string {
	text := message.NewPrinter(language.English).Sprintf("%.2f", n)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

// Size is in KiB or a larger binary unit.
func Size(bytes int64) string {
	n, unit := float64(bytes)/1024, 0
	for ; n >= 1024 && unit < 4; unit++ {
		n /= 1024
	}
	return fmt.Sprintf("%s %ciB", strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0"), "KMGTP"[unit])
}

// Percent is a place or a length in a drawing, and prints as SVG wants it.
type Percent float64

// PercentOf stays within 0 and 100.
func PercentOf[N ~int | ~int64 | ~float64](part, whole N) Percent {
	if whole <= 0 {
		return 0
	}
	return Percent(min(100, max(0, 100*float64(part)/float64(whole))))
}

// Share is PercentOf for templates, which cannot call a generic function.
func Share(part, whole int) Percent { return PercentOf(part, whole) }

func (p Percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

// Round never calls a part the whole, or nothing.
func (p Percent) Round() string {
	if p > 0 && p < 100 {
		p = min(99, max(1, Percent(math.Round(float64(p)))))
	}
	return fmt.Sprintf("%.0f%%", float64(p))
}

// Hosts folds names into ranges, and cuts a long list short.
func Hosts(names []string) string {
	const most = 80
	text := strings.Join(hostlist.Fold(names), ", ")
	if len(text) > most {
		return fmt.Sprintf("%s… (%s)", text[:most], Counted(len(names), "node"))
	}
	return text
}
