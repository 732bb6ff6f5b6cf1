package packed

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/internal/legacy"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// randomize sets most of a value's fields, by reflection, so that a field added to jobs is tested too.
func randomize(v reflect.Value, r *rand.Rand) {
	if r.IntN(5) == 0 {
		return
	}
	switch p := v.Addr().Interface().(type) {
	case *time.Time:
		*p = time.Unix(r.Int64N(1<<35)-1<<32, r.Int64N(1e9))
	case *job.ID:
		id := job.NewID(r.Int64N(1 << 50))
		*p = []job.ID{id, id.Array(), id.Element(0), id.Element(idset.MaxID)}[r.IntN(4)]
	case *idset.Set:
		*p = idset.Of(r.IntN(9), r.IntN(9))
	case *resource.Size:
		*p = resource.Bytes(r.Int64N(1 << 40))
		if r.IntN(2) == 0 {
			*p, _ = resource.ParseSize([]string{"4gb", "2048mb", "3mw"}[r.IntN(3)])
		}
	case *resource.Amounts:
		*p = resource.Of("fpga", resource.Count(1+r.Int64N(9)))
	case *resource.NodeSpec:
		*p = "2:ppn=4"
	case *job.Phase:
		*p = []job.Phase{job.Waiting, job.Active, job.Complete}[r.IntN(3)]
	case *job.Holds:
		*p = job.UserHold
	case **job.Event:
		if r.IntN(2) == 0 { // or a chain of causes would seldom end
			randomizeByKind(v, r)
		}
	case *job.Event:
		randomizeByKind(v, r)
		p.Text = "" // only for readers
	default:
		randomizeByKind(v, r)
	}
}

func randomizeByKind(v reflect.Value, r *rand.Rand) {
	switch {
	case v.CanInt():
		v.SetInt(r.Int64N(100))
	case v.CanUint():
		v.SetUint(r.Uint64N(100))
	case v.CanFloat():
		v.SetFloat(r.Float64())
	case v.Kind() == reflect.Bool:
		v.SetBool(true)
	case v.Kind() == reflect.String:
		v.SetString(fmt.Sprintf("é\n\x00\"%*d", r.IntN(200), 7))
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		randomize(v.Elem(), r)
	case v.Kind() == reflect.Slice:
		for range 1 + r.IntN(3) {
			v.Set(reflect.Append(v, reflect.Zero(v.Type().Elem())))
			randomize(v.Index(v.Len()-1), r)
		}
	default:
		for _, field := range v.Fields() {
			randomize(field, r)
		}
	}
}

func text(t *testing.T, j *job.Job) string {
	t.Helper()
	out, err := json.Marshal(j)
	if err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestNothingIsLost(t *testing.T) {
	var kinds Kinds
	for seed := range uint64(500) {
		j := new(job.Job)
		randomize(reflect.ValueOf(j).Elem(), rand.New(rand.NewPCG(seed, 0)))
		if seed%2 == 0 { // what repeats is left out
			j.Stdout.Path = j.WorkDir + "/out"
			j.Queued = j.Created
		}
		legacy.Job(j) // a record has no fields for readers
		want := text(t, j)
		kept, stored := kinds.Pack(j)
		loaded, err := kinds.Decode(stored)
		if err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for form, got := range map[string]*job.Job{"the original": j, "in memory": kept.Unpack(), "from the store": loaded.Unpack()} {
			if text(t, got) != want || kept.ID != j.ID || loaded.ID != j.ID {
				t.Fatalf("seed %d, %s:\n%s\nwant\n%s", seed, form, text(t, got), want)
			}
		}
		unpacked := *loaded.UnpackInto(&job.Job{Remarks: legacy.Remarks("of another job"), Awaited: 1})
		if unpacked.Events = j.Events; text(t, &unpacked) != want {
			t.Fatalf("seed %d, without its events:\n%s\nwant\n%s", seed, text(t, &unpacked), want)
		}
	}
}

func sample(n int64, owner string) *job.Job {
	at := time.Unix(1_700_000_000+n, 5)
	return &job.Job{
		ID: job.NewID(n), Owner: owner, Options: job.Options{Name: fmt.Sprint("run", n)}, WorkDir: fmt.Sprint("/w/", n),
		Asked: resource.List{Nodes: resource.NodeSpec(fmt.Sprint("1:ppn=", n)), Walltime: resource.Duration(n), Mem: resource.Bytes(n << 30)},
		Phase: job.Waiting, Created: at, Events: []job.Event{{Time: at, Source: job.FromServer, Kind: job.EventSubmitted, By: owner + "@head", Queue: "batch"}},
		DependLists: []job.DependList{job.DependList(n)},
	}
}

func TestAlikeJobsShareTheirKind(t *testing.T) {
	var kinds Kinds
	first, _ := kinds.Pack(sample(1, "alice"))
	second, _ := kinds.Decode(Encode(sample(2, "alice")))
	other, _ := kinds.Pack(sample(3, "bob"))
	if first.kind != second.kind || first.kind == other.kind {
		t.Errorf("alice's jobs have the kinds %p and %p, and bob's %p", first.kind, second.kind, other.kind)
	}
}

func FuzzDecode(f *testing.F) {
	stored := Encode(sample(1, "alice"))
	for n := range stored {
		f.Add(stored[:n])
	}
	f.Fuzz(func(t *testing.T, stored []byte) {
		if j, err := Decode(stored); (j == nil) == (err == nil) {
			t.Errorf("%q gives %v and %v", stored, j, err)
		}
	})
}
