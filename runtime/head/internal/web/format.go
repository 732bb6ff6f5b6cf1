package web

import (
	"cmp"
	"fmt"
	"html/template"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/torsion-hpc/torsion/runtime/head/internal/samples"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func formats() template.FuncMap {
	return template.FuncMap{
		"number": number, "span": span, "moment": moment, "share": share, "counted": counted, "list": func(s []string) string { return strings.Join(s, ", ") },
		"length":  func(d resource.Duration) string { return span(d.Std()) },
		"jobPath": jobPath, "nodePath": nodePath, "hours": hours, "minute": minute, "formKey": newFormKey, "withPaths": withPaths,
	}
}

func jobPath(id job.ID) string { return "jobs/" + url.PathEscape(id.String()) }

// withPaths lets a path that is too long for a phone's line break before a slash, and not within a name.
func withPaths(text string) template.HTML {
	const long = 32
	words := strings.Split(template.HTMLEscapeString(text), " ")
	for i, word := range words {
		if len(word) > long {
			words[i] = strings.ReplaceAll(word, "/", "<wbr>/")
		}
	}
	return template.HTML(strings.Join(words, " ")) // escaped above
}

func number(n int) string { return message.NewPrinter(language.English).Sprint(n) }

// counted is "1 node" or "2 nodes".
func counted(n int, thing string) string {
	if n != 1 {
		thing += "s"
	}
	return number(n) + " " + thing
}

// span is a length of time in its two largest units.
func span(d time.Duration) string {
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

func moment(t time.Time) string { return day(t) + t.Local().Format(" 15:04:05") + zoneIfRepeated(t) }

func minute(t time.Time) string { return day(t) + t.Local().Format(" 15:04") + zoneIfRepeated(t) }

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

// day has the year unless that is this one.
func day(t time.Time) string {
	if t.Local().Year() != time.Now().Year() {
		return t.Local().Format("Mon 2 Jan 2006")
	}
	return t.Local().Format("Mon 2 Jan")
}

// hours has up to two decimals.
func hours(n float64) string {
	text := message.NewPrinter(language.English).Sprintf("%.2f", n)
	return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
}

func size(bytes int64) string {
	n, unit := float64(bytes)/1024, 0
	for ; n >= 1024 && unit < 4; unit++ {
		n /= 1024
	}
	return fmt.Sprintf("%s %ciB", strings.TrimSuffix(fmt.Sprintf("%.1f", n), ".0"), "KMGTP"[unit])
}

// percent is a place or a length in a drawing, and prints as SVG wants it.
type percent float64

func percentOf[N ~int | ~int64 | ~float64](part, whole N) percent {
	if whole <= 0 {
		return 0
	}
	return percent(min(100, max(0, 100*float64(part)/float64(whole))))
}

func share(part, whole int) percent { return percentOf(part, whole) }

func (p percent) String() string { return fmt.Sprintf("%.2f%%", float64(p)) }

// Round never calls a part the whole, or nothing.
func (p percent) Round() string {
	if p > 0 && p < 100 {
		p = min(99, max(1, percent(math.Round(float64(p)))))
	}
	return fmt.Sprintf("%.0f%%", float64(p))
}

// hosts folds names into ranges, and cuts a long list short.
func hosts(names []string) string {
	const most = 80
	text := strings.Join(hostlist.Fold(names), ", ")
	if len(text) > most {
		return fmt.Sprintf("%s… (%s)", text[:most], counted(len(names), "node"))
	}
	return text
}

// choice is one of a row of links.
type choice struct {
	Label, Link string
	Chosen      bool
}

// with is the address of the same page with pairs of parameters changed. An empty value removes one.
func (v visit) with(pairs ...string) string {
	query := v.URL.Query()
	for i := 0; i < len(pairs); i += 2 {
		if query.Set(pairs[i], pairs[i+1]); pairs[i+1] == "" {
			query.Del(pairs[i])
		}
	}
	return "?" + query.Encode()
}

// spanChoices offers the spans, and returns the one that the visit asks for.
func (v visit) spanChoices(usual string) (chosen samples.Span, choices []choice, err error) {
	name := cmp.Or(v.FormValue("span"), usual)
	for _, s := range samples.Spans() {
		if s.Name == name {
			chosen = s
		}
		choices = append(choices, choice{s.Name, v.with("span", s.Name), s.Name == name})
	}
	if chosen.Name == "" {
		err = problem{http.StatusBadRequest, "The span is hour, day, week or month."}
	}
	return chosen, choices, err
}
