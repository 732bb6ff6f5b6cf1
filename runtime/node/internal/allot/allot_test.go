package allot

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/step"
)

func attempt(procs ...int) *job.Attempt {
	a := new(job.Attempt)
	for i, n := range procs {
		a.Parts = append(a.Parts, job.Part{Share: job.Share{Node: fmt.Sprint("n", i), Slots: idset.Range(8, 7+n), GPUs: idset.Range(0, 1), Mem: 100}})
	}
	return a
}

func TestStepsNeverHoldTheSameAndLeaveNothingHeld(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	type held struct {
		request *Request
		shares  []step.Share
	}
	granted := 0
	for range 300 {
		a := New(attempt(1+random.IntN(6), 1+random.IntN(6), 1+random.IntN(6)))
		var running []held
		for range 12 {
			w := step.Want{
				Tasks: random.IntN(6), Nodes: random.IntN(3), ProcsPerTask: random.IntN(3), TasksPerNode: random.IntN(3),
				GPUsPerTask: random.IntN(4) / 3, GPUs: random.IntN(4) / 3, MemPerNode: 40 * random.Int64N(2),
				Exact: random.IntN(4) > 0, Pack: random.IntN(2) == 0,
			}
			r, refusal := a.Check(w)
			if refusal != nil {
				continue
			}
			shares := a.Take(r)
			if shares == nil && len(running) == 0 {
				t.Fatalf("%+v waits in an idle job", w)
			}
			tasks := 0
			for _, s := range shares {
				tasks += s.Tasks
				if s.Procs.Len() < s.Tasks*r.ProcsPerTask || s.GPUs.Len() < s.Tasks*w.GPUsPerTask || a.free[s.Part].mem < 0 {
					t.Fatalf("%+v gets %+v", w, s)
				}
				for _, other := range running {
					for _, o := range other.shares {
						if o.Part == s.Part && o.Procs.Intersect(s.Procs).Len()+o.GPUs.Intersect(s.GPUs).Len() > 0 {
							t.Fatalf("%+v and %+v overlap", o, s)
						}
					}
				}
			}
			if shares == nil {
				continue
			}
			if w.Tasks > 0 && tasks != w.Tasks {
				t.Fatalf("%+v gets %d tasks", w, tasks)
			}
			granted++
			running = append(running, held{r, shares})
		}
		for _, h := range running {
			a.Release(h.request, h.shares)
		}
		if fmt.Sprint(a.free) != fmt.Sprint(a.whole) {
			t.Fatalf("%v is free of %v", a.free, a.whole)
		}
	}
	if granted < 300 {
		t.Errorf("only %d steps were granted", granted)
	}
}

func TestARefusalNamesWhatIsLacking(t *testing.T) {
	for lack, w := range map[step.Lack]step.Want{
		step.LacksNodes: {Nodes: 3}, step.LacksProcs: {Tasks: 5}, step.LacksGPUs: {GPUsPerNode: 3}, step.LacksMemory: {MemPerProc: 101},
	} {
		if _, refusal := New(attempt(2, 2)).Check(w); refusal == nil || refusal.Lack != lack {
			t.Errorf("%+v gives %+v", w, refusal)
		}
	}
}

func TestTheRecordKeepsTheFirstAndTheLatest(t *testing.T) {
	var r Record
	var last job.Step
	now := time.UnixMilli(1e12)
	for range job.MaxSteps + 500 {
		last = r.Begin("a \"b\"\n", []step.Share{{Part: 1, Tasks: 2, Procs: idset.Range(0, 3)}}, now)
		last.Ended = now.Add(time.Second)
		last.StepResult = job.StepResult{Exit: job.Exit{Kind: job.ExitStopped, Signal: 9}, CPU: time.Minute, Mem: 7}
		r.Update(last)
	}
	kept := r.Steps().List()
	if len(kept) != job.MaxSteps || kept[0].Number != 0 || !slices.IsSortedFunc(kept, func(a, b job.Step) int { return a.Number - b.Number }) {
		t.Fatalf("%d are kept", len(kept))
	}
	last.Name = `a "b"?`
	if got := kept[len(kept)-1]; fmt.Sprint(got) != fmt.Sprint(last) {
		t.Errorf("the last is %+v, not %+v", got, last)
	}
}

func FuzzSteps(f *testing.F) {
	f.Add(`0 0-1 2 4 1000 -1 "" 0 0 0 0 "sh"` + "\n")
	f.Fuzz(func(t *testing.T, text string) {
		for _, s := range job.Steps(text).List() {
			if again := s.Line().List(); len(again) != 1 || again[0].Number != s.Number {
				t.Errorf("%+v reads back as %+v", s, again)
			}
		}
	})
}
