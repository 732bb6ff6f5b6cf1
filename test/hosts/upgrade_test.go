//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// TestUpgradeFromEachRelease installs a busy cluster with each commit of releases.txt, and upgrades it to this one.
func TestUpgradeFromEachRelease(t *testing.T) {
	t.Parallel()
	commits, err := os.ReadFile("releases.txt")
	if err != nil {
		t.Fatal(err)
	}
	for commit := range strings.FieldsSeq(string(commits)) {
		t.Run(commit, func(t *testing.T) {
			u := &upgrade{release: buildRelease(t, commit), bed: boot(t, 4, 4)}
			u.installRelease()
			u.upgrade()
			u.finishJobs()
			u.restoreOldBackup()
		})
	}
}

// buildRelease returns the path of a commit's torsion, beside its other programs.
func buildRelease(t *testing.T, commit string) string {
	t.Helper()
	if exec.Command("git", "cat-file", "-e", commit+"^{commit}").Run() != nil {
		t.Skipf("the history of this clone lacks the release %s; git fetch --unshallow brings it", commit)
	}
	source := t.TempDir()
	archive := filepath.Join(source, "source.tar")
	for _, command := range [][]string{
		{"git", "-C", "../..", "archive", "-o", archive, commit},
		{"tar", "-C", source, "-xf", archive},
		{"make", "-C", source, "build", "VERSION=" + commit},
	} {
		if output, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", command, err, output)
		}
	}
	return filepath.Join(source, "bin", "torsion")
}

// upgrade has node1 as the server, jobs on node2, and node3 offline. Jobs come from node4, which a restore makes the server.
type upgrade struct {
	*bed
	release string
}

const upgradeSite = `
	server: {name: "lab", hosts: [%q], submitHosts: ["node4"], defaultQueue: "batch", keepCompleted: "1:00:00"}
	nodes: "node[2-3]": np: 3
	queues: batch: {}`

// The scripts note each start in ~/starts. The long one writes to both streams before and after the upgrade.
const (
	shortScript = "echo $PBS_JOBID >>starts; echo $PBS_JOBNAME has $WORD\n"
	longScript  = `echo $PBS_JOBID >>starts
seq 20000; echo early >&2; touch began.$PBS_JOBNAME
until [ -e go.$PBS_JOBNAME ]; do sleep 0.2; done
seq 20001 40000; echo late >&2; exit 7
`
)

func (u *upgrade) old(args ...string) result {
	u.t.Helper()
	return capture(u.t, "the release's torsion "+strings.Join(args, " "), u.Laptop(append([]string{u.release}, args...)...))
}

func (u *upgrade) installRelease() {
	u.Write(fmt.Sprintf(upgradeSite, "node1"))
	u.old("apply", "--yes").Exits(0)
	u.Root("node1", `pbsnodes -o -N 'bad disk' node3 && qmgr -c 'set queue batch max_user_queuable = 77'`).Exits(0)
	u.Put("alice", "node4", "short.sh", shortScript)
	u.Put("alice", "node4", "long.sh", longScript)
	u.As("alice", "node4", `set -e; export WORD=kept
		qsub -N finished  -v WORD -W block=true short.sh
		qsub -N running   -l nodes=1:ppn=2,mem=200mb long.sh
		qsub -N deleted   long.sh
		qsub -N waiting   -v WORD -l nodes=1:ppn=3 short.sh
		qsub -N held      -v WORD -h short.sh
		qsub -N dependent -v WORD -W depend=afternotok:1 short.sh
		qsub -N array     -v WORD -t 1-3%2 -l nodes=1:ppn=2 short.sh
		qsub -N spare     -v WORD -h short.sh`).Exits(0)
	u.Until("node2", "cd /home/alice && test -e began.running -a -e began.deleted")
	u.old("backup", u.Home+"/saved").Exits(0)
}

// states is each job's name and state letter, in order of submission.
func (u *upgrade) states(server string) string {
	u.t.Helper()
	return u.Root(server, `qstat | awk 'NR > 2 {printf "%s=%s ", $2, $5}'`).OK()
}

func (u *upgrade) hasMarkAndOverride(server string) {
	u.t.Helper()
	u.Root(server, "pbsnodes -ln").Exits(0).Says("node3", "offline", "bad disk").Omits("node2")
	u.Root(server, "qmgr -c 'print queue batch'").Exits(0).Says("max_user_queuable = 77")
}

func (u *upgrade) upgrade() {
	const want = "finished=C running=R deleted=R waiting=Q held=H dependent=H array=Q spare=H"
	if got := u.states("node1"); got != want {
		u.t.Fatalf("under the release the jobs are\n%s, want\n%s", got, want)
	}
	u.Torsion("apply", "--yes").Exits(0).Says("restart torsion-server", "restart torsion-mom")
	u.isSettled("node1", "node2", "node3", "node4")
	if got := u.states("node1"); got != want {
		u.t.Fatalf("after the upgrade the jobs are\n%s, want\n%s", got, want)
	}
	u.hasMarkAndOverride("node1")
	u.Torsion("audit", "--action", "upgrade").Exits(0).Says("the server now runs", "new programs for the server", "new programs for the mom", "node3", " as root@node1")
	u.As("alice", "node4", "qcat 1 | tail -n 1").Says("20000")
}

func (u *upgrade) finishJobs() {
	u.As("alice", "node4", "qdel 2 && qrls 4 && touch go.running && qsub -N new -v WORD=kept short.sh").Exits(0).Says("8.lab")
	u.Until("node1", "test $(qselect -s QRHE | xargs) = 7.lab")
	u.Root("node1", "qstat -f 1").Says("exit_status = 7", "start_count = 1")
	u.Root("node1", "qstat -f 2").Says("exit_status = 271", "start_count = 1")
	u.As("alice", "node4", "seq 40000 | cmp - running.o1 && seq 20000 | cmp - deleted.o2").Exits(0)
	u.As("alice", "node4", `printf 'early\nlate\n' | diff - running.e1`).Exits(0)
	u.As("alice", "node4", "cat finished.o0 waiting.o3 held.o4 dependent.o5 array.o6-{1,2,3} new.o8").Exits(0).Says(
		"finished has kept", "waiting has kept", "held has kept", "dependent has kept",
		"array-1 has kept", "array-2 has kept", "array-3 has kept", "new has kept")

	ran := "0 1 2 3 4 5 6[1] 6[2] 6[3] 8"
	u.listsOnce("the starts", ran, u.Root("node2", "cat /home/alice/starts"))
	for _, kind := range []string{"S", "E"} {
		u.listsOnce("the "+kind+" records", ran, u.accounting("node1", kind))
	}
	u.Root("node1", "grep -h ';E;1.lab;' /var/lib/torsion/server/accounting/*").Says("Exit_status=7", "Resource_List.mem=200mb")
}

// restoreOldBackup makes a new server of the release's backup, which knows none of the ends since.
func (u *upgrade) restoreOldBackup() {
	u.Testbed("poweroff", "node1")
	u.Write(fmt.Sprintf(upgradeSite, "node4"))
	u.Torsion("restore", "--yes", u.Home+"/saved").Exits(0)
	u.hasMarkAndOverride("node4")
	u.As("alice", "node4", "qrls 7").Exits(0)
	u.Until("node4", `test -z "$(qselect -s QRHE)"`)
	u.As("alice", "node4", "cat spare.o7 && seq 40000 | cmp - running.o1").Exits(0).Says("spare has kept")
	u.Root("node4", "qstat -f 1").Says("exit_status = 7")

	ran := "0 1 2 3 4 5 6[1] 6[2] 6[3] 7 8"
	u.listsOnce("the starts", ran, u.Root("node2", "cat /home/alice/starts"))
	u.listsOnce("the restored E records", ran, u.accounting("node4", "E"))
}

// accounting lists the job of each record of one kind.
func (u *upgrade) accounting(server, kind string) result {
	return u.Root(server, fmt.Sprintf(`awk -F';' '$2 == %q {print $3}' /var/lib/torsion/server/accounting/2*`, kind))
}

// listsOnce fails unless the output has exactly the wanted jobs, in any order.
func (u *upgrade) listsOnce(what, want string, r result) {
	u.t.Helper()
	ids := strings.Fields(strings.ReplaceAll(r.OK(), ".lab", ""))
	slices.Sort(ids)
	if got := strings.Join(ids, " "); got != want {
		u.t.Errorf("%s are of the jobs %s, want %s", what, got, want)
	}
}
