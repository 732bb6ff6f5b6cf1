// Package packed is the form in which the server keeps jobs, in memory and in the store.
//
// Jobs come by the thousand from one script, and differ only in their names, paths, times,
// sizes and events. The rest of a job is its kind, which alike jobs share in memory, and which is
// decoded only once. So a waiting job takes a sixth of the room, and a tenth of the time to load.
//
// A stored job is complete in itself: the length of its particulars as a varint, the
// particulars, its kind as a line of JSON, and its attachments as JSON if it has any.
package packed

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs"
	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// Job never changes.
type Job struct {
	ID job.ID
	// kind is the whole job if there are no particulars.
	kind        *job.Job
	particulars string
	own         *own // nil for most waiting jobs
}

// own is the attachments of a job that is not whole.
type own struct {
	attempt *job.Attempt
	lists   []job.DependList
}

func ownOf(attempt *job.Attempt, lists []job.DependList) *own {
	if attempt == nil && lists == nil {
		return nil
	}
	return &own{attempt, lists}
}

// attachments are what is a job's own, but has too much structure for its particulars.
type attachments struct {
	Attempt *job.Attempt     `json:"attempt,omitempty"`
	Depends []job.Dependency `json:"depends,omitempty"` // only format 1 has them here
	Lists   []job.DependList `json:"lists,omitempty"`
	Array   *job.Array       `json:"array,omitempty"`
}

func attachmentsOf(j *job.Job) attachments {
	return attachments{j.Attempt, j.Depends, j.DependLists, j.Array}
}

// keepWhole is true for arrays, which are few and read often, and for a job that has yet to be migrated.
func (a attachments) keepWhole() bool { return a.Array != nil || len(a.Depends) > 0 }

func (a attachments) empty() bool {
	return a.Attempt == nil && len(a.Depends) == 0 && len(a.Lists) == 0 && a.Array == nil
}

// Whole keeps a job as it is.
func Whole(j *job.Job) *Job { return &Job{ID: j.ID, kind: j} }

// Kind has the job's owner, phase and whatever else alike jobs share, but not all its resources. It costs nothing, and must not be changed.
func (p *Job) Kind() *job.Job { return p.kind }

// Unpack is the job, which must not be changed.
func (p *Job) Unpack() *job.Job {
	if p.particulars == "" {
		return p.kind
	}
	j := new(job.Job)
	p.fill(j, true)
	return j
}

// UnpackInto is Unpack for a reader of many jobs: the result may lack the events, and may be scratch.
func (p *Job) UnpackInto(scratch *job.Job) *job.Job {
	if p.particulars == "" {
		return p.kind
	}
	p.fill(scratch, false)
	return scratch
}

func (p *Job) fill(j *job.Job, events bool) {
	*j = *p.kind
	if p.own != nil {
		j.Attempt, j.DependLists = p.own.attempt, p.own.lists
	}
	readParticulars(p.particulars, j, events)
}

// maxKinds is how many kinds are remembered. One that is forgotten only takes room twice.
const maxKinds = 20_000

// Kinds lets jobs share their kind. The zero value is ready, for one goroutine.
type Kinds struct {
	byText  map[string]*job.Job
	scratch job.Job
}

// Encode is a job as the store keeps it.
func Encode(j *job.Job) []byte { return encode(j, new(job.Job), attachmentsOf(j)).stored }

// Decode reads what Encode wrote.
func Decode(stored []byte) (*job.Job, error) {
	p, err := new(Kinds).Decode(stored)
	if err != nil {
		return nil, err
	}
	return p.Unpack(), nil
}

// sections are the parts of a stored job.
type sections struct{ stored, particulars, kind, attached []byte }

func encode(j, kind *job.Job, a attachments) sections {
	*kind = *j
	kind.Attempt, kind.Depends, kind.Array = nil, nil, nil
	particulars := takeParticulars(kind)
	out := bytes.NewBuffer(append(binary.AppendUvarint(make([]byte, 0, len(particulars)+768), uint64(len(particulars))), particulars...))
	lines := json.NewEncoder(out)
	err := lines.Encode(kind)
	if err == nil && !a.empty() {
		err = lines.Encode(a)
	}
	if err != nil {
		panic(fmt.Sprintf("job %s cannot be encoded: %v", j.ID, err)) // a fault of the type, not of the input
	}
	s, _ := split(out.Bytes())
	return s
}

var errCutShort = errors.New("the job is cut short")

func split(stored []byte) (s sections, err error) {
	length, n := binary.Uvarint(stored)
	if n <= 0 || length > uint64(len(stored)-n) {
		return s, errCutShort
	}
	s.stored, s.particulars = stored, stored[n:][:length]
	s.kind, s.attached, _ = bytes.Cut(stored[n:][length:], []byte("\n"))
	return s, nil
}

// Pack gives a job's form for memory and for the store.
func (k *Kinds) Pack(j *job.Job) (p *Job, stored []byte) {
	s := encode(j, &k.scratch, attachmentsOf(j))
	return k.pack(j, s), s.stored
}

// PackUnstored gives only the form for memory.
func (k *Kinds) PackUnstored(j *job.Job) *Job { return k.pack(j, encode(j, &k.scratch, attachments{})) }

func (k *Kinds) pack(j *job.Job, s sections) *Job {
	if attachmentsOf(j).keepWhole() {
		return Whole(j)
	}
	kind, err := k.find(s.kind)
	if err != nil {
		panic(fmt.Sprintf("job %s cannot be decoded: %v", j.ID, err)) // better now than at the next start
	}
	return &Job{j.ID, kind, string(s.particulars), ownOf(j.Attempt, j.DependLists)}
}

// Decode turns the form for the store into the one for memory.
func (k *Kinds) Decode(stored []byte) (*Job, error) {
	s, err := split(stored)
	if err != nil {
		return nil, err
	}
	p := &Job{particulars: string(s.particulars)}
	if p.kind, err = k.find(s.kind); err != nil {
		return nil, err
	}
	if !readParticulars(p.particulars, &k.scratch, true) {
		return nil, errCutShort
	}
	if p.ID = k.scratch.ID; len(s.attached) == 0 {
		return p, nil
	}
	var a attachments
	if err := json.Unmarshal(s.attached, &a); err != nil {
		return nil, err
	}
	legacy.Attempt(a.Attempt)
	legacy.Array(a.Array)
	p.own = ownOf(a.Attempt, a.Lists)
	if !a.keepWhole() {
		return p, nil
	}
	j := p.Unpack()
	j.Array, j.Depends = a.Array, a.Depends
	return Whole(j), nil
}

func (k *Kinds) find(text []byte) (*job.Job, error) {
	if kind := k.byText[string(text)]; kind != nil {
		return kind, nil
	}
	kind := new(job.Job)
	if err := json.Unmarshal(text, kind); err != nil {
		return nil, err
	}
	legacy.Job(kind)
	kind.Scheduling = pbs.ParseExtension(kind.Extension)
	if k.byText == nil || len(k.byText) == maxKinds {
		k.byText = map[string]*job.Job{}
	}
	k.byText[string(text)] = kind
	return kind, nil
}
