package request

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// runResources are the names of -l that are no amounts: they say where and how the job runs.
var runResources = []string{"nice", "signal", "hostlist", "excludenodes", "prologue", "epilogue"}

// setRunResource leaves the job alone if text is empty, as any other resource does.
func (r *Request) setRunResource(name, text string) (err error) {
	if text == "" {
		return nil
	}
	switch name {
	case "nice":
		r.given.Nice, err = parseNice(text)
	case "signal":
		r.given.Warning, err = parseWarning(text)
	case "hostlist":
		err = r.setHostList(text)
	case "excludenodes":
		err = r.excludeHosts(text)
	case "prologue":
		r.prologue = text
	case "epilogue":
		r.epilogue = text
	}
	return err
}

func parseNice(text string) (*int, error) {
	n, err := parseNumber(text)
	if err != nil || n < 0 || n > 19 {
		return nil, fmt.Errorf("%.40q is not a whole number from 0 to 19", text)
	}
	return &n, nil
}

// parseWarning reads [SIGNAL][@TIME]. What is left out is TERM, and a minute.
func parseWarning(text string) (job.Warning, error) {
	name, lead, timed := strings.Cut(text, "@")
	number, known := job.SignalNumber(cmp.Or(name, "TERM"))
	if !known || number == 0 {
		return job.Warning{}, fmt.Errorf("%.40q is no signal: write SIGNAL@SECONDS, as in USR1@300", name)
	}
	if !timed {
		lead = "60"
	}
	before, err := resource.ParseDuration(lead)
	return job.Warning{Signal: number, Before: before}, err
}

// setHostList reads the hosts to choose from. After a ^ they are those to avoid, and before a * all are needed.
func (r *Request) setHostList(text string) (err error) {
	switch {
	case strings.HasPrefix(text, "^"):
		err = r.excludeHosts(text[1:])
	case strings.HasSuffix(text, "*"):
		r.given.Hosts.Only = ""
		r.given.Hosts.Include, err = parseHosts(strings.TrimSuffix(text, "*"))
	default:
		r.given.Hosts.Include = ""
		r.given.Hosts.Only, err = parseHosts(strings.TrimSuffix(text, "^"))
	}
	return err
}

// excludeHosts adds to those of earlier options.
func (r *Request) excludeHosts(text string) error {
	list, err := parseHosts(text)
	if earlier := cmp.Or(r.given.Hosts.Exclude, r.Options.Hosts.Exclude); earlier != "" {
		list = earlier + "," + list
	}
	r.given.Hosts.Exclude = list
	return err
}

// parseHosts reads names and ranges that are joined by + or a colon.
func parseHosts(text string) (hostlist.List, error) {
	if text == "" {
		return "", errors.New("names no host")
	}
	list := hostlist.List(strings.NewReplacer("+", ",", ":", ",").Replace(text))
	if _, err := list.Names(); err != nil {
		return "", fmt.Errorf("%.80q %w", text, err)
	}
	return list, nil
}

// locateHook makes the path of a prologue or an epilogue absolute. It only advises of one that cannot be run, which the nodes may have.
func (r *Request) locateHook(kind, path string) string {
	if path == "" {
		return ""
	}
	if strings.HasPrefix(path, "~/") {
		path = "$HOME" + path[1:]
	}
	path = r.expand(path)
	if strings.Contains(path, "$") {
		user := r.caller().User
		path = strings.NewReplacer("$USER", user, "${USER}", user).Replace(path)
	}
	path = within(r.WorkDir, path)
	_, err := os.Stat(path)
	if errors.Is(err, os.ErrNotExist) {
		r.Advise("the %s %.200q does not exist on this host", kind, path)
	} else if unix.Access(path, unix.X_OK) != nil {
		r.Advise("the %s %.200q is not executable", kind, path)
	}
	return path
}

// splitResources splits the value of -l at its commas, but for those in a range such as n[1,3].
func splitResources(list string) []string {
	if !strings.Contains(list, "]") {
		return strings.Split(list, ",")
	}
	return hostlist.List(list).Patterns()
}
