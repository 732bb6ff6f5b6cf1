package request

import (
	"strings"
	"testing"
)

// In these scripts ^ is a CR that goes, and ~ one that stays.
var lineEndCases = map[string]string{
	"here-document":      "#!/bin/sh\ncat <<END\na,b~\n~\nEND~\nEND\necho\n",
	"quoted word":        "cat <<'E D' >f; cat <<-\"B\"\nit's~\nE D\n\tb~\n\tB\necho^\n",
	"escaped word":       "x=\"$(cat << \\E\na~\nE\n)\"\necho^\n",
	"word at the end":    "cat <<E\na~\nE",
	"DOS":                "#!/bin/sh^\ncat <<END^\na^\nEND^\necho 'a^\nb'^\nexit^\n^\nlast^\n",
	"DOS, no last end":   "#!/bin/sh^\necho 'a^\nb'",
	"DOS below a header": "#!/bin/sh\n#PBS -N x^\ncd x^\ncat <<END^\na^\nEND^\ncat <<END\nb~\nEND\n",
	"DOS header":         "#!/bin/sh^\ncat <<END\na~\nEND\n",
	"DOS end word":       "cat <<END\na^\nEND^\necho^\n",
	"no here-document":   "echo $((1<<4))\n# cat <<E\ncat <<<E\necho^\nE\n",
	"quotes":             "#!/bin/sh\n# don't^\nprintf 'a~\nb~\n' \\' >f\necho^\n",
	"data after exit":    "#!/bin/sh\ncd x || exit\necho^\ntail -n 2 $0; exit 0\n\xffa~\nb~\n",
	"archive":            "#!/bin/sh\nexec tail -n +3 $0\n\x89PNG~\n\x00~\n",
	"DOS and archive":    "#!/bin/sh^\n# \xe9^\nexit^\n\x89PNG~\n\x00~\n",
}

func TestLineEnds(t *testing.T) {
	for name, script := range lineEndCases {
		got, err := ReadScript(strings.NewReader(strings.NewReplacer("^", "\r", "~", "\r").Replace(script)))
		if want := strings.NewReplacer("^", "", "~", "\r").Replace(script); err != nil || string(got) != want {
			t.Errorf("%s reads as %q (%v), want %q", name, got, err, want)
		}
	}
}

// FuzzLineEnds holds that nothing changes but line ends, and that a script saved on DOS reads as it did before.
func FuzzLineEnds(f *testing.F) {
	for _, script := range lineEndCases {
		f.Add(strings.NewReplacer("^", "\r", "~", "\r").Replace(script))
	}
	f.Fuzz(func(t *testing.T, script string) {
		bare := strings.NewReplacer("\r", "", "\n", "").Replace
		if got := unixLines(script); bare(got) != bare(script) {
			t.Fatalf("%q reads as %q", script, got)
		}
		unix := strings.NewReplacer("\r", "", "\x00", "").Replace(script)
		if got := unixLines(strings.ReplaceAll(unix, "\n", "\r\n")); got != unix {
			t.Fatalf("%q saved on DOS reads as %q", unix, got)
		}
	})
}

func TestForeignDirectives(t *testing.T) {
	for script, place := range map[string]string{
		"#!/bin/sh\n\n#BSUB -n 4\nrun": "job.pbs:3: #BSUB lines are for LSF", "#BSUB -n 4\r\n": "job.pbs:1: #BSUB lines are for LSF",
		"#$Id$\n#$ -pe smp 4": "job.pbs:2: #$ lines are for Grid Engine", "#$-cwd": "job.pbs:1:", "  #BSUB\t–n 4": "job.pbs:1:",
		"##PBS -l nodes=2\n#PBS is not used\n#BSUB -n 4\nrun\n#PBS -l nodes=2": "job.pbs:3:",
		"#!/bin/sh\n  #SBATCH -n 4": "job.pbs:2: #SBATCH lines are read only", "#SBATCH –n 4": "job.pbs:1: #SBATCH",

		"#$Id$\n#$ make\n#$ ls -l\n#$ -----\n#$ - a list\n#SBATCH\n#SBATCH is Slurm's\n##SBATCH -n 4\n# SBATCH -n 4\n#BSUBX -n 4": "",
		"#SBATCH -n 4\n#PBS -N both": "", "cat >inner <<END\n#SBATCH -n 4\nEND": "",
	} {
		_, err := read(script, "-q", "long")
		if (err == nil) != (place == "") || err != nil && !strings.Contains(err.Error(), place) {
			t.Errorf("%q: %v, want %q", script, err, place)
		}
		if r := mustRead(t, script, "-l", "nodes=2"); !strings.Contains(strings.Join(r.Advice, "|"), place) {
			t.Errorf("%q with -l: advice %q, want %q", script, r.Advice, place)
		}
	}
}
