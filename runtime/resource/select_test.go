package resource

import (
	"fmt"
	"strings"
	"testing"
)

func TestTasksPlacesAndTotalGPUs(t *testing.T) {
	// A chunk prints as count, processors, tasks x threads, GPUs, and whether its pieces may share a node.
	for list, want := range map[string]string{
		"select=2:ncpus=4":                               "2 4 0x0 0 true",
		"select=2:ncpus=4:mpiprocs=2":                    "2 4 2x4 0 true",
		"select=mpiprocs=3:ompthreads=2":                 "1 6 3x2 0 true",
		"select=ncpus=2+2:ncpus=4:ompthreads=1":          "1 2 1x2 0 true, 2 4 1x1 0 true",
		"select=2:ncpus=4,place=vscatter:shared":         "2 4 0x0 0 false",
		"select=2:mpiprocs=2:ngpus=1+ncpus=3,place=pack": "1 7 5x2 2 false",
		"select=2,place=group=host":                      "1 2 0x0 0 false",
		"nodes=2:ppn=2,place=free":                       "2 2 0x0 0 true",
		"ncpus=12,ngpus=2":                               "1 12 0x0 2 false",
		"ncpus=1,ngpus=2,gputype=t4":                     "1 1 0x0 2 false",
		"procs=4,ngpus=1":                                "1 4 0x0 1 false",
		"nodes=3,ngpus=4":                                "1 1 0x0 2 false, 2 1 0x0 1 false",
		"select=2:ngpus=1+1:ncpus=2,ngpus=2":             "2 1 0x0 1 true, 1 2 0x0 0 true",
		"select=2:ngpus=1,ngpus=3":                       "its parts ask for 2",
		"gpus=1,ngpus=1":                                 "use one of them",
		"select=mpiprocs=0":                              "0 in every chunk",
		"select=ngpus=t4+ngpus=a100,place=pack":          "cannot join",
		"select=1000000:ncpus=1:mpiprocs=64":             "adds up to more",
	} {
		shape, err := mustParse(t, list).Shape()
		var chunks []string
		for _, c := range shape {
			chunks = append(chunks, fmt.Sprintf("%d %d %dx%d %d %t", c.Count, c.Procs, c.Tasks.Count, c.Tasks.Procs, c.Named.Get(GPUs), c.Packed))
		}
		got := strings.Join(chunks, ", ")
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s has the shape %s, %v; want %s", list, got, err, want)
		}
	}
}

func TestDefaultsYieldToPlaceAndTotalGPUs(t *testing.T) {
	defaults := mustParse(t, "gpus=1,place=pack:excl,naccesspolicy=singleuser")
	for list, want := range map[string]string{
		"ngpus=2,place=excl": "ngpus=2,place=excl",
		"nodes=2":            "nodes=2,gpus=1,place=excl,naccesspolicy=singleuser",
	} {
		if got := show(mustParse(t, list).WithDefaults(defaults)); got != want {
			t.Errorf("%s with the defaults is %s, want %s", list, got, want)
		}
	}
}

// Neither an arrangement nor dealing out GPUs changes what a job takes in all.
func FuzzPlace(f *testing.F) {
	f.Add("2:ncpus=4:mpiprocs=2:mem=1gb+3:ngpus=1", "pack:excl", 8)
	f.Fuzz(func(t *testing.T, chunks, place string, gpus int) {
		l := List{Select: chunks, Place: Place(place), TotalGPUs: gpus}
		if gpus <= 0 || l.Check() != nil {
			return
		}
		shape, err := l.Shape()
		if err != nil {
			return
		}
		plain, err := List{Select: chunks}.Shape()
		if err != nil || shape.Procs() != plain.Procs() || shape.Mem() != plain.Mem() || shape.GPUs() != gpus {
			t.Errorf("%+v has the shape %v, and its chunks alone %v, %v", l, shape, plain, err)
		}
	})
}
