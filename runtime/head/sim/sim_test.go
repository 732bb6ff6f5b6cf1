package sim

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Logs of the Parallel Workloads Archive, provided by Lars Malinowsky (KTH) and Ake Sandgren (HPC2N).
const (
	kth   = "KTH-SP2-1996-2.swf.gz"
	hpc2n = "HPC2N-2002-2.2-cln.swf.gz"
)

func trace(t testing.TB, name string) *Workload {
	t.Helper()
	file, err := os.Open(filepath.Join("../../../../shared/traces", name))
	if err != nil {
		t.Skipf("the log is not beside this clone: %v", err)
	}
	defer file.Close()
	w, err := Read(name, file)
	if err != nil {
		t.Fatal(err)
	}
	return w
}

func replayed(t testing.TB, w *Workload, policy string) *Result {
	t.Helper()
	config := &spec.Spec{Policy: spec.Policy{Scheduler: spec.DefaultScheduler()}}
	config.Scheduler.Policy = policy
	result, err := Replay(t.Context(), w, config, func(int) {})
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// The digests come from separately written simulators.
func TestKnownSchedules(t *testing.T) {
	for name, digests := range map[string]map[string]string{
		kth:   {spec.FCFS: "1d777105b88d0d90", spec.EASY: "8d5bfe86a412f14f", spec.SJBF: "da8a1fb1dd3f40f8"},
		hpc2n: {spec.FCFS: "78d6072755736225", spec.EASY: "01f8a9f01318e3fd", spec.SJBF: "8f0283b56ea72746"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := trace(t, name)
			for policy, want := range digests {
				if got := replayed(t, w, policy); got.Digest != want {
					t.Errorf("%s: digest %s with a mean wait of %.2f s, want %s", policy, got.Digest, got.MeanWait, want)
				}
			}
		})
	}
}

// The longest waits are 1.2 times those under easy.
func TestResponsiveCutsWaiting(t *testing.T) {
	for name, most := range map[string]Figures{kth: {MeanSlowdown: 36.3, MaxWait: 314_632}, hpc2n: {MeanSlowdown: 53.8, MaxWait: 1_395_973}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := replayed(t, trace(t, name), spec.Responsive)
			if r.MeanSlowdown > most.MeanSlowdown || r.MaxWait > most.MaxWait {
				t.Errorf("slowdown %.1f and longest wait %d s, want at most %.1f and %d", r.MeanSlowdown, r.MaxWait, most.MeanSlowdown, most.MaxWait)
			}
			if e := r.Estimates; 2*e.LikelyError > e.WorstCaseError {
				t.Errorf("the likely start does not halve the error: %+v", e)
			}
		})
	}
}

func BenchmarkReplay(b *testing.B) {
	for _, name := range []string{kth, hpc2n} {
		for _, policy := range []string{spec.EASY, spec.Responsive} {
			b.Run(name+"/"+policy, func(b *testing.B) {
				w := trace(b, name)
				for b.Loop() {
					replayed(b, w, policy)
				}
			})
		}
	}
}

const sample = `; MaxProcs: 4
2 50 0 900 2 1.5 -1 -1 600 -1 1 7 3 -1 -1 -1 -1 -1
1 10 0 100 1 -1 -1 3 200 -1 1 8 3 -1 -1 -1 -1 -1
3 60 0 100 5 -1 -1 4 200 -1 1 8 3 -1 -1 -1 -1 -1
`

func TestALogMeansTheSameHoweverItIsSaved(t *testing.T) {
	var zipped bytes.Buffer
	z := gzip.NewWriter(&zipped)
	_, _ = z.Write([]byte(sample))
	z.Close()
	want := &Workload{Procs: 4, Dropped: 1, Jobs: []Job{{"1", 10, 100, 200, 3, "8", "3", nil, 0}, {"2", 50, 600, 600, 2, "7", "3", nil, 0}}}
	for name, text := range map[string]string{
		"plain": sample, "only MaxNodes": strings.Replace(sample, "Procs", "Nodes", 1), "both": "; MaxNodes: 2\n" + sample,
		"gzip": zipped.String(), "crlf": strings.ReplaceAll(sample, "\n", "\r\n"), "byte-order mark": "\ufeff" + sample,
		"tabs": strings.ReplaceAll(sample, " ", "\t"), "blank lines": "\n" + strings.ReplaceAll(sample, "\n", "\n\n  "), "no last newline": strings.TrimSpace(sample),
	} {
		if got, err := Read("log", strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
	for text, want := range map[string]string{
		"":                                       "log: no job has",
		sample + "4 70 0 100":                    "log:5: a record",
		strings.Replace(sample, "900", "NaN", 1): `log:2: field 4 is "NaN"`,
		"; MaxProcs: many":                       `log:1: MaxProcs is "many"`,
		strings.Repeat("1", 9<<20):               "log:1: the line is longer",
		zipped.String()[:zipped.Len()-10]:        "unexpected EOF",
	} {
		if _, err := Read("log", strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
}

func FuzzReplay(f *testing.F) {
	f.Add(sample)
	f.Add(oldBooks)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := Read("log", strings.NewReader(text))
		if err != nil || w.Procs+len(w.slots) == 0 {
			return
		}
		for i, fate := range replayed(t, w, spec.Responsive).Fates {
			if j := w.Jobs[i]; fate.Refusal == "" && (fate.Start < j.Submit || fate.End > fate.Start+j.Runtime) {
				t.Errorf("job %+v has the fate %+v", j, fate)
			}
		}
	})
}
