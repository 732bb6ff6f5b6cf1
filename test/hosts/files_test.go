//go:build hosts

package hosts

import "testing"

// node5 has a /home of its own, so all that reaches node1 from there is streamed.
const filesSite = `
	server: {name: "lab", hosts: ["node1"], defaultQueue: "batch"}
	nodes: node5: np: 2
	queues: batch: {}
	mom: {
		prologue: script:     "echo prologue as $(id -un)"
		prologueUser: script: "echo prologue as $(id -un)"
	}`

func TestFilesAreOpenedWithTheOwnersRights(t *testing.T) {
	t.Parallel()
	b := cluster(t, filesSite)
	for _, host := range []string{"node1", "node5"} {
		b.Root(host, "echo roots >/var/tmp/roots && chmod 600 /var/tmp/roots").Exits(0)
	}
	b.As("alice", "node5", "ln -sfn /var/tmp/roots link").Exits(0)
	run := func(script string) result { return b.As("alice", "node1", scriptHelpers+script).Exits(0) }

	run(`echo 'id -un' | qsub -W block=true -o out; cat out; stat -c %U:%a out`).
		Says("prologue as root\nprologue as alice\nalice\nalice:600")

	// A link to root's file, on the submit host and on the node, and a folder that alice may not write in.
	id := run(`ln -s /var/tmp/roots link; echo 'echo result' | qsub -W block=true -o link -e /etc/err`).OK()
	run(`qstat -f -1 `+id).Says("exit_status = 0", "/link: permission denied", "/etc/err: permission denied", "kept on node5")
	run(`qcat ` + id).Says("result")
	b.As("bob", "node1", "qcat "+id).Exits(159).Omits("result")
	run(`qstat -f -1 $(echo 'echo result' | qsub -W block=true -o node5:/home/alice/link)`).Says("/link: permission denied")
	run(`qstat -f -1 $(echo : | qsub -W block=true -W stageout=link@node1:$PWD/copy); test ! -e copy`).Says("/link: permission denied")
	run(`id=$(echo : | qsub -W stagein=copy@node1:/var/tmp/roots)
		await sh -c "qstat -f -1 $id | grep 'stage-in .* permission denied'"; qdel $id`)
	for _, host := range []string{"node1", "node5"} {
		b.Root(host, `test "$(cat /var/tmp/roots)" = roots && test ! -e /etc/err && rm /var/tmp/roots`).Exits(0)
	}

	// -k writes straight to the node's home, where qcat reads it.
	run(`qcat $(echo 'echo kept' | qsub -W block=true -N k -k o); test ! -e k.o* -a -e k.e*`).Says("kept")
	b.As("alice", "node5", "cat k.o* && rm k.o* link").Exits(0).Says("kept")

	run(`echo data >in; echo 'tr a-z A-Z <staged >result' | qsub -W block=true -W stagein=staged@node1:$PWD/in -W stageout=result@node1:$PWD/back; cat back`).Says("DATA")
	b.As("alice", "node5", "test ! -e staged -a ! -e result").Exits(0)
}

func TestOwnerUnknownOnTheNode(t *testing.T) {
	t.Parallel()
	b := cluster(t, filesSite)
	b.Root("node1", "id carol || useradd -d /var/tmp carol").Exits(0)
	for range 5 { // more than it takes to put a node out of service
		b.Root("node1", `cd /var/tmp && echo 'touch /tmp/ran' | runuser -u carol -- /usr/local/bin/qsub -W block=true`).
			Exits(255).Says("user carol is unknown on node5")
	}
	b.Root("node5", "test ! -e /tmp/ran").Exits(0)
	b.As("alice", "node1", "pbsnodes node5").Says("state = free")
	b.Root("node1", "userdel carol").Exits(0)
}

func TestNodeWithoutHomesIsTakenOut(t *testing.T) {
	t.Parallel()
	b := cluster(t, filesSite)
	b.Root("node5", "mount -t tmpfs none /home").Exits(0)
	id := b.As("alice", "node1", "echo : | qsub -t 1-4 -o /dev/null -e /dev/null").OK()
	b.Until("node1", "/usr/local/bin/qstat -f -t '"+id+"' | grep -c 'job_state = W' | grep -x 4")
	b.As("alice", "node1", "pbsnodes node5").Says("state = free") // it might be only her home that is missing
	b.As("bob", "node1", "echo : | qsub -o /dev/null -e /dev/null").Exits(0)
	b.Until("node1", "/usr/local/bin/pbsnodes node5 | grep offline")
	b.As("alice", "node1", "pbsnodes node5").Says("no home folders at all")
	b.Root("node5", "umount /home").Exits(0)
	b.Root("node1", "/usr/local/bin/pbsnodes -c node5").Exits(0)
	b.Until("node1", "/usr/local/bin/qstat -f -t '"+id+"' | grep -c 'exit_status = 0' | grep -x 4")
}
