//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"testing"
)

// logOut has alice log in to a host and out again, and waits until logind has cleaned up after her.
func (b *bed) logOut(host string) {
	b.t.Helper()
	b.As("alice", host, "loginctl show-user alice").Exits(0)
	b.Until(host, "! loginctl show-user alice")
}

func TestLogoutSparesSharedMemory(t *testing.T) {
	t.Parallel()
	const file = "/etc/systemd/logind.conf.d/zz-torsion.conf"
	const reload = "kill -HUP $(systemctl show -p MainPID --value systemd-logind)"
	const logind = "systemctl show -p InvocationID systemd-logind"
	const makeMemory = `runuser -u alice -- sh -c 'touch /dev/shm/of-alice; ipcmk -M 4096'`
	const showMemory = "ls /dev/shm; ipcs -m"
	b := boot(t, 2, 2)
	// logind would wait ten seconds after each logout.
	b.Root("node2", "echo UserStopDelaySec=0 >>/etc/systemd/logind.conf; systemctl restart systemd-logind").Exits(0)
	before := b.Root("node2", logind).OK()
	b.Root("node2", makeMemory).Exits(0)
	b.logOut("node2")
	b.Root("node2", showMemory).Exits(0).Omits("alice")

	b.Write(lab("nodes: node2: np: 1"))
	b.Torsion("plan").Exits(2).Says("write " + file)
	b.Torsion("apply", "--yes").Exits(0)
	b.Root("node1", "test -e "+file).Exits(1)
	job := b.startJob("node1", "node2", "")
	b.Root("node2", makeMemory).Exits(0)
	b.logOut("node2")
	b.Root("node2", showMemory).Exits(0).Says("of-alice", "4096")

	// The file is right, but logind has not read it.
	b.Root("node2", fmt.Sprintf("mv %s /root/away; %s; loginctl >/dev/null; mv /root/away %[1]s", file, reload)).Exits(0)
	b.Torsion("plan").Exits(2).Says("logind still has RemoveIPC=yes")
	b.keepsDaemons(func() { b.Torsion("apply", "--yes").Exits(0) }, "node2")
	b.Torsion("plan").Exits(0)
	job.stillRuns()

	b.Torsion("destroy", "--yes").Exits(0)
	b.isBare("node2")
	b.logOut("node2")
	b.Root("node2", showMemory).Exits(0).Omits("alice")
	b.Root("node2", logind).Exits(0).Says(before)
}

func TestPrivateTmp(t *testing.T) {
	t.Parallel()
	b := boot(t, 2, 2)
	config := lab(`nodes: "node[1-2]": np: 2
		mom: privateTmp: true
		mom: prologueUser: script: "echo hook >/tmp/of-hook"
		mom: epilogueUser: script: "echo epilogue sees $(ls /tmp | grep of-)"`)
	b.Apply(config)
	const leftovers = `test -z "$(find /tmp /var/tmp /dev/shm -mindepth 1 -maxdepth 1 \( -name '[0-9]*' -o -name 'of-*' \) ! -name of-host)"`
	b.As("alice", "node1", "touch /tmp/of-host /dev/shm/of-host; mkdir /tmp/work; echo staged >input").Exits(0)

	b.Put("alice", "node1", "/home/alice/job", `
		echo script sees $(ls /tmp /dev/shm | grep of-) in $(stat -c %a /tmp)
		cat /tmp/in
		touch /dev/shm/of-script $TMPDIR/scratch
		pbsdsh -h node1 sh -c 'echo task sees $(ls /dev/shm $TMPDIR) >/tmp/out'
		pbsdsh -h node2 sh -c 'touch /tmp/of-sister; echo sister sees $(ls /tmp | grep of-)'
		echo stack $(ulimit -s) files $(( $(ulimit -n) == 32768 || $(ulimit -n) == $(ulimit -Hn) ))
		echo kept >result`)
	b.As("alice", "node1", `qsub -W block=true -l nodes=node1+node2 -d /tmp/work -j oe -o /tmp/log \
		-W stagein=/tmp/in@node1:$HOME/input,stageout=/tmp/out@node1:$HOME/output job && cat /tmp/log /tmp/work/result output`).Exits(0).
		Says("script sees of-hook in 1777", "staged", "sister sees of-sister\n", "stack 12288 files 1", "epilogue sees of-hook\n", "kept", "of-script", "scratch").
		Omits("of-host")

	b.Put("alice", "node1", "/home/alice/attach", `
		id=$(echo 'touch /tmp/of-script ready; sleep 600' | qsub -l nodes=node2 -o /dev/null -e /dev/null)
		until [ -e ready ]; do sleep 0.1; done
		qattach $id ls /tmp
		qdel $id`)
	b.As("alice", "node1", "bash -e attach").Exits(0).Says("of-script")

	// Short jobs of one series share a supervisor.
	b.As("alice", "node1", `echo 'ls /tmp /dev/shm | grep of-task; touch {/tmp,/dev/shm}/of-task; echo done' |
		qsub -W block=true -l nodes=node2 -t 1-4%1 -j oe -o series && ! grep -x of-task series-* && cat series-4`).Exits(0).Says("done")
	b.Until("node1", leftovers)
	b.Until("node2", leftovers)

	start := func(name string) string {
		script := `touch {/tmp,/dev/shm}/of-script; echo $PPID >` + name + `.pid; until [ -e /mnt/later ]; do sleep 0.1; done; touch saw-mount; sleep 600`
		b.As("alice", "node1", fmt.Sprintf("echo '%s' | qsub -r n -l nodes=node2 -j oe -o %s", script, name)).Exits(0)
		b.Until("node2", "test -s /home/alice/"+name+".pid")
		return strings.TrimSpace(b.Root("node2", "cat /home/alice/"+name+".pid").OK())
	}
	supervisor := start("killed")
	b.Root("node2", "mount -t tmpfs later /mnt; touch /mnt/later").Exits(0)
	b.Until("node2", "test -e /home/alice/saw-mount")
	b.Root("node2", "kill -9 "+supervisor).Exits(0)
	b.Until("node1", "grep 'epilogue sees of-hook of-script' /home/alice/killed")
	b.Until("node2", leftovers)

	// A container's /tmp does not outlast a reboot anyway.
	b.Apply(config + `mom: tmpDir: "/var/tmp"`)
	start("rebooted")
	b.Root("node2", "ls /var/tmp/*.tmp/tmp").Exits(0).Says("of-script")
	b.Testbed("poweroff", "node2")
	b.Testbed("boot", "node2")
	b.Until("node1", "test -e /home/alice/rebooted")
	b.Until("node2", leftovers)
}

// Only outside a container can root raise a hard limit.
func TestUlimitsAboveTheMoms(t *testing.T) {
	t.Parallel()
	site := strings.ReplaceAll(lab("nodes: node1: np: 2"), "node1", "vm1")
	const run = `rm -f limits; echo 'echo $(ulimit -Sn) $(ulimit -Hn) $(ulimit -s) $(ulimit -l) $(ls -A /dev/shm | wc -l).' |
		qsub -W block=true -j oe -o limits; cat limits`
	b := vmCluster(t, site+`mom: {privateTmp: true, ulimits: {nofile: "4096:unlimited", stack: "unlimited"}}`)
	b.As("alice", "vm1", "touch /dev/shm/of-host; "+run).Says("4096 1048576 unlimited unlimited 0.")
	b.Apply(site)
	b.As("alice", "vm1", run+"; rm /dev/shm/of-host").Says("32768 524288 12288 unlimited 1.")
}
