package importer

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const day resource.Duration = 24 * 3600

// week begins on Sunday, as Maui's does.
var week = strings.Fields("sun mon tue wed thu fri sat")

// standing is the keys of one SRCFG, which several lines may give.
type standing struct {
	spec.Reservation
	period       string
	start, end   resource.Duration
	nodes        []spec.NamedNode
	listed       bool // has a HOSTLIST
	tasks, procs int
}

func (im *importer) importReservations(all map[string][]parameter) {
	for _, name := range slices.Sorted(maps.Keys(all)) {
		r, keys := standing{nodes: im.spec.ExpandNodes()}, all[name]
		for _, p := range keys {
			im.reservationKey(&r, p)
		}
		leaveOut := func(outcome Outcome, why string) {
			for _, p := range keys {
				if p.Outcome != Unreadable {
					p.is(outcome, "%s", why)
				}
			}
		}
		switch {
		case len(im.spec.Nodes) == 0:
			leaveOut(Unsupported, "the reservation is left out, since its hosts cannot be found without the nodes file")
		case len(r.nodes) == 0 || !r.listed && r.tasks == 0:
			leaveOut(NoEffect, "the reservation matches no node")
		default:
			r.schedule()
			r.size()
			im.carry(keys[0].Entry, set(r.Reservation, "reservations", name))
		}
	}
}

func (im *importer) reservationKey(r *standing, p parameter) {
	upper := strings.ToUpper(p.value)
	lists := map[string]*[]string{"USERLIST": &r.Users, "GROUPLIST": &r.Groups, "ACCOUNTLIST": &r.Accounts, "CLASSLIST": &r.Queues, "QOSLIST": &r.QOS}
	switch {
	case lists[p.key] != nil:
		*lists[p.key] = im.admitted(p)
	case p.key == "HOSTLIST":
		r.nodes, r.listed = im.hosts(p), true
	case p.key == "NODEFEATURES":
		r.Properties = items(p.value)
	case p.key == "PERIOD" && among(upper, "DAY DAILY WEEK WEEKLY INFINITY INFINITE"):
		r.period = upper[:1]
	case p.key == "DAYS":
		r.readDays(p)
	case p.key == "STARTTIME":
		r.start, _ = p.duration(p.value)
	case p.key == "ENDTIME":
		r.end, _ = p.duration(p.value)
	case among(p.key, "TIMELIMIT MAXTIME"):
		r.MaxWalltime, _ = p.duration(strings.TrimRight(p.value, "*+-"))
	case p.key == "TASKCOUNT":
		n, _ := p.number(p.value)
		r.tasks = int(max(0, min(n, resource.MaxCount)))
	case p.key == "RESOURCES":
		for item := range strings.FieldsFuncSeq(upper, func(c rune) bool { return c == ';' || c == ',' || c == '+' }) {
			if count, isProcs := strings.CutPrefix(strings.Replace(item, "=", ":", 1), "PROCS:"); isProcs {
				r.procs = int(max(0, min(atoi(count), resource.MaxCount)))
			} else {
				p.is(Unsupported, "only processors are reserved, not %s", item)
			}
		}
	case p.key == "DEPTH", p.key == "ACCESS" && upper == "DEDICATED":
		p.is(Obsolete, "a reservation is dedicated, and is planned as far ahead as any job")
	case p.key == "PERIOD":
		p.is(Unreadable, "the period is DAY, WEEK or INFINITY")
	default:
		p.is(Unsupported, "the reservation is carried over without it")
	}
}

// admitted reads an access list, leaving out the queues and QOS that no job can have.
func (im *importer) admitted(p parameter) []string {
	var names []string
	for _, item := range items(p.value) {
		switch name := strings.TrimRight(item, "*+-="); {
		case strings.HasPrefix(name, "!"):
			p.is(Unsupported, "a list cannot deny, so %s is admitted if another list has it", name[1:])
		case p.key == "CLASSLIST" && !slices.Contains(im.maui.queues, name), p.key == "QOSLIST" && !im.maui.granted[name]:
			p.is(NoEffect, "no job can have %s; any other name is carried over", name)
		default:
			if names = append(names, name); strings.HasSuffix(item, "*") {
				p.is(Unsupported, "%s is enough to be admitted, but no longer required: a job that matches another list gets in too", name)
			}
		}
	}
	return names
}

func (r *standing) readDays(p parameter) {
	r.Days = nil
	for _, name := range items(strings.ToLower(p.value)) {
		if short := name[:min(3, len(name))]; slices.Contains(week, short) {
			r.Days = append(r.Days, short)
		} else if !strings.Contains(name, "all") {
			p.is(Unreadable, "%.40q is no day of the week", name)
		}
	}
}

func (r *standing) schedule() {
	switch r.period {
	case "I":
		r.Days, r.start, r.end = nil, 0, 0
	case "W":
		if r.Days = nil; r.start != 0 || r.end != 0 {
			r.Days = []string{week[r.start/day%7]}
			if r.start/day != r.end/day {
				r.EndDay = week[r.end/day%7]
			}
			r.End = "00:00" // which with a last day is its beginning
		}
	}
	if r.start%day != 0 {
		r.Start = clock(r.start)
	}
	if r.end%day != 0 {
		r.End = clock(r.end)
	}
}

func clock(d resource.Duration) string { return strings.TrimSuffix((d % day).String(), ":00") }

// size turns tasks into nodes, and processors on each. Without RESOURCES a task is a whole node.
func (r *standing) size() {
	var names []string
	for _, n := range r.nodes {
		if names = append(names, n.Name); r.listed {
			r.Hosts = names
		}
	}
	if r.Hosts != nil { // no list is every node, and an empty one none
		r.Hosts = hostlist.Fold(r.Hosts)
	}
	perNode := 1
	if r.procs > 0 && r.tasks > 0 {
		slots := int(cmp.Or(r.nodes[0].NP, spec.Slots(r.procs)))
		perNode = max(1, min(slots/r.procs, r.tasks))
		if r.listed { // Maui takes a task on each host of the list first
			perNode = min(perNode, (r.tasks+len(names)-1)/len(names))
		}
	}
	r.Procs = r.procs * perNode
	if count := (r.tasks + perNode - 1) / perNode; count < len(names) {
		r.Count = count
	}
}
