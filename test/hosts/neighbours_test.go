//go:build hosts

package hosts

import "testing"

// neighbours is what one job must not do to another, under either version of cgroups.
// Each script runs as alice, and fails by itself.
var neighbours = []struct{ name, script string }{
	{"streams open by name", `
		cat >job <<-'END'
			echo one >/dev/stdout
			echo two >/dev/stderr
			pbsdsh -u sh -c 'cat /dev/stdin; echo three >/dev/stderr' </dev/null
			pbs_tmrsh $HOSTNAME 'echo four >/dev/stdout' </dev/null
		END
		qsub -W block=true -j oe -o out job
		test "$(xargs <out)" = 'one two three four'
		id=$(qsub -W block=true -j oe -k oe job)
		test "$(xargs <$HOME/job.o${id%%.*})" = 'one two three four'`},
	{"a flood of output", `
		cat >job <<-'END'
			head -c 1000000 /dev/zero
			until [ -e $PBS_O_WORKDIR/go ]; do echo; sleep 0.1; done
			head -c 500000 /dev/zero
		END
		neighbour=$(qsub -o neighbour.out job)
		await sh -c "qcat $neighbour | grep -aq ."
		for out in flood.out /no/such/folder/1 /no/such/folder/2 /no/such/folder/3; do
			id=$(echo yes | qsub -o $out -e flood.err)
			await ended $id
			qstat -f -1 $id | grep -e 'exit_status = 153' -e "comment = output of .* is filling the node's spool" | wc -l | grep -x 2
			tail -1 flood.err | grep '^=>> PBS: job killed: output of .* only the first [0-9]* kb of stdout are kept$'
		done
		grep -qx y flood.out
		touch go
		await ended $neighbour
		qstat -f $neighbour | grep 'exit_status = 0'
		test $(tr -d '\n' <neighbour.out | wc -c) = 1500000`},
	{"no memory asked for", `
		honest=$(echo '(head -c 150M /dev/zero; echo full >&2; sleep 600) | tail' | qsub -l mem=200mb)
		await sh -c "qcat -e $honest | grep -q full"
		# Each of its processes is smaller than the honest job's.
		echo 'for i in $(seq 12); do (head -c 30M /dev/zero; sleep 600) | tail & done; wait' >hog
		for id in $(qsub -e hog.err hog; qsub -e hog.err hog); do
			await ended $id
			qstat -f -1 $id | grep -e 'exit_status = -10' -e 'comment = node .* ran out of memory, and the job had asked for none' | wc -l | grep -x 2
		done
		tail -1 hog.err | grep '^=>> PBS: job killed: node .* ran out of memory'
		echo 'head -c 100M /dev/zero | tail >/dev/null' | qsub -W block=true
		qstat $honest | grep ' R '
		qdel $honest
		await ended $honest`},
	{"files left in a tmpfs", `
		honest=$(echo 'until [ -e $PBS_O_WORKDIR/grow ]; do sleep 0.1; done; head -c 150M /dev/zero | tail >/dev/null' | qsub -l mem=250mb)
		await sh -c "qstat $honest | grep -q ' R '"
		filler=$(echo 'for i in $(seq 70); do head -c 5M /dev/zero; sleep 0.01; done >/dev/shm/left' | qsub)
		await ended $filler
		qstat -f -1 $filler | grep -e 'exit_status = -10' -e 'comment = its files in a tmpfs' | wc -l | grep -x 2
		touch grow
		await ended $honest
		qstat -f $honest | grep 'exit_status = 0'
		pbsnodes | grep 'note = offers .* of memory'
		large=$(echo true | qsub -l mem=350mb)
		checkjob $large | grep 'of memory free'
		echo 'rm /dev/shm/left' | qsub -W block=true
		await ended $large
		qstat -f $large | grep 'exit_status = 0'`},
}

// checkNeighbours gives the node a spool of 8 MB and its jobs 400 MB between them.
func checkNeighbours(t *testing.T, b *bed, submit, node string) {
	const state = "/var/lib/torsion/mom"
	b.Root(node, `set -ex
		systemctl stop torsion-mom
		cp -a `+state+` /var/tmp/mom && mount -t tmpfs -o size=8m small `+state+` && cp -a /var/tmp/mom/. `+state+`
		systemctl set-property --runtime torsion-jobs MemoryMax=400M
		systemctl start torsion-mom`).Exits(0)
	defer b.Root(node, `systemctl stop torsion-mom; umount -l `+state+`; rm -r /var/tmp/mom
		systemctl set-property --runtime torsion-jobs MemoryMax=infinity; systemctl start torsion-mom`)
	for _, c := range neighbours {
		t.Log(c.name)
		b.As("alice", submit, scriptHelpers+c.script).Exits(0)
	}
	checkTmpfsWithoutMom(b, submit, node)
}

func TestAFullDiskTakesNoNodeOut(t *testing.T) {
	t.Parallel()
	const disk = "/var/lib/torsion/mom"
	b := boot(t, 2, 2)
	b.Apply(`server: hosts: ["node1"], nodes: node2: np: 3
		mom: tmpDir: "` + disk + `/scratch"` + neighboursSite)
	b.Root("node2", `set -ex
		systemctl stop torsion-mom
		cp -a `+disk+` /var/tmp/mom && mount -t tmpfs -o size=8m,mode=755 small `+disk+` && cp -a /var/tmp/mom/. `+disk+`
		mkdir -p -m 1777 `+disk+`/scratch
		systemctl start torsion-mom`).Exits(0)

	b.As("alice", "node1", scriptHelpers+`
		cat >job <<-'END'
			head -c 500000 /dev/zero >$TMPDIR/own
			touch started
			until [ -e full ]; do sleep 0.1; done
			seq 20000
		END
		neighbour=$(qsub -d . -o neighbour.out job)
		await test -e started
		filler=$(echo 'yes >$TMPDIR/x; touch full; sleep 600' | qsub -d .)
		await ended $filler
		qstat -f -1 $filler | grep -e 'exit_status = 153' -e 'comment = its temporary files of .* have filled' | wc -l | grep -x 2
		await ended $neighbour
		qstat -f $neighbour | grep 'exit_status = 0'
		seq 20000 | cmp - neighbour.out
		unlinked=$(echo 'exec 3>$TMPDIR/x; rm $TMPDIR/x; yes >&3; sleep 600' | qsub -d .)
		await ended $unlinked
		qstat -f -1 $unlinked | grep 'comment = its temporary files of .* have filled'
		echo 'yes >$TMPDIR/x' | qsub -W block=true -e own.err || grep -e 'No space left' -e 'have filled' own.err`).Exits(0)

	b.Root("node2", "yes >"+disk+"/scratch/ballast").Exits(1)
	b.As("alice", "node1", scriptHelpers+`
		echo true | qsub -t 1-9 >$HOME/array
		await sh -c 'pbsnodes -ln | grep "down .*is full"'`).Exits(0)
	b.Root("node2", "rm "+disk+"/scratch/ballast").Exits(0)
	b.As("alice", "node1", scriptHelpers+`
		await ended "$(<$HOME/array)"
		qstat -f -t "$(<$HOME/array)" | grep -c 'exit_status = 0' | grep -x 9
		pbsnodes node2 | grep 'state = free'`).Exits(0)

	// The spool's own disk stays, and is empty.
	b.Torsion("destroy", "--yes").Exits(0)
	b.Root("node2", `mountpoint `+disk+` && test "$(find /var/lib/torsion -mindepth 1)" = `+disk).Exits(0)
	b.Apply(`server: hosts: ["node1"], nodes: node2: np: 3` + neighboursSite)
	b.As("alice", "node1", "echo true | qsub -W block=true -o /dev/null -e /dev/null").Exits(0)
}

// checkTmpfsWithoutMom has a job fill /dev/shm while the mom is stopped.
func checkTmpfsWithoutMom(b *bed, submit, node string) {
	const inFolder = scriptHelpers + "mkdir -p $HOME/no-mom; cd $HOME/no-mom\n"
	b.As("alice", submit, inFolder+`
		echo 'touch honest; sleep 600' | qsub -d . -l mem=250mb >honest.id
		await test -e honest
		echo 'echo $$ >filler; until [ -e go ]; do sleep 0.1; done
			for i in $(seq 70); do head -c 5M /dev/zero; sleep 0.01; done >/dev/shm/left' | qsub -d . >filler.id
		await test -s filler`).Exits(0)
	b.Root(node, `set -ex
		systemctl kill --kill-who=main -s STOP torsion-mom
		trap 'rm -f /dev/shm/left; systemctl kill --kill-who=main -s CONT torsion-mom' EXIT
		touch ~alice/no-mom/go
		timeout 60 tail -s 0.1 --pid=$(cat ~alice/no-mom/filler) -f /dev/null`).Exits(0)
	b.As("alice", submit, inFolder+`
		await ended $(<filler.id)
		qstat -f -1 $(<filler.id) | grep 'comment = its files in a tmpfs'
		qstat $(<honest.id) | grep ' R '
		qdel $(<honest.id)
		await ended $(<honest.id)`).Exits(0)
}

const neighboursSite = `
	server: {name: "lab", defaultQueue: "batch", killDelay: 1}
	queues: batch: {}`

func TestNeighboursOnCgroupV1(t *testing.T) {
	t.Parallel()
	b := cluster(t, `server: hosts: ["node1"], nodes: node2: np: 3`+neighboursSite)
	checkNeighbours(t, b, "node1", "node2")
}

func TestNeighboursOnCgroupV2(t *testing.T) {
	t.Parallel()
	b := vmCluster(t, `server: hosts: ["vm1"], nodes: vm1: np: 3`+neighboursSite)
	checkNeighbours(t, b, "vm1", "vm1")
}
