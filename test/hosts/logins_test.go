//go:build hosts

package hosts

import (
	"strings"
	"testing"
)

const (
	loginSite = `
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", killDelay: 1}
		queues: batch: {}
		nodes: node1: np: 1
		ssh: user: "admin"
		mom: {gpuDevice: "/dev/standin%d", privateTmp: true}`
	loginNode = `
		nodes: node2: {np: 2, gpus: 2}`
	jobsOnly = `
		mom: {login: "jobsOnly", loginGroups: ["help desk"]}`

	// rhelLayout has RHEL's way of including files, and its sufficient account rule.
	rhelLayout = `cd /etc/pam.d
		printf '%s\n' 'auth required pam_unix.so' 'account sufficient pam_localuser.so' 'account required pam_permit.so' \
			'-session optional pam_systemd.so' 'session [success=1 default=ignore] pam_succeed_if.so service in crond quiet use_uid' \
			'session required pam_unix.so' >password-auth
		printf '%s\n' '#%PAM-1.0' 'auth substack password-auth' 'account include password-auth' 'session include password-auth' >sshd`
)

// checkLoginJoinsJob has alice log in to a node on which she starts a job, and ends that job.
func checkLoginJoinsJob(t *testing.T, b *bed, node string, asAlice func(script string) result) {
	id := strings.TrimSpace(asAlice("echo 'exec sleep 7100' | qsub -l mem=200mb,pvmem=3gb,nodes=" + node).OK())
	b.Until(node, "pgrep -fx 'sleep 7100'")
	b.Root(node, "systemctl stop torsion-mom").Exits(0)
	session := b.SSH("alice", node, "(setsid sleep 7101 &); sleep 7102")
	if err := session.Start(); err != nil {
		t.Fatal(err)
	}
	b.Until(node, "pgrep -fx 'sleep 7102'")
	b.Root(node, `set -ex
		systemctl daemon-reload
		systemctl start torsion-mom
		job=$(pgrep -fx 'sleep 7100') login=$(pgrep -fx 'sleep 7102')
		diff /proc/$job/cgroup /proc/$login/cgroup
		grep 'address space *3221225472' /proc/$login/limits`).Exits(0)
	asAlice("qattach " + id + " sh -c 'diff /proc/self/cgroup /proc/$(pgrep -fx \"sleep 7100\")/cgroup && echo $PBS_JOBID'").Exits(0).Says(id)
	asAlice("qdel " + id).Exits(0)
	b.Until(node, "! pgrep -f '^sleep 710[012]$'")
	if session.Wait() == nil {
		t.Error("the session ended as if nothing had happened")
	}
}

// checkRefused asks for ssh's usual log level, below which it does not show what PAM says.
func checkRefused(t *testing.T, b *bed) {
	t.Helper()
	capture(t, "alice's login", b.SSH("alice", "node2", "true", "-o", "LogLevel=INFO")).Exits(255).Says("you have no job running here")
}

func TestLoginsNeedAJob(t *testing.T) {
	t.Parallel()
	b := boot(t, 2, 2)
	b.Root("node2", "cp /etc/pam.d/sshd /root/sshd; echo 'help desk:x:4321:bob' >>/etc/group").Exits(0)
	b.Root("node2", "cd /dev && mknod -m 666 standin0 c 1 7 && mknod -m 666 standin1 c 1 8").Exits(0)
	b.Apply(loginSite + loginNode + jobsOnly)
	b.Torsion("plan").Exits(0).Omits("pam.d")
	b.Root("node1", "! grep torsion /etc/pam.d/sshd").Exits(0)
	checkRefused(t, b)
	checkLoginJoinsJob(t, b, "node2", func(script string) result { return b.As("alice", "node1", script) })

	t.Log("a job's own end does not wait for a login, which cannot open others' GPUs")
	id := strings.TrimSpace(b.As("alice", "node1", "echo 'touch /tmp/mine up; until [ -e go ]; do sleep 0.1; done' | qsub -l nodes=node2:gpus=1 -e err").OK())
	b.Until("node2", "test -e ~alice/up")
	b.As("alice", "node1", "qattach "+id+" sh -c 'ls /tmp/mine && ! head -c1 /dev/standin1'").Exits(0)
	b.As("root", "node1", "qattach "+id+" true").Says("the job is alice's")
	b.As("alice", "node2", "! ls /tmp/mine && grep -x 1000 /proc/self/oom_score_adj").Exits(0)
	b.As("alice", "node2", "echo PAM_USER=root >.pam_environment").Exits(0)
	b.As("alice", "node2", "for i in 0 1; do head -c1 /dev/standin$i >/dev/null && echo open$i; done; touch go; sleep 600 | cat").Says("open0").Omits("open1")
	b.Until("node1", "qstat "+id+" | grep ' C ' && test -e ~alice/err && ! test -s ~alice/err")

	t.Log("the exempt do not need the program")
	b.Root("node2", "mv /usr/local/bin/torsion-node /root/").Exits(0)
	for _, user := range []string{"root", "admin", "bob"} {
		b.As(user, "node2", "true").Exits(0)
	}
	b.As("alice", "node2", "true").Exits(255)
	b.Root("node2", "mv /root/torsion-node /usr/local/bin/").Exits(0)

	t.Log("drift is shown, and not repaired where the rules would not work")
	b.Write(loginSite + loginNode + jobsOnly)
	b.Root("node2", rhelLayout+"; echo 'session sufficient pam_permit.so' >>password-auth").Exits(0)
	b.Torsion("plan").Says("password-auth is sufficient")
	b.Root("node2", rhelLayout+"; sed -i '1i UsePAM no' /etc/ssh/sshd_config").Exits(0)
	b.Torsion("apply", "--yes").Exits(1).Says("sshd does not use PAM")
	b.Root("node2", "sed -i 1d /etc/ssh/sshd_config").Exits(0)
	b.Torsion("plan").Says("write /etc/pam.d/sshd")

	t.Log("a change under which no second login works is undone")
	b.Root("node2", "cd /usr/lib/*/security && mv pam_succeed_if.so /root/").Exits(0)
	b.Torsion("apply", "--yes").Exits(1).Says("a second login failed", "undone")
	b.Root("node2", "cd /usr/lib/*/security && mv /root/pam_succeed_if.so . && ! grep -r torsion /etc/pam.d").Exits(0)
	b.Apply(loginSite + loginNode + jobsOnly)
	checkRefused(t, b)

	t.Log("the rules go with the setting, and with Torsion")
	b.Apply(loginSite + loginNode)
	b.As("alice", "node2", "true").Exits(0)
	b.Root("node2", "cp /root/sshd /etc/pam.d/sshd").Exits(0)
	b.Apply(loginSite + loginNode + jobsOnly)
	b.Apply(loginSite + jobsOnly)
	b.Root("node2", "cmp /root/sshd /etc/pam.d/sshd && ! ls /etc/pam.d | grep torsion").Exits(0)
}

// The virtual machine is its own server, which apply never restricts, so the test writes the rule itself.
func TestLoginJoinsAJobOnCgroupV2(t *testing.T) {
	t.Parallel()
	b := vmCluster(t, `server: {hosts: ["vm1"], operators: ["alice"]}, nodes: vm1: {np: 2}`+containedSite)
	b.Root("vm1", `cp /etc/pam.d/sshd /root/sshd
		printf 'session %s\n' '[success=2 default=ignore] pam_succeed_if.so quiet user != alice' 'required pam_systemd.so' \
			'required pam_exec.so type=open_session /usr/local/bin/torsion-node login --join' >>/etc/pam.d/sshd`).Exits(0)
	defer b.Root("vm1", "cp /root/sshd /etc/pam.d/sshd")
	checkLoginJoinsJob(t, b, "vm1", func(script string) result {
		b.Put("root", "vm1", "/tmp/as-alice", script)
		return b.Root("vm1", "cd ~alice && runuser -u alice -- bash </tmp/as-alice")
	})
}
