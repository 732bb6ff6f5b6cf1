package importer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// limit is one bound on the sum of some jobs, as TORQUE and PBS Pro write them.
type limit struct {
	// kind is PBS Pro's letter: o for all jobs, or u, g or p for those of a user, group or project.
	kind byte
	// who is spec.Each for every one of that kind.
	who string
	// resource is empty for the number of jobs.
	resource, value string
	soft, queued    bool
}

// limitLine is a line that sets limits, of a queue or else of the server.
type limitLine struct {
	entry *Entry
	queue string
	attribute.Assignment
}

// limitAttributes gives each attribute its kind of limit, or 0 if its value names the kinds.
var limitAttributes = map[string]byte{
	"max_running": 'o', "resources_available": 'o',
	"max_user_run": 'u', "max_user_res": 'u', "max_group_run": 'g', "max_group_res": 'g',
	"max_run": 0, "max_run_res": 0, "max_queued": 0,
}

// takeLimit keeps a line about limits until the nodes and their resources are known.
func (q *qmgrState) takeLimit(c command, name string, as attribute.Assignment) bool {
	base, _, _ := strings.Cut(as.Name, ".")
	_, isLimit := limitAttributes[strings.TrimSuffix(base, "_soft")]
	if !isLimit || c.Object == attribute.Node || c.Object == attribute.Queue && among(as.Name, "max_running max_user_run max_group_run") {
		return false
	}
	if len(as.Operator) <= 1 {
		for i := range q.limits {
			if earlier := &q.limits[i]; earlier.queue == name && earlier.Name == as.Name && earlier.Operator != "" {
				earlier.entry.is(NoEffect, "line %d replaces it", c.Line)
				earlier.Operator = ""
			}
		}
	}
	q.limits = append(q.limits, limitLine{c.Entry, name, as})
	return true
}

var errLimitForm = errors.New("it is not a list such as [u:PBS_GENERIC=4],[g:staff=20]")

func (line limitLine) parse() ([]limit, error) {
	base, name, _ := strings.Cut(line.Name, ".")
	base, soft := strings.CutSuffix(base, "_soft")
	l := limit{kind: limitAttributes[base], who: spec.Each, resource: name, value: line.Value, soft: soft, queued: base == "max_queued"}
	if (name != "") != (strings.HasSuffix(base, "_res") || base == "resources_available") {
		return nil, errors.New("a limit on a resource names it after a dot, and one on jobs names none")
	}
	if l.kind != 0 {
		return []limit{l}, nil
	}
	var limits []limit
	for item := range strings.SplitSeq(line.Value, ",") {
		kind, rest, hasKind := strings.Cut(strings.Trim(item, "[] \t"), ":")
		who, value, hasValue := strings.Cut(rest, "=")
		kind = strings.TrimSpace(kind)
		if !hasKind || !hasValue || !among(kind, "o u g p") {
			return nil, errLimitForm
		}
		l.kind = kind[0]
		l.who = strings.Trim(who, `"' `)
		l.value = strings.TrimSpace(value)
		if l.who == "PBS_GENERIC" || l.who == "PBS_ALL" {
			l.who = spec.Each
		}
		limits = append(limits, l)
	}
	return limits, nil
}

// importLimits comes after the nodes and Maui, and takes the cluster's own resources before the limits on them.
func (im *importer) importLimits() {
	var steps []step
	for _, line := range im.qmgr.limits {
		_, queueExists := im.spec.Queues[line.queue]
		if line.Operator == "" || line.queue != "" && !queueExists {
			continue
		}
		limits, err := line.parse()
		if err != nil {
			line.entry.is(Unreadable, "%v", err)
			continue
		}
		if line.Operator == "-=" || line.Operator == "+=" && !strings.Contains(line.Value, "[") {
			line.entry.is(Unsupported, "%s needs the value at the time; import the output of qmgr -c 'p s' instead", line.Operator)
			continue
		}
		for _, l := range limits {
			l.resource = im.qmgr.pro.spelt(l.resource)
			edit, err := im.limitEdit(line, l)
			switch {
			case err != nil:
				line.entry.is(Unsupported, "%v; the limit no longer holds", err)
			case edit.Path[0] == "gres":
				im.carry(line.entry, edit)
			default:
				steps = append(steps, step{line.entry, []spec.Edit{edit}})
			}
		}
	}
	im.steps = append(im.steps, steps...)
	if len(im.spec.Accounts) == 0 {
		im.admitAnyAccount()
	}
}

func (im *importer) limitEdit(line limitLine, l limit) (spec.Edit, error) {
	if line.queue == "" && strings.HasPrefix(line.Name, "resources_available.") {
		_, onNodes := im.spec.NodeResources()[l.resource]
		count, err := strconv.Atoi(l.value)
		if err == nil && !onNodes && !resource.BuiltIn(l.resource) && l.resource != "procct" {
			return set(count, "gres", l.resource), nil
		}
	}
	path, err := l.path(line.queue)
	if err != nil {
		return spec.Edit{}, err
	}
	if l.resource == "nodect" && im.Maui.Name != "" && line.Name == "resources_available.nodect" {
		// Only pbs_sched sums it. To the server it is the most that a job may ask for.
		if line.queue != "" || im.spec.Server.Max.NodeCount != 0 {
			return spec.Edit{}, errors.New("only pbs_sched reads it, and this site has Maui")
		}
		path = spec.Path{"server", "max", "nodect"}
	}
	if l.soft {
		line.entry.Note = "as a soft limit: beyond it a job starts only on processors that no other can use, and is not preempted for that"
	}
	if l.resource == "walltime" {
		d, err := resource.ParseDuration(l.value)
		return set(d, path...), unlessZero(int64(d), err)
	}
	if l.resource == "mem" {
		size, err := resource.ParseSize(l.value)
		return set(size, path...), unlessZero(size.Bytes(), err)
	}
	q, err := resource.ParseQuantity(l.value)
	if mauis := im.jobsOfEach(path); mauis > 0 && mauis < q.Value {
		line.entry.Note = "Maui's limit is lower, and stays"
		q.Value = mauis
	}
	return set(q, path...), unlessZero(q.Value, err)
}

// jobsOfEach is the limit so far at the path, if that is of every user's or every group's jobs.
func (im *importer) jobsOfEach(path spec.Path) int64 {
	switch {
	case slices.Equal(path, spec.Path{"users", spec.Each, "limits", "jobs"}):
		return int64(im.spec.Users[spec.Each].Limits.Jobs)
	case slices.Equal(path, spec.Path{"groups", spec.Each, "limits", "jobs"}):
		return int64(im.spec.Groups[spec.Each].Limits.Jobs)
	}
	return 0
}

// unlessZero refuses a limit of 0, which here would be none.
func unlessZero(value int64, err error) error {
	if err == nil && value == 0 {
		return errors.New("a limit is above 0: keep jobs out with an acl or a rule")
	}
	return err
}

// limitFields names the limit on each built-in resource that can have one.
var limitFields = map[string]string{
	"": "jobs", "ncpus": "procs", "procs": "procs", "procct": "procs", "nodect": "nodes", "nodes": "nodes",
	"ngpus": "gpus", "gpus": "gpus", "mem": "mem", "walltime": "walltime",
}

// path is where the configuration has the limit.
func (l limit) path(queue string) (spec.Path, error) {
	field := []string{limitFields[l.resource]}
	if field[0] == "" {
		if resource.BuiltIn(l.resource) {
			return nil, fmt.Errorf("Torsion has no limit on the sum of %s", l.resource) //nolint:staticcheck // a name
		}
		field = []string{"resources", l.resource}
	}
	block := "limits"
	if l.soft {
		block = "softLimits"
	}
	inQueue := spec.Path{"queues", queue}
	forEach := l.who == spec.Each && !l.soft
	switch {
	case l.queued && queue != "" && l.kind == 'o':
		return inQueue.With("maxQueuable"), nil
	case l.queued && queue != "" && l.kind == 'u' && forEach:
		return inQueue.With("maxUserQueuable"), nil
	case l.queued:
		return nil, errors.New("only a queue limits its unfinished jobs, in all or for each user")
	case queue == "" && l.kind == 'o' && l.soft:
		return nil, errors.New("the whole cluster has no soft limits")
	case queue == "" && l.kind == 'o':
		return spec.Path{block}.With(field...), nil
	case queue == "":
		parties := map[byte]string{'u': "users", 'g': "groups", 'p': "accounts"}[l.kind]
		return spec.Path{parties, l.who, block}.With(field...), nil
	case l.kind == 'o':
		return inQueue.With(block).With(field...), nil
	case l.kind == 'u' && forEach:
		return inQueue.With("userLimits").With(field...), nil
	case l.kind == 'g' && forEach && l.resource == "":
		return inQueue.With("maxGroupRun"), nil
	}
	return nil, errors.New("a queue's limits are for all its jobs, for each user alike, or on each group's number of jobs")
}
