//go:build hosts

package hosts

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// lendProgram copies one of this machine's programs to a host, with the libraries that the host lacks.
func (b *bed) lendProgram(host, program string) {
	b.t.Helper()
	const script = `tar -chP "$1" $(ldd "$1" | grep -o '/[^ ]*') | "$2" exec "$3" tar -xP --skip-old-files`
	cmd := exec.Command("bash", "-ec", script, "-", program, testbed, host)
	cmd.Env = b.command().Env
	capture(b.t, "copy "+program, cmd).Exits(0)
}

func TestDoctorFindsAFirewall(t *testing.T) {
	t.Parallel()
	b := boot(t, 2, 2)
	b.lendProgram("node1", "/usr/sbin/nft")
	// A container's own sshd lacks the capability to read the rules.
	b.Root("node1", "systemctl stop ssh; mkdir -p /run/sshd; /usr/sbin/sshd").Exits(0)
	b.Root("node2", "echo AllowTcpForwarding no >/etc/ssh/sshd_config.d/closed.conf; systemctl restart ssh").Exits(0)
	b.Write(lab("nodes: node2: np: 1"))
	b.Torsion("doctor").Exits(0)

	const open = "nft insert rule inet site in tcp dport 15001 accept"
	block := func(verdict string) {
		b.Root("node1", `nft "flush ruleset; add table inet site; add chain inet site in { type filter hook input priority 0; }
			add rule inet site in iifname eth0 tcp dport 15001 `+verdict+`"`).Exits(0)
		b.Torsion("doctor").Exits(1).Says("node2 cannot connect to the server at node1:15001", "is nftables", open)
	}
	for _, verdict := range []string{"drop", "reject", "reject with icmpx admin-prohibited"} {
		block(verdict)
	}
	b.Root("node1", open).Exits(0)
	b.Torsion("doctor").Exits(0)
	b.Root("node1", "ss -Hltn sport = 15001").Exits(0).Omits("15001")

	b.Torsion("apply", "--yes").Exits(0)
	block("reject with tcp reset")
}

// hostsModule is a source of host names for the C library alone, as NIS and LDAP are.
const hostsModule = `
#include <netdb.h>
#include <nss.h>
#include <string.h>
enum nss_status _nss_site_gethostbyname2_r(const char *name, int family, struct hostent *h, char *buffer, size_t size, int *e, int *he) {
	static char address[] = {198, 51, 100, 1}, *addresses[] = {address, 0}, *none[] = {0};
	*he = HOST_NOT_FOUND;
	if (family != AF_INET || strcmp(name, "head.directory")) return NSS_STATUS_NOTFOUND;
	*h = (struct hostent){"head.directory", none, AF_INET, 4, addresses};
	return NSS_STATUS_SUCCESS;
}`

func TestNamesFromADirectory(t *testing.T) {
	t.Parallel()
	b := boot(t, 2, 2)
	b.Put("root", "node1", "/home/site.c", hostsModule)
	b.Root("node1", "gcc -w -shared -fPIC -o /home/libnss_site.so.2 /home/site.c").Exits(0)
	for _, host := range []string{"node1", "node2"} {
		b.Root(host, "cp /home/libnss_site.so.2 /usr/lib; sed -i 's/^hosts:.*/hosts: files site/' /etc/nsswitch.conf").Exits(0)
	}
	b.Root("node1", `systemd-run -u etcd-of-test etcd --data-dir /var/tmp/etcd \
		--listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://head.directory:2379`).Exits(0)
	b.Until("node1", "etcdctl endpoint health")
	b.Apply(lab(`nodes: node2: np: 1
		server: address: "head.directory"
		store: etcd: {endpoints: ["http://head.directory:2379"], insecure: true}`))
	b.runsJobOn("node2")
	b.Torsion("doctor").Exits(0)
}

// TestSudoInOtherWords uses sudo-rs on hosts that have it, and otherwise sudo with its words changed.
func TestSudoInOtherWords(t *testing.T) {
	t.Parallel()
	b := boot(t, 1, 1)
	b.Put("root", "node1", "/usr/local/bin/sudo", "#!/bin/bash\nexec /usr/bin/sudo \"$@\" 2> >(sed -u 's/a password is/interactive authentication is/' >&2)\n")
	b.Root("node1", `! command -v sudo-rs || ln -sf $(command -v sudo-rs) /usr/local/bin/sudo
		echo admin:secret | chpasswd; sed -i s/NOPASSWD:// /etc/sudoers.d/admin`).Exits(0)
	b.Write(lab("nodes: node1: np: 1\nssh: user: \"admin\""))
	b.onLaptop(`printf '#!/bin/sh\necho secret\n' >~/askpass; chmod +x ~/askpass`).Exits(0)

	b.Torsion("plan").Exits(1).Says("interactive authentication is required", "sudo needs a password")
	b.onLaptop("SSH_ASKPASS=/bin/echo torsion plan").Exits(1).Says("admin cannot act as root")
	b.onLaptop("SSH_ASKPASS=~/askpass torsion apply --yes").Exits(0)
	b.runsJobOn("node1")

	// Like sudo-rs 0.2.5, this one takes all the input that has come for the password.
	b.Root("node1", "rm /usr/local/bin/sudo; echo 'admin ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/admin").Exits(0)
	b.Put("root", "node1", "/usr/local/bin/sudo", "#!/bin/sh\n[ \"$1\" != -n ] && sleep 0.2 && dd bs=8k count=1 of=/dev/null && exec /usr/bin/sudo \"$@\"\n")
	b.onLaptop("SSH_ASKPASS=~/askpass torsion plan").Exits(0)

	// A sudo that refuses -n and then reads no password must not pass it to the commands.
	b.Put("root", "node1", "/usr/local/bin/sudo", "#!/bin/sh\n[ \"$1\" != -n ] && exec /usr/bin/sudo \"$@\"\n")
	b.onLaptop("SSH_ASKPASS=~/askpass torsion plan").Exits(0)
}

// TestProgramsLeaveTheLibraryFolder starts from the release that kept them in /usr/local/lib.
func TestProgramsLeaveTheLibraryFolder(t *testing.T) {
	t.Parallel()
	release := buildRelease(t, "036d8a8")
	b := boot(t, 2, 2)
	b.Write(lab("nodes: node2: np: 2"))
	capture(t, "the release's apply", b.Laptop(release, "apply", "--yes")).Exits(0)
	job := b.startJob("node1", "node2", "")
	b.As("alice", "node1", `echo 'touch began; until [ -e go ]; do sleep 0.2; done; pbsdsh hostname; qstat -B' | qsub -o late`).Exits(0)
	b.Until("node2", "test -e /home/alice/began")
	// The kernel here has no SELinux, so this notes what would be labelled.
	b.Put("root", "node2", "/usr/sbin/restorecon", "#!/bin/sh\nprintf '%s\\n' \"$@\" >>/labelled\n")
	const running = "readlink /proc/$(systemctl show -P MainPID torsion-mom)/exe /usr/local/bin/torsion-node"

	const refuseNew = `mkdir /etc/systemd/system/torsion-mom.service.d; cd /etc/systemd/system/torsion-mom.service.d
		printf '[Service]\nExecStartPre=/bin/sh -c "! readlink /usr/local/bin/torsion-node | grep libexec"\n' >test.conf; systemctl daemon-reload`
	b.Root("node2", refuseNew).Exits(0)
	b.Torsion("apply", "--yes").Exits(1).Says("rolled back")
	b.Root("node2", running).Exits(0).Omits("libexec")
	job.stillRuns()

	b.Root("node2", "rm -r /etc/systemd/system/torsion-mom.service.d; systemctl daemon-reload").Exits(0)
	b.Torsion("apply", "--yes").Exits(0)
	b.isSettled("node1", "node2")
	program := strings.Fields(b.Root("node2", running).Omits("/lib/").OK())[0]
	for _, file := range []string{program, "/usr/local/bin/qsub", "/etc/systemd/system/torsion-mom.service"} {
		b.Root("node2", fmt.Sprintf("grep -x %s /labelled", file)).Exits(0)
	}
	b.Root("node2", "ls /usr/local/bin; touch /home/alice/go").Omits("before-torsion")
	b.Until("node1", "grep -q node2 /home/alice/late && grep -q lab /home/alice/late")
	job.release()
	job.hasFinished()

	b.Torsion("destroy", "--yes").Exits(0)
	b.isBare("node1")
	b.isBare("node2")
}
