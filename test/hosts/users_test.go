//go:build hosts

package hosts

import (
	"os/exec"
	"strings"
	"testing"
)

const userNodes = `
	nodes: "node[2-5]": np: 2
	queues: batch: {}`

func submit(b *bed, user, options, script string) string {
	return strings.TrimSpace(b.As(user, "node1", "echo '"+script+"' | qsub -j oe -o /dev/null "+options).OK())
}

// The hosts have tcsh, so all the scripts run here.
func TestJobScriptsAsPeopleTypeThem(t *testing.T) {
	t.Parallel()
	b := cluster(t, `server: {name: "lab", hosts: ["node1"], defaultQueue: "batch"}`+userNodes)
	archive, err := exec.Command("tar", "-C", "../testdata", "-c", "scripts").Output()
	if err != nil {
		t.Fatal(err)
	}
	cmd := b.SSH("alice", "node1", `cd "$(mktemp -d)" && tar -x && torsion local -c scripts/cluster -- sh "$PWD/scripts/check.sh"`)
	cmd.Stdin = strings.NewReader(string(archive))
	if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), "21 scripts ran, 78 results checked") {
		t.Errorf("%v\n%s", err, out)
	}
}

func TestRightsOfUsersAndOperators(t *testing.T) {
	t.Parallel()
	const server = `server: {name: "lab", hosts: ["node1"], defaultQueue: "batch"}` + userNodes + `
		queues: bobs: acl: users: ["bob"]
		queues: alices: acl: groups: ["alice"]
		`
	b := cluster(t, server)
	defer b.Root("node1", "qdel all; while qselect -s RE | grep -q .; do sleep 0.1; done")
	id := submit(b, "alice", "-l walltime=600 -v SECRET=hidden", "sleep 600")
	b.Until("node1", "qstat "+id+" | grep -q ' R '")

	b.As("root", "node1", "echo true | qsub").Exits(1).Says("qsub can not be run as root")
	b.As("alice", "node1", "echo true | qsub -u bob").Exits(177).Says("Bad UID for job execution")
	b.As("alice", "node1", "echo true | qsub -W group_list=bob").Exits(199)
	b.As("alice", "node1", "echo true | qsub -q bobs").Exits(159).Says("user ACL")
	b.As("bob", "node1", "echo true | qsub -q alices").Exits(159).Says("group ACL")
	submit(b, "bob", "-h -q bobs", "true")
	b.As("bob", "node1", "qstat -f "+submit(b, "root", "-h -P bob", "true")).Exits(0).Says("Job_Owner = bob@")
	b.As("bob", "node1", "qstat -f "+submit(b, "alice", "-h -P bob", "true")).Exits(0).Says("Job_Owner = alice@", "Account_Name = bob")

	b.As("alice", "node1", "qstat -f -1 "+id).Exits(0).Says("SECRET=hidden")
	b.As("bob", "node1", "qstat -f -1 "+id+"; qstat -x; qstat --json").Exits(0).Says("Job_Owner = alice@").Omits("hidden")
	for _, command := range []string{"qdel", "qhold", "qsig -s USR1", "qalter -N mine"} {
		b.As("bob", "node1", command+" "+id).Exits(159).Says("Unauthorized Request  MSG=", id)
	}
	for _, command := range []string{"qrerun", "qhold -h s", "qsig -s suspend", "qalter -l walltime=700", "qdel -p"} {
		b.As("alice", "node1", command+" "+id).Exits(159)
	}
	b.As("alice", "node1", "qalter -l walltime=500 "+id).OK()
	b.As("alice", "node1", "pbsnodes -o node2").Exits(1).Says("Unauthorized Request")
	b.As("alice", "node1", "qterm").Exits(159)
	b.As("bob", "node1", "qdel all; qstat "+id).Exits(0).Says(" R ")

	b.Apply(server + `server: {queryOtherJobs: false}`)
	b.As("bob", "node1", "qstat "+id).Exits(159).Says("qstat: Unauthorized Request  " + id)
	b.As("bob", "node1", "qstat; qselect").Exits(0).Omits(id)

	b.Apply(server + `server: {queryOtherJobs: false, operators: ["bob"]}`)
	b.As("bob", "node1", "qalter -l walltime=700 "+id+" && pbsnodes -o node2 && pbsnodes -c node2 && qdel "+id).OK()
	b.As("bob", "node1", "qterm").Exits(159)
}

func TestMailThroughSendmail(t *testing.T) {
	t.Parallel()
	b := cluster(t, `server: {name: "lab", hosts: ["node1"], defaultQueue: "batch"}`+userNodes+`
		mail: sendmail: "/usr/local/sbin/keep-mail"`)
	const box = "/var/lib/torsion/server/mailbox"
	b.Put("root", "node1", "/usr/local/sbin/keep-mail", "#!/bin/sh\ncat >> "+box+"\n")
	defer b.Root("node1", "rm -f /usr/local/sbin/keep-mail "+box)

	array := strings.TrimSpace(b.As("alice", "node1", "echo false | qsub -W block=true -j oe -o /dev/null -m abef -t 1-30").Exits(1).Stdout)
	id := submit(b, "alice", "-N last -m be", "true")
	b.Until("node1", "grep -A4 'Job Name:   last' "+box+" | grep -q Exit_status=0")
	mail := b.Root("node1", "cat "+box).Says("To: <alice@node1>", "Begun execution", "No more mail will be sent", "30 failed").OK()
	number, _, _ := strings.Cut(array, "[")
	if ofArray, ofJob := strings.Count(mail, "Subject: PBS JOB "+number+"["), strings.Count(mail, "Subject: PBS JOB "+id); ofArray != 5 || ofJob != 2 {
		t.Errorf("%d messages about the array and %d about the job:\n%s", ofArray, ofJob, mail)
	}
}
