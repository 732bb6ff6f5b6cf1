package sim

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// books gathers the end records of accounting files, Torsion's or TORQUE's.
type books struct {
	Workload
	runs  map[runKey]run
	alike map[string]*asked
	words map[string]string // so that no job keeps its whole line alive
}

// runKey tells apart two jobs that had one id, before and after a server's numbering began anew.
type runKey struct {
	id      job.ID
	created int64
}

type run struct {
	Job
	key   runKey
	start int64
}

func newBooks() *books {
	return &books{Workload: Workload{slots: map[string]int{}}, runs: map[runKey]run{}, alike: map[string]*asked{}, words: map[string]string{}}
}

// ReadAccounting reads the files of an accounting folder that are named for a day, as in 20261014 or 20261014.gz.
func ReadAccounting(name string, folder fs.FS) (*Workload, error) {
	b := newBooks()
	err := fs.WalkDir(folder, ".", func(file string, entry fs.DirEntry, err error) error {
		if day := strings.TrimSuffix(path.Base(file), ".gz"); err != nil || entry.IsDir() || len(day) != 8 || strings.Trim(day, "0123456789") != "" {
			return err
		}
		f, err := folder.Open(file)
		if err != nil {
			return err
		}
		defer f.Close()
		return eachLine(path.Join(name, file), f, b.read)
	})
	if err != nil {
		return nil, err
	}
	return b.workload(name)
}

func (b *books) workload(name string) (*Workload, error) {
	if len(b.runs) == 0 {
		return nil, fmt.Errorf("%s: there is no end record of a job; a folder's accounting files are named like 20261014", name)
	}
	runs := slices.SortedFunc(maps.Values(b.runs), func(x, y run) int {
		return cmp.Or(cmp.Compare(x.Submit, y.Submit), x.key.id.Compare(y.key.id), cmp.Compare(x.key.created, y.key.created))
	})
	w := b.Workload
	w.Epoch = runs[0].Submit
	for _, r := range runs {
		r.Submit -= w.Epoch
		w.Jobs = append(w.Jobs, r.Job)
	}
	return &w, nil
}

// read counts a damaged line and goes on: years of files always have a few.
func (b *books) read(at position, line string) error {
	parts := strings.SplitN(line, ";", 4)
	if len(parts) >= 3 && parts[1] != "E" {
		return nil
	}
	if len(b.runs) >= maxRecords {
		return fmt.Errorf("there are more than %d jobs", maxRecords)
	}
	if len(parts) < 4 || !b.readEnd(parts[2], parts[3]) {
		b.Damaged, b.FirstDamaged = b.Damaged+1, cmp.Or(b.FirstDamaged, at.String())
	}
	return nil
}

type record map[string]string

func (r record) time(name string) int64 {
	n, err := strconv.ParseInt(r[name], 10, 64)
	if err != nil || n < 0 || n > maxSeconds {
		return 0
	}
	return n
}

func (b *books) readEnd(idText, text string) (ok bool) {
	r := record{}
	for field := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(field, "=")
		r[name] = value
	}
	// Old servers wrote an element as 7-2.
	if number, index, isElement := strings.Cut(strings.Split(idText, ".")[0], "-"); isElement {
		idText = number + "[" + index + "]"
	}
	id, _, err := job.ParseID(idText)
	submit, start := cmp.Or(r.time("etime"), r.time("qtime")), r.time("start")
	if err != nil || r["user"] == "" || r["queue"] == "" || submit == 0 || r["end"] == "" {
		return false
	}
	if start == 0 || id.IsArray() {
		b.Dropped++
		return true
	}
	runtime, err := resource.ParseDuration(r["resources_used.walltime"])
	if err != nil {
		runtime = min(resource.MaxDuration, resource.Duration(r.time("end")-start))
	}
	a := b.askedBy(r, b.countSlots(r["exec_host"]))
	shape, _ := a.Resources.Shape() // askedBy has seen to it
	b.keep(run{key: runKey{id, r.time("ctime")}, start: start, Job: Job{
		ID: id.String(), Submit: submit, Runtime: max(1, int64(runtime)), Walltime: int64(a.Resources.Walltime),
		Procs: shape.Procs(), User: b.word(r["user"]), Group: b.word(r["group"]), asked: a,
	}})
	return true
}

// keep takes a job's last run, and the time at which it first could have started.
func (b *books) keep(r run) {
	if other, again := b.runs[r.key]; again {
		b.Dropped++
		submit := min(r.Submit, other.Submit)
		if other.start > r.start {
			r = other
		}
		r.Submit = submit
	}
	b.runs[r.key] = r
}

func (b *books) word(text string) string {
	if _, known := b.words[text]; !known {
		text = strings.Clone(text)
		b.words[text] = text
	}
	return b.words[text]
}

// countSlots reads "n1/0+n1/1" or "n1/0-1,3".
func (b *books) countSlots(execHost string) (slots int) {
	for share := range strings.SplitSeq(execHost, "+") {
		node, numbers, _ := strings.Cut(share, "/")
		set, _ := idset.Parse(numbers) // none, if they cannot be read
		if slots += set.Len(); set.Len() > 0 && slots <= resource.MaxCount {
			for n := range set.All() {
				b.slots[b.word(node)] = max(b.slots[node], n+1)
			}
		}
	}
	return min(slots, resource.MaxCount)
}

// askedBy keeps what bears on scheduling. TORQUE took requests that Torsion does not,
// and such a job asks for the slots that it had.
func (b *books) askedBy(r record, slots int) *asked {
	names := []string{"nodes", "select", "procs", "ncpus", "gpus", "walltime", "mem", "pmem", "feature", "host", "qos", "advres", "naccesspolicy", "partition", "gres", "software"}
	key := []string{r["queue"], r["account"], r["owner"], r["x"], r["Priority"], r["Rerunable"], r["node_exclusive"], strconv.Itoa(slots)}
	for _, name := range names {
		key = append(key, r["Resource_List."+name])
	}
	joined := strings.Join(key, " ")
	if a := b.alike[joined]; a != nil {
		return a
	}
	_, host, _ := strings.Cut(r["owner"], "@")
	a := &asked{job.Options{
		Queue: b.word(r["queue"]), Account: b.word(r["account"]), Extension: b.word(strings.ReplaceAll(r["x"], "|", ";")),
		NoRerun: new(r["Rerunable"] == "False"), Exclusive: r["node_exclusive"] == "True",
	}, b.word(host)}
	if priority, err := strconv.Atoi(r["Priority"]); err == nil {
		a.Priority = &priority
	}
	for _, name := range names {
		tried := a.Resources
		if tried.Set(name, b.word(r["Resource_List."+name])) != nil {
			continue
		}
		if _, err := tried.Shape(); err == nil {
			a.Resources = tried
		}
	}
	if l := &a.Resources; l.Nodes == "" && l.Select == "" && l.Procs+l.NCPUs == 0 && slots > 1 {
		l.Procs, l.PMem = slots, resource.Size{}
	}
	b.alike[joined] = a
	return a
}
