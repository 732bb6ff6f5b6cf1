package request

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var noon = time.Date(2026, 12, 25, 12, 0, 30, 0, time.UTC)

func read(script string, args ...string) (*Request, error) {
	flags := pflag.NewFlagSet("qsub", pflag.ContinueOnError)
	settings := DeclareSubmit(flags)
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	text, err := ReadScript(strings.NewReader(script))
	if err != nil {
		return nil, err
	}
	r := New(api.Identity{Server: "lab", User: "alice", Host: "here"}, noon)
	if err := r.ApplyDirectives("job.pbs", string(text), "#PBS"); err != nil {
		return nil, err
	}
	r.Hosts = func() ([]string, error) { return []string{"head"}, nil }
	if err := r.Apply(*settings); err != nil {
		return nil, err
	}
	return r, r.CheckForeign("job.pbs", string(text), "#PBS", *settings)
}

func mustRead(t *testing.T, script string, args ...string) *Request {
	t.Helper()
	r, err := read(script, args...)
	if err != nil {
		t.Fatalf("%q %q: %v", script, args, err)
	}
	return r
}

func TestFormsOfOneDirective(t *testing.T) {
	for _, script := range []string{
		"#PBS -N x -l mem=1gb,cput=5", "  #PBS -N x\n\n# note\n: nothing\n\t#PBS\t-lmem=1gb,cput=5 \n", "#PBS-Nx\n#PBS\n#PBS -l mem=1gb -l cput=5",
		"#PBS -N x # don't use -q long \\\n#PBS -l mem=1gb,cput=5", "#PBS -N 'x' -l \"mem=1gb\",cput='5'", "#PBS -N “x” –l mem=1gb\u00a0—l cput=5",
		"#PBS -N x \\\n  -l mem=1gb,\\\n  cput=5\n", "#PBS -N x\\\n#PBS -l mem=1gb,cput=5", "\ufeff#PBS -N x\r\n#PBS -l mem=1gb,cput=5\r\n",
		"#PBS -N x\r#PBS -l mem=1gb,cput=5\r", "#PBS -N y -l mem=2gb\n#PBS -N x stray -l mem=1gb,cput=5",
		"##PBS -q a\n# PBS -q b\n#pbs -q c\n#PBS_NP -q d\n#PBS isn't read here\n#PBS -N x -l mem=1gb,cput=5\ntrue\n#PBS -q e",
	} {
		got, _ := json.Marshal(mustRead(t, script).Options)
		if want := `{"name":"x","resources":{"cput":"00:00:05","mem":"1gb"}}`; string(got) != want {
			t.Errorf("%q gives %s", script, got)
		}
	}
}

func TestCommandLineWins(t *testing.T) {
	r := mustRead(t, "#PBS -N a -l nodes=2,mem=1gb -r n -W depend=afterok:1 -v A=1,B=2", "-N", "b", "-l", "procs=3", "-ry", "-W", "depend=after:2", "-vB=3")
	r.Export(nil)
	got := fmt.Sprintf("%s %q %d %v %v %v %s", r.Name, r.Resources.Nodes, r.Resources.Procs, r.Resources.Mem, r.Rerunnable(), brief(r.Depends), r.Variables)
	if want := `b "" 3 1gb true [{afterok 1 0} {after 2 0}] [A=1 B=3]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestValuesAsMeant(t *testing.T) {
	r := mustRead(t, "#PBS –VA –kept –p –10 -M '${USER}@example.org; <b@example.org>'")
	if got := fmt.Sprintln(r.Account, *r.Priority, r.MailUsers); got != "–kept -10 [alice@example.org b@example.org]\n" {
		t.Errorf("got %s", got)
	}
}

func TestVariables(t *testing.T) {
	for script, want := range map[string]string{
		`-v A=1,B`: `["A=1" "B=x,y"]`, `-v "A=1 2,C=a=b"`: `["A=1 2" "C=a=b"]`, `-v A="1,2",C='3,4'`: `["A=1,2" "C=3,4"]`,
		`-v "A='1,2',C=it's"`: `["A=1,2" "C=it's"]`, `-v A=1\,2,C=`: `["A=1,2" "C="]`, `-v A=$B,UNSET`: `["A=$B"]`,
		`-V -v B=z`: `["B=z"]`,
	} {
		r := mustRead(t, "#PBS "+script)
		r.Export([]string{"B=x,y", "PBS_ARRAYID=3", "PBS_O_INITDIR=/old"})
		if got := fmt.Sprintf("%q", r.Variables); got != want {
			t.Errorf("%s gives %s, want %s", script, got, want)
		}
	}
}

func TestAttributes(t *testing.T) {
	r := mustRead(t, "", "-W", "depend=afterok:1.lab:2[3].lab@lab,afterokarray:4[][2].lab,afterstartarray:5,afteranyarray:6[].lab[3],on:2,umask=022",
		"-W", "stagein=a@h:/b,c@localhost:d,stageout=e@2x/1:2@h:f@3:4", "-W", "x=FLAGS:ADVRES:r", "-Wx=QOS:hi,block=true")
	got := fmt.Sprint(brief(r.Depends), *r.Umask, r.StageIn, r.StageOut, r.Block, " ", r.Extension)
	want := "[{afterok 1 0} {afterok 2[3] 0} {afterok 4[] 2} {after 5[] 0} {afterany 6[] 3} {on 0 2}] 18 [{a h:/b} {c :d}] [{e@2x/1:2 h:f@3:4}] true FLAGS:ADVRES:r;QOS:hi"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestMistakesNameTheirPlaceAndCause(t *testing.T) {
	for directive, cause := range map[string]string{
		"-l walltime=5, mem=1gb": "no blank after a comma", "-l walltime = 5": "no blanks around =", "-l waltime=5": "did you mean walltime?",
		"-l nodes=1,ppn=2": "with a colon", "-l nice=-5": "from 0 to 19", "-Y": "unknown shorthand flag", "-N": "needs an argument",
		"-N 'a b'": "has a blank", "-N 'a": "unmatched '", "-j y": "not one of", "-p 1024": "not between", "-m an": "n alone",
		"-t 1-9:2": "not a number or a range", "-t %2": "no index", "-t 1-2%x": "slot limit", "-a 2500": "not a date", "-S sh": "not an absolute",
		"-W depend=afterok:": "id is missing", "-W depend=soon:1": "is not after", "-W depend=after:1.other": "not a job of this server",
		"-W colour=red": "-W takes", "-W umask=099": "not a mask", "-W stagein=a": "LOCAL@HOST:REMOTE", "-F \"'\"": "Unterminated",
		"-v 'A=1, two words'": "not a variable's name", "-T x": "-l prologue=", "-L tasks=1": "NUMA", "-c often": "is not none", "-J 13": "FIRST-LAST",
		"-W depend=after" + strings.Repeat(":1", job.MaxDependencies+1): "more than 10000 dependencies",
		strings.Repeat("-V ", MaxDirectives+1):                          "more than 20000 options",
	} {
		_, err := read("#!/bin/sh\n#PBS " + directive)
		if err == nil || !strings.Contains(err.Error(), "job.pbs:2: ") || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40s: %v, want %q", directive, err, cause)
		}
	}
}

func TestAdvice(t *testing.T) {
	r := mustRead(t, "#PBS -l nodes=1 mem=1gb\nset -e\n#PBS -q long\n#PBS -V\n")
	want := `job.pbs:1: ignored "mem=1gb", which belongs to no option|job.pbs:3: directives from here on are ignored, because a command comes before them on line 2`
	if got := strings.Join(r.Advice, "|"); got != want {
		t.Errorf("advice %s", got)
	}
}

func TestParseTime(t *testing.T) {
	for text, want := range map[string]string{
		"1300": "2026-12-25 13:00:00", "1100": "2026-12-26 11:00:00", "1200.45": "2026-12-25 12:00:45", "241300": "2027-01-24 13:00:00",
		"02291300": "2028-02-29 13:00:00", "2701021300": "2027-01-02 13:00:00", "202001021300.05": "2020-01-02 13:00:05",
	} {
		if got, err := ParseTime(text, noon); err != nil || got.Format(time.DateTime) != want {
			t.Errorf("%s is %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"", "130", "1360", "13:00", "1300.", "1300.5", "02301300", "2027010213000"} {
		if got, err := ParseTime(text, noon); err == nil {
			t.Errorf("%q is %v", text, got)
		}
	}
}

func TestOutputPaths(t *testing.T) {
	dir := t.TempDir()
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "logs"), 0o700), os.Mkdir(filepath.Join(dir, "step:"), 0o700)); err != nil {
		t.Fatal(err)
	}
	for options, want := range map[string]string{
		"-o f": ":D/f", "-o ./logs": ":D/logs/", "-o .": ":D/", "-o new/": ":D/new/", "-o /dev/null": ":/dev/null", "-o f -d logs": ":D/logs/f",
		"-o f -w /": ":/f", "-o localhost:f": ":D/f", "-o far:/tmp": "far:/tmp", "-o ~/f": ":$HOME/f", "-o ${PBS_JOBNAME}.o": ":D/${PBS_JOBNAME}.o",
		"-o $PBS_O_WORKDIR/logs": ":$PBS_O_WORKDIR/logs/", "-o $A/f -v A=/x": ":$A/f", "-o $A/f -v A=x": ":D/$A/f", "-o a/b:c": ":D/a/b:c",
		"-o run_03:15:00.log": ":D/run_03:15:00.log", "-o run:$PBS_JOBID": ":D/run:$PBS_JOBID", "-o 12:30/f": ":D/12:30/f", "-o ./head:f": ":D/head:f",
		"-o head:a:b": "head:D/a:b", "-o head.example.org:f": "head.example.org:D/f", "-o here:f": "here:D/f", "-o far:~/f": "far:$HOME/f", "-o step:/f": ":D/step:/f",
	} {
		r := mustRead(t, "#PBS "+options)
		r.Export(nil)
		if err := r.Locate(dir); err != nil || strings.ReplaceAll(r.Stdout.String(), dir, "D") != want {
			t.Errorf("%s gives %v, %v; want %s", options, r.Stdout, err, want)
		}
	}
}

func TestReadScript(t *testing.T) {
	const archive = "#!/bin/sh\nexit\n\x00\r\n\xff"
	for script, want := range map[string]string{archive: archive, "\xff\xfea\x00\r\x00\n\x00": "a\n", "# \xe9\n": "# \xe9\n", "": ""} {
		if got, err := ReadScript(strings.NewReader(script)); err != nil || string(got) != want {
			t.Errorf("%q reads as %q, %v", script, got, err)
		}
	}
	for _, script := range []string{"\x7fELF\x02\x00", strings.Repeat("x", job.MaxScript+1)} {
		if _, err := ReadScript(strings.NewReader(script)); err == nil {
			t.Errorf("%.10q passes", script)
		}
	}
}

// FuzzDirectives holds that a script is refused, or gives a request that the server's checks pass.
func FuzzDirectives(f *testing.F) {
	for _, seed := range []string{
		"#PBS -N 'a' -l nodes=2:ppn=2,mem=1gb \\\n -t 1-9%2 # c", "#PBS -v A=\"1,2\",B -W depend=afterokarray:1[][2],stagein=a@b:c -a 1300",
		"#PBS –M a@b -m abe -F 'x y' -o “f” -S /bin/sh -p -1 -P a:b", "#PBS \\", "#PBS -v \\\xff",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, script string) {
		r, err := read(script)
		if err != nil {
			return
		}
		r.Export(nil)
		if _, err := json.Marshal(r.Submission); err != nil {
			t.Fatalf("%q cannot be sent: %v", script, err)
		}
		if err := r.Options.Check(); err != nil && len(r.StageIn)+len(r.StageOut) <= job.MaxListEntries {
			t.Fatalf("%q gives options that fail: %v", script, err)
		}
	})
}

// brief has the fields that qsub sets.
func brief(depends []job.Dependency) (texts []string) {
	for _, d := range depends {
		texts = append(texts, fmt.Sprintf("{%s %s %d}", d.Type, d.On, d.Count))
	}
	return texts
}
