#!/bin/sh
# Run by make demo, inside: torsion local -c examples/demo -- sh examples/demo/demo.sh
set -eu
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cp "$(dirname "$0")"/jobs/*.pbs "$work"
cd "$work"

show() {
	printf '\n$ %s\n' "$*"
	"$@"
}

show pbsnodes -l all
show qsub wide.pbs
show qsub hello.pbs
show qsub -q urgent -N urgent hello.pbs
show qsub gpu.pbs
printf '\n# The wide job fills both general nodes, so two jobs wait.'
show qstat
show qsub -N last -W depend=afterok:0:1:2:3 -W block=true hello.pbs
show qstat
show tail wide.o0 hello.o1 urgent.o2 gpu.o3 last.o4
printf '\nTry it yourself: bin/torsion local -c examples/demo -- bash\n'
