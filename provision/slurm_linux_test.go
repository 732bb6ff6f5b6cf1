package provision

import "testing"

func TestSlurmsCommandsAreLinkedOnlyWhileTheyAreWanted(t *testing.T) {
	const before = `mkdir -p bin releases/new releases/old; echo real >bin/sbatch
		printf '#!/bin/sh\nfor a; do case $a in --links) echo qsub;; --slurm-links) echo sbatch; echo srun;; esac; done' >releases/new/torsion-node
		printf '#!/bin/sh\ncase $1 in --links) echo qsub;; --slurm-links) exit 2;; esac' >releases/old/torsion-node
		chmod +x releases/*/torsion-node
		apply() (
		set -- bin "$PWD/releases" earlier "$PWD/releases/$1/torsion-node" "$2"`
	const show = `>/dev/null; echo $(ls bin) $(readlink bin/sbatch || cat bin/sbatch)` + "\n"
	const on, off = "qsub sbatch sbatch.before-torsion srun torsion-node torsion-node\n", "qsub sbatch torsion-node real\n"
	after := ")\napply new no-slurm" + show + "apply new slurm" + show + "apply new no-slurm" + show + "apply new slurm" + show + "apply old slurm" + show
	if got := inShell(t, before, linksScript, after); got != off+on+off+on+off {
		t.Errorf("got:\n%s", got)
	}
}
