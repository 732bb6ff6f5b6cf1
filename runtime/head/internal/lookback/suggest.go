package lookback

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/history"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	// Like jobs are the latest of those that ended after likeWithin before the job did.
	likeWithin = 30 * 24 * time.Hour
	mostLike   = 1000
	// leastLike must have succeeded, the job itself included, for a suggestion.
	leastLike = 3

	// A suggestion is the most that any like job took, times a margin.
	walltimeMargin = 1.5
	memMargin      = 1.25
	procsMargin    = 1.1
	// A limit is suggested only if it is at most this much of the job's.
	worthwhile = 0.75
)

// demand is the most that any of some jobs took.
type demand struct {
	succeeded int
	wall, cpu time.Duration
	mem       int64
	procs     float64 // at work on average
}

func (d *demand) add(r *history.Row) {
	if r.Used.Wall <= 0 {
		return
	}
	d.wall = max(d.wall, r.Used.Wall)
	d.cpu = max(d.cpu, r.Used.CPU)
	d.mem = max(d.mem, r.MemNeeded)
	d.procs = max(d.procs, r.Used.CPU.Seconds()/r.Used.Wall.Seconds())
	switch r.Outcome {
	case api.Succeeded:
		d.succeeded++
	case api.OutOfMemory: // it was killed between two measurements
		d.mem = max(d.mem, r.Mem)
	}
}

// addLikeJobs adds the owner's other jobs in the same queue, with as many processors and GPUs, and the same name but for digits.
func (a Asker) addLikeJobs(r store.Reader, subject *history.Row, d *demand) error {
	stem, sees := stemOf(subject), a.sees()
	like := func(other *history.Row) bool {
		counted := other.ID == subject.ID || other.ID.Array() == subject.ID
		return !counted && other.Procs == subject.Procs && other.GPUs == subject.GPUs && stemOf(other) == stem && sees(other)
	}
	ended := subject.Ended
	if ended.IsZero() {
		ended = a.Now
	}
	q := api.PastQuery{Owners: []string{subject.Owner}, Queues: []string{subject.Queue}, From: ended.Add(-likeWithin), Elements: true}
	rows, err := history.Search{PastQuery: q, MayBeNamed: hasLettersOf(stem), Also: like}.Newest(r, mostLike)
	for i := range rows {
		d.add(&rows[i])
	}
	return err
}

// hasLettersOf accepts the names that have the same ASCII letters as a stem, which all names of that stem do.
func hasLettersOf(stem string) func([]byte) bool {
	isOther := func(c byte) bool { return (c < 'a' || c > 'z') && (c < 'A' || c > 'Z') }
	wanted := slices.DeleteFunc([]byte(stem), isOther)
	var letters []byte
	return func(name []byte) bool {
		letters = slices.DeleteFunc(append(letters[:0], name...), isOther)
		return bytes.Equal(letters, wanted)
	}
}

func stemOf(r *history.Row) string {
	return strings.Join(strings.FieldsFunc(r.BaseName(), unicode.IsDigit), "")
}

// suggest is a job like j that asks for less, and the resources that differ. It is nil if there is none that the queue would take.
func (a Asker) suggest(j *job.Job, d demand) (smaller *job.Job, changes resource.List) {
	if d.succeeded < leastLike {
		return nil, changes
	}
	asked := j.Resources
	// The site may refuse one change and take another.
	try := func(wanted resource.List) bool {
		if wanted == asked {
			return false
		}
		admitted := a.admitted(j, wanted)
		// A rule may also set it back.
		if admitted == nil || differences(wanted, admitted.Resources) != (resource.List{}) {
			return false
		}
		smaller, asked = admitted, wanted
		return true
	}
	needed := time.Duration(float64(d.wall) * walltimeMargin)
	procs := max(1, int(math.Ceil(d.procs*procsMargin-0.25)))
	// However the work was spread over time, it is done by then on fewer processors.
	neededOnFewer := max(needed, d.wall+d.cpu/time.Duration(procs))
	fitsInTime := asked.Walltime == 0 || neededOnFewer <= asked.Walltime.Std()
	if fitsInTime && try(withProcs(asked, procs, d.mem)) {
		needed = neededOnFewer
	}
	try(withMem(asked, d.mem))
	try(withWalltime(asked, needed))
	return smaller, differences(asked, j.Resources)
}

// differences is the resources of l whose values are not those of old.
func differences(l, old resource.List) (changes resource.List) {
	was := map[string]string{}
	for name, text := range old.All() {
		was[name] = text
	}
	for name, text := range l.All() {
		if was[name] != text {
			_ = changes.Set(name, text) // it is a list's own text
		}
	}
	return changes
}

func withWalltime(l resource.List, needed time.Duration) resource.List {
	step := 5 * time.Minute
	if needed > 4*time.Hour {
		step = time.Hour
	}
	walltime := resource.Seconds((needed + step - 1).Truncate(step))
	if l.Walltime == 0 || float64(walltime) <= worthwhile*float64(l.Walltime) {
		l.Walltime = walltime
	}
	return l
}

// enoughMem is a round size with a margin.
func enoughMem(bytes int64) resource.Size {
	step := int64(128 << 20)
	if bytes > 2<<30 {
		step = 1 << 30
	}
	return resource.Bytes(int64(math.Ceil(float64(bytes)*memMargin/float64(step))) * step)
}

// withMem lowers memory in the way in which l asks for it. peak is 0 if it was never measured.
func withMem(l resource.List, peak int64) resource.List {
	shape, err := l.Shape()
	if err != nil || peak == 0 || shape.Mem() == 0 {
		return l
	}
	less := l
	if !l.Mem.IsZero() && enoughMem(peak).Bytes() < l.Mem.Bytes() {
		less.Mem = enoughMem(peak)
	}
	if each := enoughMem(peak / int64(shape.Procs())); each.Bytes() < l.PMem.Bytes() {
		less.PMem = each
	}
	if len(shape) == 1 && l.Place.Arrangement() != resource.Packed {
		less.Select = replaceItem(l.Select, "mem", enoughMem(peak/int64(shape[0].Count)).String())
	}
	after, err := less.Shape()
	if err != nil || float64(after.Mem()) > worthwhile*float64(shape.Mem()) {
		return l
	}
	return less
}

// withProcs lowers the processors of a job that has one piece, or single processors. It leaves
// them if memory would fall with them to less than is enough for the peak.
func withProcs(l resource.List, procs int, peak int64) resource.List {
	shape, err := l.Shape()
	if err != nil || len(shape) != 1 || 2*procs > shape.Procs() || l.Place.Arrangement() == resource.Packed {
		return l
	}
	if tasks := shape[0].Tasks; shape.HasTasks() && tasks.Count != shape[0].Procs {
		return l // only its owner knows whether to have fewer tasks or fewer threads
	}
	fewer := l
	count := strconv.Itoa(procs)
	switch {
	case l.Procs != 0:
		fewer.Procs = procs
	case shape[0].Count > 1:
		return l
	case l.NCPUs != 0:
		fewer.NCPUs = procs
	default:
		fewer.Nodes = resource.NodeSpec(replaceItem(string(l.Nodes), "ppn", count))
		fewer.Select = replaceItem(replaceItem(l.Select, "ncpus", count), "mpiprocs", count)
	}
	after, err := fewer.Shape()
	if err != nil || after.Mem() < shape.Mem() && (peak == 0 || after.Mem() < enoughMem(peak).Bytes()) {
		return l
	}
	return fewer
}

// replaceItem sets key=value in one chunk of nodes= or select=, if the chunk has that key.
func replaceItem(chunk, key, value string) string {
	items := strings.Split(chunk, ":")
	for i, item := range items {
		if strings.HasPrefix(item, key+"=") {
			items[i] = key + "=" + value
		}
	}
	return strings.Join(items, ":")
}
