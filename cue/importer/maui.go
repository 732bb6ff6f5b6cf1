package importer

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// mauiState is what has been read of maui.cfg.
type mauiState struct {
	parameters []parameter
	// values has the last value of each parameter that Maui took.
	values map[string]string
	// queues are the classes, and granted each QOS that a job can have.
	queues  []string
	granted map[string]bool
}

// parameter is "NAME VALUE", or one KEY=VALUE of "NAME[INDEX] KEY=VALUE ...".
type parameter struct {
	*Entry
	name, index, key, value string
	// ignored is a line in lower case, which Maui passes over.
	ignored bool
}

func (im *importer) readMaui() {
	m := &im.maui
	for line := range im.lines(im.Maui) {
		if file, isInclude := strings.CutPrefix(line.Text, "#INCLUDE"); isInclude {
			im.entry(im.Maui, line.Number, line.Text).is(Unsupported, "%s is not read: append it to this file and import again", strings.TrimSpace(file))
		} else if fields := words(line); len(fields) > 0 {
			m.parameters = append(m.parameters, im.split(line.Number, fields)...)
		}
	}
	// A file that is all in lower case cannot have been run as it stands, so its case means nothing.
	caseCounts := slices.ContainsFunc(m.parameters, func(p parameter) bool { return !p.ignored })
	m.values = map[string]string{}
	for i := range m.parameters {
		p := &m.parameters[i]
		if p.ignored = p.ignored && caseCounts; p.ignored {
			continue
		}
		if m.values[p.name] = strings.ToUpper(p.value); p.name == "SERVERHOST" {
			im.claims = append(im.claims, claim{p.Entry, p.value, 2})
		}
	}
}

func (im *importer) split(line int, fields []string) []parameter {
	text := strings.Join(fields, " ")
	name, index, _ := strings.Cut(fields[0], "[")
	index, closed := strings.CutSuffix(index, "]")
	p := parameter{name: strings.ToUpper(name), index: index, value: strings.Join(fields[1:], " ")}
	p.ignored = p.name != name
	settings, err := shellquote.Split(strings.ReplaceAll(strings.Join(joinAssignments(fields[1:]), " "), `\`, `\\`))
	problem := ""
	switch hasKeys := among(p.name, "USERCFG GROUPCFG ACCOUNTCFG CLASSCFG QOSCFG SRCFG NODECFG SYSCFG"); {
	case name == "" || strings.Trim(p.name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_") != "" || !closed && strings.Contains(fields[0], "["):
		problem = "the form is NAME VALUE, or NAME[INDEX] KEY=VALUE"
	case p.value == "":
		problem = "the value is missing"
	case !hasKeys:
		p.Entry = im.entry(im.Maui, line, text)
		return []parameter{p}
	case index == "" && p.name != "SYSCFG":
		problem = "the name in brackets is missing"
	case err != nil:
		problem = "a quote is not closed"
	}
	if problem != "" {
		im.entry(im.Maui, line, text).is(Unreadable, "%s", problem)
		return nil
	}
	var all []parameter
	for _, setting := range settings {
		p.Entry = im.entry(im.Maui, line, fields[0]+" "+setting)
		key, value, _ := strings.Cut(setting, "=")
		if p.key, p.value = strings.ToUpper(key), value; value == "" {
			p.is(Unreadable, "the form is KEY=VALUE")
		} else {
			all = append(all, p)
		}
	}
	return all
}

func (im *importer) importMaui() {
	if im.Maui.Name == "" {
		return
	}
	im.mauiDefaults()
	im.declareCredentials()
	// What a class has of its own goes over what all have.
	parameters := slices.Clone(im.maui.parameters)
	slices.SortStableFunc(parameters, func(a, b parameter) int { return btoi(b.isDefault()) - btoi(a.isDefault()) })
	reservations := map[string][]parameter{}
	for _, p := range parameters {
		before := len(im.steps)
		switch {
		case p.name == "SRCFG" && !p.ignored:
			reservations[p.index] = append(reservations[p.index], p)
		case p.name == "NODECFG":
			im.nodeSetting(p)
		case p.key != "":
			im.credentialSetting(p)
		default:
			im.parameter(p)
		}
		if p.ignored {
			if p.is(NoEffect, "Maui ignores a parameter whose name is not in upper case"); len(im.steps) > before {
				p.suggest(im.steps[before].edits[0])
			}
			im.steps = im.steps[:before]
		}
	}
	im.importReservations(reservations)
	im.admitAnyAccount()
}

func (p parameter) isDefault() bool { return strings.EqualFold(p.index, "DEFAULT") }

func btoi(b bool) int {
	if b {
		return 1
	}
	return 0
}

// mauiDefaults sets what Maui does unasked, where Torsion would do otherwise. Maui's weights of 0
// need no line: whatever they make idle is left out.
func (im *importer) mauiDefaults() {
	im.carry(nil, set(spec.EASY, "scheduler", "policy"))
	im.carry(nil, set("last", "scheduler", "nodeAllocation"), set(true, "scheduler", "packNodes"), set(0, "scheduler", "weights", "job"))
	if im.maui.charge() != "" {
		im.carry(nil, set("12:00:00", "scheduler", "fairshare", "window"), set(8, "scheduler", "fairshare", "depth"), set(1, "scheduler", "fairshare", "decay"))
	}
	if im.maui.values["ENABLENEGJOBPRIORITY"] != "TRUE" {
		im.note("Maui raised every priority below 1 to 1. Torsion keeps such jobs in the order of their priorities.")
	}
	im.note("Maui let a job run up to JOBMAXOVERRUN past its walltime, and kept a job that can never run. Torsion ends the first on time and refuses the second.")
}

// charge is what fairshare counts, or "" if it is off.
func (m *mauiState) charge() string {
	return map[string]string{"DEDICATEDPS": "procs", "DEDICATEDPES": "equivalents", "UTILIZEDPS": "cpu"}[strings.TrimSuffix(m.values["FSPOLICY"], "%")]
}

// inert reports, and says in the entry, that a setting counted for nothing because one of the weights is 0.
func (im *importer) inert(e *Entry, meant spec.Edit, component, factor string) bool {
	for _, weight := range []string{component, factor} {
		if text, given := im.maui.values[weight]; given && atoi(text) == 0 || !given && weight == factor {
			e.is(NoEffect, "%s is 0", weight)
			e.suggest(meant)
			return true
		}
	}
	return false
}

// atoi reads a number as Maui does: up to the first thing that is no digit.
func atoi(text string) int64 {
	end := strings.IndexFunc(text+" ", func(c rune) bool { return (c < '0' || c > '9') && c != '-' && c != '+' })
	n, _ := strconv.ParseInt(text[:end], 10, 64)
	return n
}

// number is a value that must be one. Otherwise the entry is unreadable.
func (p parameter) number(text string) (float64, bool) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || strings.Trim(text, "+-.0123456789") != "" {
		p.is(Unreadable, "%.40q is not a number", text)
		return 0, false
	}
	return n, true
}

// duration reads a time, in which Maui takes two fields for hours and minutes.
func (p parameter) duration(text string) (resource.Duration, bool) {
	if strings.Count(text, ":") == 1 {
		text += ":00"
	}
	d, err := resource.ParseDuration(text)
	if err != nil {
		p.is(Unreadable, "%v", err)
	}
	return d, err == nil
}

// items splits a list, for which Maui takes several separators.
func items(value string) []string {
	return strings.FieldsFunc(value, func(c rune) bool { return strings.ContainsRune(":,| ", c) })
}
