package accounting

import (
	"cmp"
	"errors"
	"iter"
	"math"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	// maxTime keeps every sum of times far from overflow. It is in the year 2286.
	maxTime = 10_000_000_000
	// maxRequests bounds what a Reader remembers.
	maxRequests = 100_000
)

var errDamaged = errors.New("not an accounting record")

// End is what an end record says of a run. Times are Unix seconds, and 0 where the record has none.
// Its own strings are parts of the line, so whoever keeps many should copy them.
type End struct {
	*Request
	ID                               job.ID
	User, Group                      string
	Created, Queued, Eligible, Start int64
	Failed                           bool
	Wall, CPU                        resource.Duration
	// Slots is how many processors the run held, or 0 if the record does not say.
	Slots int
	// Charge is what the run cost, in the hours of a budget.
	Charge float64
	// Unnumbered marks a record of PBS Pro, which says how many processors of a node the run held, but not which.
	Unnumbered bool
	Measured

	execHost string
}

// Measured is what a record may say of how well a run used what it held.
type Measured struct {
	HasCPU, HasGPUPercent bool
	GPUPercent            int
	PeakMem               int64 // 0 if the record does not say
}

// take leaves out a value that it cannot read, since the rest of the record still counts.
func (m *Measured) take(name, value string) {
	if name == "resources_used.mem" {
		size, _ := resource.ParseSize(value)
		m.PeakMem = size.Bytes()
		return
	}
	percent, err := strconv.Atoi(value)
	m.GPUPercent = min(max(percent, 0), 100)
	m.HasGPUPercent = err == nil
}

// Request is what bears on a job's scheduling. Alike runs share one, so it must not be changed.
type Request struct {
	job.Options
	SubmitHost  string
	Interactive bool
	// Defaulted names the resources that came from a queue or the server, not from the job's owner.
	Defaulted []string
	// Procs and GPUs are in all.
	Procs, GPUs int
	// Mem is the bytes that it asks for in all.
	Mem int64
	// Foreign is what the chunks of another system's record name besides GPUs, such as TORQUE's mics.
	Foreign resource.Amounts
}

// Reader reads end records, Torsion's, TORQUE's or PBS Pro's. Its zero value is ready.
type Reader struct {
	requests map[requestKey]*Request
}

// requestKey is a request as the record spells it.
type requestKey struct {
	queue, account, submitHost, extension, priority string
	defaulted                                       string
	noRerun, exclusive, interactive, heldResources  bool
	resources                                       [len(requestResources)]string
	slots                                           int
}

// requestResources is in order of precedence, for TORQUE's records that have several of the first four.
var requestResources = [...]string{
	"nodes", "select", "procs", "ncpus", "gpus", "gputype", "walltime", "mem", "pmem", "feature", "host", "qos", "advres",
	"naccesspolicy", "partition", "gres", "software", "cput", "pcput", "vmem", "pvmem", "file", "ngpus", "place",
}

// Parse gives nil for a record of another kind, and an error for a damaged line.
func (r *Reader) Parse(line string) (*End, error) {
	parts := strings.SplitN(line, ";", 4)
	if len(parts) >= 3 && parts[1] != "E" {
		return nil, nil
	} else if len(parts) < 4 {
		return nil, errDamaged
	}
	id, err := parseID(parts[2])
	if err != nil {
		return nil, err
	}
	e := &End{ID: id}
	var key requestKey
	var end int64
	var exited, timed, charged bool
	for field := range strings.FieldsSeq(parts[3]) {
		switch name, value, _ := strings.Cut(field, "="); name {
		case "user":
			e.User = value
		case "group":
			e.Group = value
		case "exact_user": // these follow the two above
			e.User, err = url.PathUnescape(value)
		case "exact_group":
			e.Group, err = url.PathUnescape(value)
		case "ctime":
			e.Created, err = parseTime(value)
		case "qtime":
			e.Queued, err = parseTime(value)
		case "etime":
			e.Eligible, err = parseTime(value)
		case "start":
			e.Start, err = parseTime(value)
		case "end":
			end, err = parseTime(value)
		case "exec_host":
			e.execHost = value
			e.Unnumbered = e.Unnumbered || strings.Contains(value, "*")
		case "exec_vnode":
			e.Unnumbered = true
		case "total_execution_slots":
			e.Slots, err = strconv.Atoi(value)
		case "Exit_status":
			e.Failed, exited = value != "0", true
		case "resources_used.walltime":
			e.Wall, err = resource.ParseDuration(value)
			timed = true
		case "resources_used.cput":
			e.CPU, err = resource.ParseDuration(value)
			e.HasCPU = true
		case "resources_used.mem", "resources_used.gpuutil":
			e.take(name, value)
		case "charge":
			e.Charge, err = parseCharge(value)
			charged = true
		case "exact_account":
			key.account, err = url.PathUnescape(value)
		default:
			key.take(name, value)
		}
		if err != nil {
			return nil, err
		}
	}
	if !exited || e.User == "" || key.queue == "" || e.Slots < 0 {
		return nil, errDamaged
	}
	if !timed && e.Start > 0 {
		e.Wall = min(resource.MaxDuration, resource.Duration(max(0, end-e.Start)))
	}
	if e.Slots == 0 {
		for _, slots := range e.Shares() {
			e.Slots += slots.Len()
		}
	}
	e.Slots = min(e.Slots, resource.MaxCount)
	key.slots = e.Slots
	e.Request = r.request(key)
	if !charged {
		e.Charge = float64(cmp.Or(e.Slots, e.Procs)) * job.ChargedTime(e.Wall, e.Resources.Walltime).Std().Hours()
	}
	return e, nil
}

// Shares gives nodes and the run's slots on them, from "n1/0+n1/1" or "n1/0-1,3".
// PBS Pro's "n1/2*8" is taken for the first eight.
func (e *End) Shares() iter.Seq2[string, idset.Set] {
	return func(yield func(string, idset.Set) bool) {
		for share := range strings.SplitSeq(e.execHost, "+") {
			node, numbers, _ := strings.Cut(share, "/")
			slots, err := parseSlots(numbers)
			if err == nil && !yield(node, slots) {
				return
			}
		}
	}
}

func parseSlots(text string) (idset.Set, error) {
	_, count, counted := strings.Cut(text, "*")
	if !counted {
		return idset.Parse(text)
	}
	n, err := strconv.ParseUint(count, 10, 20)
	return idset.Range(0, int(n)-1), err
}

// parseID also takes 7-2, as old servers wrote an element.
func parseID(text string) (job.ID, error) {
	text, _, _ = strings.Cut(text, ".")
	if number, index, isElement := strings.Cut(text, "-"); isElement {
		text = number + "[" + index + "]"
	}
	id, _, err := job.ParseID(text)
	return id, err
}

func parseCharge(text string) (float64, error) {
	const most = 1e100 // far from overflow in any sum
	charge, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(charge) || charge < 0 || charge > most {
		return 0, errDamaged
	}
	return charge, nil
}

func parseTime(text string) (int64, error) {
	t, err := strconv.ParseInt(text, 10, 64)
	if err != nil || t < 0 || t > maxTime {
		return 0, errDamaged
	}
	return t, nil
}

func (k *requestKey) take(name, value string) {
	switch name {
	case "queue":
		k.queue = value
	case "account":
		k.account = value
		if len(value) > 2 && value[0] == '"' && value[len(value)-1] == '"' { // PBS Pro's quotes
			k.account = value[1 : len(value)-1]
		}
	case "project":
		if value != "_pbs_project_default" {
			k.account = cmp.Or(k.account, strings.Trim(value, `"`))
		}
	case "owner":
		_, k.submitHost, _ = spec.CutHost(value)
	case "x":
		k.extension = value
	case "defaulted":
		k.defaulted = value
	case "exec_resources":
		k.heldResources = true
	case "Priority":
		k.priority = value
	case "Rerunable":
		k.noRerun = value == "False"
	case "interactive":
		k.interactive = value == "True"
	case "node_exclusive":
		k.exclusive = value == "True"
	default:
		if name, ok := strings.CutPrefix(name, "Resource_List."); ok {
			if i := slices.Index(requestResources[:], name); i >= 0 {
				k.resources[i] = value
			}
		}
	}
}

func (r *Reader) request(k requestKey) *Request {
	if known := r.requests[k]; known != nil {
		return known
	}
	if r.requests == nil || len(r.requests) >= maxRequests {
		r.requests = map[requestKey]*Request{}
	}
	// Copies, so that no request keeps its whole line alive.
	for _, text := range []*string{&k.queue, &k.account, &k.submitHost, &k.extension, &k.priority, &k.defaulted} {
		*text = strings.Clone(*text)
	}
	for i, text := range k.resources {
		k.resources[i] = strings.Clone(text)
	}
	request := &Request{SubmitHost: k.submitHost, Interactive: k.interactive, Options: job.Options{
		Queue: k.queue, Account: k.account, Extension: strings.ReplaceAll(k.extension, "|", ";"),
		NoRerun: new(k.noRerun), Exclusive: k.exclusive, Resources: k.list(),
	}}
	request.Scheduling = pbs.ParseExtension(request.Extension)
	if priority, err := strconv.Atoi(k.priority); err == nil {
		request.Priority = &priority
	}
	if k.defaulted != "" {
		request.Defaulted = strings.Split(k.defaulted, ",")
	}
	shape, _ := request.Resources.Shape() // list has seen to it
	request.Procs, request.GPUs = shape.Procs(), shape.GPUs()
	request.Mem = shape.Mem()
	if !k.heldResources {
		request.Foreign = shape.Named().Without(resource.GPUs)
	}
	r.requests[k] = request
	return request
}

// list leaves out what TORQUE took and Torsion does not. A job that loses its nodes so asks for the slots that it had.
func (k *requestKey) list() (l resource.List) {
	for i, text := range k.resources {
		tried := l
		if requestResources[i] == "ncpus" && k.has("select") {
			continue // PBS Pro's total of the chunks, which need not fit on one node
		}
		if text == "" || tried.Set(requestResources[i], text) != nil {
			continue
		}
		if _, err := tried.Shape(); err == nil {
			l = tried
		}
	}
	if l.Nodes == "" && l.Select == "" && l.Procs+l.NCPUs == 0 && k.slots > 1 {
		l.Procs, l.PMem = k.slots, resource.Size{}
	}
	return l
}

func (k *requestKey) has(resource string) bool {
	return k.resources[slices.Index(requestResources[:], resource)] != ""
}
