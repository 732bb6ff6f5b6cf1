package request

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func testCaller() Caller {
	return Caller{
		Dir: "/work", Environ: []string{"A=1", "B=2"},
		Nodes: func(string) ([]api.Node, error) {
			return []api.Node{
				{Name: "n1", NP: 4, Mem: 8 << 30, Properties: []string{"intel"}}, {Name: "n2", NP: 4, Mem: 8 << 30, Properties: []string{"intel", "ib"}},
				{Name: "n3", NP: 4, Mem: 8 << 30, GPUs: 2, Properties: []string{"amd", "ib"}}, {Name: "n4", NP: 8, Mem: 64 << 30, GPUs: 2},
			}, nil
		},
		Walltimes: func(queue string) (usual, most resource.Duration, err error) {
			if queue == "short" {
				most = 1800
			}
			return 600, most, nil
		},
	}
}

func read(script, line string) (*api.Submission, error) {
	r := New(time.Unix(1_900_000_000, 0))
	options := r.BatchOptions()
	if err := r.ApplyDirectives(options, "job.sh", script); err != nil {
		return nil, err
	}
	uses, _, err := getopt.Scan(options, strings.Fields(line), getopt.BeforeOperands)
	if err != nil {
		return nil, err
	}
	if err := r.Apply(uses); err != nil {
		return nil, err
	}
	return r.Submission(testCaller(), append(r.Partitions, "")[0], "job.sh")
}

func mustRead(t *testing.T, script, line string) *api.Submission {
	t.Helper()
	s, err := read(script, line)
	if err != nil {
		t.Fatalf("%q, %s: %v", script, line, err)
	}
	return s
}

// layout is each chunk as count x (tasks, processors, GPUs, megabytes), after a ~ if its pieces may share nodes.
func layout(l resource.List) string {
	shape, err := l.Shape()
	if err != nil {
		return err.Error()
	}
	var chunks []string
	for _, c := range shape {
		text := fmt.Sprintf("%dx(%d,%d,%d,%d)", c.Count, c.Tasks.Count, c.Procs, c.Named.Get(resource.GPUs), c.Mem>>20)
		if c.Packed && c.Count > 1 {
			text = "~" + text
		}
		chunks = append(chunks, text)
	}
	return strings.Join(chunks, " ")
}

func TestGeometry(t *testing.T) {
	for line, want := range map[string]string{
		"": "1x(0,1,0,0)", "--mem=1G --gres=gpu": "1x(0,1,1,1024)", "-c4": "1x(1,4,0,0)", "-n6 -c2": "~6x(1,2,0,0)",
		"-N2 --ntasks-per-node=2 -c2": "2x(2,4,0,0)", "-N2 -n3 --mem=100": "1x(2,2,0,100) 1x(1,1,0,100)", "-N4 -n2": "2x(1,1,0,0)",
		"-n5 --ntasks-per-node=2": "2x(2,2,0,0) 1x(1,1,0,0)", "-n8 --mem=1G": "1x(8,8,0,1024)", "-n12 --mem=1G": "3x(4,4,0,1024)",
		"-N2-4 -n16": "4x(4,4,0,0)", "-N2-3": "2x(1,1,0,0)", "-n2 --mem-per-cpu=1G -c2": "~2x(1,2,0,2048)",
		"-G3": "1x(1,1,2,0) 1x(1,1,1,0)", "-G2 --cpus-per-gpu=2 --mem-per-gpu=1G": "1x(1,4,2,2048)", "-G2 --ntasks-per-gpu=2": "1x(4,4,2,0)",
		"-n3 --gpus-per-task=1": "~3x(1,1,1,0)", "-G4 --gpus-per-node=2": "2x(1,1,2,0)", "-w n[1-2]": "2x(1,1,0,0)",
		"--exclusive -N2": "2x(4,4,0,0)", "--exclusive -n1 -w n4": "1x(1,8,0,0)", "--mem=0": "1x(0,1,0,8192)", "--mem=0 -c5": "1x(1,5,0,65536)",
		"-N1 -n8 -O": "1x(8,1,0,0)", "--mincpus=3": "1x(1,3,0,0)",
	} {
		if got := layout(mustRead(t, "", line).Resources); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestAJobGetsAllThatItAsksFor(t *testing.T) {
	accepted := 0
	for seed := range uint64(3000) {
		random, line := rand.New(rand.NewPCG(seed, 1)), ""
		some := func(option string, most int) int {
			if random.IntN(3) > 0 {
				return 0
			}
			n := 1 + random.IntN(most)
			line += fmt.Sprintf(" --%s=%d", option, n)
			return n
		}
		nodes, tasks, perNode, procs := some("nodes", 4), some("ntasks", 20), some("ntasks-per-node", 4), some("cpus-per-task", 3)
		mem, gpus, gpusPerNode := some("mem", 9000), some("gpus", 5), some("gpus-per-node", 2)
		s, err := read("", line)
		if err != nil {
			continue
		}
		accepted++
		shape, err := s.Resources.Shape()
		if err != nil {
			t.Fatalf("%s: %v", line, err)
		}
		pieces, all, wrong := 0, 0, shape.GPUs() < gpus
		for _, c := range shape {
			pieces += c.Count
			all += c.Count * c.Tasks.Count
			sharesNodes := c.Packed && (c.Count > 1 || len(shape) > 1)
			wrong = wrong || c.Procs < c.Tasks.Count*procs || c.Mem != int64(mem)<<20 || c.Named.Get(resource.GPUs) < int64(gpusPerNode) ||
				perNode > 0 && c.Tasks.Count > perNode || sharesNodes && nodes+perNode+mem+gpusPerNode > 0
		}
		if tasks > 0 {
			nodes = min(nodes, tasks)
		}
		if wrong || tasks > 0 && all != tasks || nodes > 0 && pieces != nodes {
			t.Fatalf("%s gives %s", line, layout(s.Resources))
		}
	}
	if accepted < 1500 {
		t.Errorf("only %d requests were accepted", accepted)
	}
}

func TestConstraints(t *testing.T) {
	for text, want := range map[string]string{
		"intel&ib": "intel:ib ", "intel,ib": "intel:ib ", "intel|amd": " n[1-3]", "ib&(intel|amd)": "ib n[2-3]", "amd|intel&ib": "ib n[2-3]",
	} {
		s := mustRead(t, "", "-C "+text)
		if got := s.Resources.Feature + " " + string(s.Hosts.Only); got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
}

func TestNoLimitIsNotTheDefault(t *testing.T) {
	for line, want := range map[string]resource.Duration{"": 0, "-t 0": year, "-t unlimited -p short": 1800, "-t 0 -t 1": 60} {
		if got := mustRead(t, "", line).Resources.Walltime; got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
}

func TestDirectives(t *testing.T) {
	const script = "#!/bin/sh\n#SBATCH -J 'a b'#c\n\n  # note\n##SBATCH -A off\n #SBATCH -A off\n#SBATCH_X\n#SBATCH\t--comment=\"x#y\" --mem 1G\nrun\n#SBATCH -A late\n"
	s := mustRead(t, script, "--mem-per-cpu=2G")
	if got := fmt.Sprint(s.Name, "|", s.Note, "|", s.Account, "|", s.Resources.Mem.IsZero(), "|", s.Resources.PMem); got != "a b|x#y||true|2gb" {
		t.Error(got)
	}
}

func TestWhatTemplatesLeave(t *testing.T) {
	s := mustRead(t, "#SBATCH --mail-user=<ann@example.org> -o none --array=0-3% --exclude= --nodelist= -d ''", "")
	if got := fmt.Sprint(s.MailUsers, " ", s.Stderr.Path, " ", s.Indices, " ", s.SlotLimit, " ", s.Hosts, s.Depends); got != "[ann@example.org] /dev/null 0-3 <nil> {  } []" {
		t.Error(got)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"-J a b": "Invalid directive found in batch script: b (job.sh:1)", "-J 'a": "unmatched '", "hetjob": "not supported",
		"--switches=1": "--switches is not supported: ", "--ntasks-per-core=2": "it may only be 1", "-C [a|b]": "--constraint is not supported",
		"-t 1h": "Invalid --time specification", "-n 0": "Invalid --ntasks", "-N 3-2": "Invalid --nodes", "--signal=ZZ": "not a signal",
		"--mem=1 --mem-per-cpu=1": "mutually exclusive", "-d afterok:1,afterok:2?afterok:3": "may not be mixed", "-d afterok:1+5": "only after:",
		"-d before:1": "is not after", "-d afterok:": "not a job id", "--array=": "no indices", "-C a&": "is not features", "-C (a": "is not features",
		"-C x|y": "no node", "-N1 -n5 --ntasks-per-node=2": "need 3 nodes", "--cpus-per-gpu=1": "need GPUs", "--mail-user=a;b": "not a mail address",
	} {
		if _, err := read("#SBATCH "+text, ""); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", text, err, want)
		}
	}
}

func TestExports(t *testing.T) {
	environ := []string{"A=1", "B=2", "SLURM_X=3"}
	for choice, want := range map[string]string{
		"": "[A=1 B=2 SLURM_X=3] true", "all,C=4": "[A=1 B=2 SLURM_X=3 C=4] true", "NONE": "[SLURM_X=3] false",
		"B,Z": "[B=2 SLURM_X=3] false", `C="x,y",D=it's,'E=a,b'`: "[SLURM_X=3 C=x,y D=it's E=a,b] false",
	} {
		entries, all := Exported(choice, environ)
		if got := fmt.Sprint(entries, all); got != want {
			t.Errorf("%s: got %s, want %s", choice, got, want)
		}
	}
}

func TestDependencies(t *testing.T) {
	for text, want := range map[string]string{
		"7": "afterany:7", "afterok:7:8_2,9,singleton": "afterok:7 afterok:8_2 afterany:9 singleton", "after:7+5?afternotok:8_*": "?after:7+5 ?afternotok:8",
	} {
		depends, err := ParseDependencies(text)
		var words []string
		for _, d := range depends {
			word := FormatDependency(d)
			if d.Any {
				word = "?" + word
			}
			words = append(words, word)
		}
		if got := strings.Join(words, " "); got != want || err != nil {
			t.Errorf("%s: got %s (%v), want %s", text, got, err, want)
		}
	}
}

func TestNoTwoOptionsShareAName(t *testing.T) {
	var names []string
	for _, o := range New(time.Time{}).BatchOptions() {
		names = append(names, strings.Fields(o.Names)...)
	}
	for _, v := range Variables("SBATCH_") {
		if !slices.Contains(names, v.Option) {
			t.Errorf("%s stands for no option", v.Name)
		}
	}
	slices.Sort(names)
	if n := len(names); len(slices.Compact(names)) != n {
		t.Error("a name occurs twice")
	}
}

func FuzzDirectives(f *testing.F) {
	f.Add("#SBATCH -N2-3 -n7 -c2 --mem=1G -G3 -C 'ib&(amd|intel)' -a 1-9:2%3\n#SBATCH -d after:1+2?singleton --export=A,B='x,y' --signal=B:INT@3")
	f.Add("#SBATCH --gres=gpu:a100:2,fpga --exclusive --mem-per-gpu=9999T -w n[1-2] -x n3 --nice -b now+1 --mail-type=all")
	f.Fuzz(func(t *testing.T, script string) {
		if strings.ContainsAny(script, "/F") || strings.Contains(script, "nodef") { // which would read files
			return
		}
		s, err := read(script, "")
		if err == nil && (s.Options.Check() != nil || s.Name == "" || s.Stdout.Path == "") {
			t.Errorf("a bad submission: %+v", s)
		}
	})
}
