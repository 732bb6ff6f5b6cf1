//go:build hosts

package hosts

import (
	"strings"
	"testing"
)

// containedSite follows the server's host and a line that declares the nodes.
const containedSite = `
	server: {name: "lab", defaultQueue: "batch", killDelay: 1}
	queues: batch: {}
	mom: gpuDevice: "/dev/standin%d"`

// containment is what must hold under either version of cgroups. Each script runs as alice and fails by itself.
var containment = []struct{ name, script string }{
	{"strays", `
		cat >stray <<-'END'
			(setsid sh -c 'trap "" TERM; touch $PBS_O_WORKDIR/$PBS_JOBNAME.$HOSTNAME; exec sleep 7001' &)
		END
		cat >job <<-'END'
			pbsdsh -u sh $PBS_O_WORKDIR/stray
			until [ -e $PBS_O_WORKDIR/$PBS_JOBNAME.go ]; do sleep 0.2; done
		END
		other=$(echo 'sleep 7002' | qsub -l nodes=$ALL)
		for end in exit qdel walltime; do
			id=$(qsub -N $end -l nodes=$ALL,walltime=600 job)
			# This one needs the same slots, so it shows what is there when they are used again.
			next=$(echo 'pbsdsh -u pgrep -a sleep' | qsub -l nodes=$ALL -o $end.left)
			for node in ${ALL//+/ }; do await test -e $end.$node; done
			case $end in exit) touch exit.go ;; qdel) qdel $id ;; walltime) qalter -l walltime=1 $id ;; esac
			await ended $next
			grep 7002 $end.left
			if grep 7001 $end.left; then exit 1; fi
		done
		qstat $other | grep ' R '
		qdel $other
		await ended $other`},
	{"memory", `
		sharers=$(echo 'exec $HOME/sharers' | qsub -l nodes=$FIRST,mem=100mb)
		await sh -c "qcat $sharers | grep -q shared"
		hog=$(echo 'head -c 1G /dev/zero | tail; sleep 600' | qsub -l nodes=$FIRST,mem=100mb -e hog.err)
		await ended $hog
		tail -1 hog.err | grep -x '=>> PBS: job killed: mem job total [0-9]* kb exceeded limit 102400 kb'
		qstat -f -1 $hog | grep -e 'exit_status = -10' -e 'comment = mem job total' -e 'resources_used.mem = 10[0-9][0-9][0-9][0-9]kb' | wc -l | grep -x 3
		qstat $sharers | grep ' R '
		await sh -c "qstat -f $sharers | grep 'resources_used.mem = [6-9][0-9][0-9][0-9][0-9]kb'"
		qdel $sharers
		await ended $sharers`},
	{"cores and GPUs", `
		cat >job <<-'END'
			for i in 0 1 2; do head -c1 /dev/standin$i >/dev/null 2>&1 && open=$open$i; done
			taskset -pc 0-63 $$ >/dev/null
			echo "gpus [$CUDA_VISIBLE_DEVICES] open [$open] cores $(nproc) $(grep Cpus_allowed_list /proc/self/status | cut -f2)"
			sleep 600
		END
		a=$(qsub -l nodes=$FIRST:gpus=2 job) b=$(qsub -l nodes=$FIRST:gpus=1 job)
		await sh -c "qcat $a | grep -F 'gpus [0,1] open [01] cores 1 '"
		await sh -c "qcat $b | grep -F 'gpus [2] open [2] cores 1 '"
		test "$(qcat $a | cut -d' ' -f7)" != "$(qcat $b | cut -d' ' -f7)"
		qdel $a $b
		c=$(qsub -l nodes=$FIRST:ppn=2 job)
		await sh -c "qcat $c | grep -F 'gpus [] open [] cores 2 '"
		qdel $c
		await ended $c`},
	{"suspension", `
		id=$(echo 'while :; do echo >>$PBS_O_WORKDIR/ticks; sleep 0.1; done' | qsub -l nodes=$FIRST)
		await test -s ticks
		qsig -s suspend $id
		await sh -c 'n=$(wc -l <ticks); sleep 1; test $n = $(wc -l <ticks)'
		qdel $id
		await ended $id
		qstat -f $id | grep 'exit_status = 271'`},
}

const scriptHelpers = `set -ex
	cd $(mktemp -d -p $HOME)
	await() { set +x; for _ in $(seq 240); do "$@" && set -x && return; sleep 0.5; done; exit 1; }
	ended() { qstat $1 | grep -q ' C '; }
`

// sharersSource is eight processes that share one mapping of 60 MB.
const sharersSource = `
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
int main(void) {
	size_t size = 60 << 20;
	char *shared = mmap(0, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	fork(), fork(), fork();
	memset(shared, 1, size);
	puts("shared"), fflush(stdout);
	return pause();
}`

func checkContainment(t *testing.T, b *bed, submit string, nodes ...string) {
	b.Put("alice", submit, "sharers.c", sharersSource)
	b.As("alice", submit, "cc -o sharers sharers.c").Exits(0)
	// The stand-ins for GPUs are the kernel's full, random and urandom, which these jobs do not otherwise open.
	b.Root(nodes[0], "cd /dev && rm -f standin? && mknod -m 666 standin0 c 1 7 && mknod -m 666 standin1 c 1 8 && mknod -m 666 standin2 c 1 9").Exits(0)
	b.Until(submit, "/usr/local/bin/pbsnodes "+nodes[0]+" | grep 'gpus = 3'")
	for _, c := range containment {
		t.Log(c.name)
		b.As("alice", submit, scriptHelpers+"FIRST="+nodes[0]+" ALL="+strings.Join(nodes, "+")+c.script).Exits(0)
	}
	checkFootprint(b, submit, nodes[0])
	for _, node := range nodes {
		b.Until(node, `! pgrep -x sleep -u alice && test -z "$(find /sys/fs/cgroup -type d -name 'torsion-*-*.*.*'; find /var/lib/torsion/mom/runs -mindepth 1)"`)
	}
	b.Torsion("status").Exits(0).Omits("polled", "not pinned", "not fenced")
}

// checkFootprint matters most on the virtual machine, whose kernel gives huge pages to every process, as Debian's does.
func checkFootprint(b *bed, submit, node string) {
	const job = `for i in $(seq 32); do pbsdsh -n 0 sleep 7004 & done; exec sleep 7003`
	id := b.As("alice", submit, "echo '"+job+"' | qsub -l nodes="+node).Exits(0).Stdout
	b.Until(node, "pgrep -fx 'sleep 7003' && test $(pgrep -cfx 'sleep 7004') = 32")
	b.Until(node, `set -ex
		kb() { awk "/^$1/ { kb += \$2 } END { print kb }" /proc/$2/smaps_rollup; }
		job=$(pgrep -fx 'sleep 7003') mom=$(systemctl show --property=MainPID --value torsion-mom)
		test $(kb Private_Dirty $(ps -o ppid= -p $job)) -lt 5120
		test $(kb Rss: $mom) -lt 20480
		test "$(grep THP_enabled /proc/$job/status)" = "$(grep THP_enabled /proc/1/status)"
		if grep GODEBUG /proc/$job/environ; then exit 1; fi`)
	b.As("alice", submit, "qdel "+id).Exits(0)
}

func TestContainmentOnCgroupV1(t *testing.T) {
	t.Parallel()
	b := cluster(t, `server: {hosts: ["node1"], operators: ["alice"]}, nodes: "node[2-3]": {np: 2, gpus: "auto"}`+containedSite)
	checkContainment(t, b, "node1", "node2", "node3")
}

func TestContainmentOnCgroupV2(t *testing.T) {
	t.Parallel()
	b := vmCluster(t, `server: {hosts: ["vm1"], operators: ["alice"]}, nodes: vm1: {np: 2, gpus: "auto"}`+containedSite)
	checkContainment(t, b, "vm1", "vm1")
	// Only outside a container does the kernel say that a limit has killed a process whose parent carries on.
	b.As("alice", "vm1", `echo 'head -c 1M /dev/zero >$TMPDIR/big; sleep 600' | qsub -l file=64kb,walltime=60 -W block=true -j oe -o big.out; echo status $?; cat big.out`).
		Says("status 153", "file size 64 kb exceeded limit 64 kb")
}
