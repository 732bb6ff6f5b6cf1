//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func (b *bed) onLaptop(script string) result {
	b.t.Helper()
	return capture(b.t, "laptop: "+script, b.Laptop("bash", "-ec", script))
}

func TestHostKeys(t *testing.T) {
	t.Parallel()
	b := boot(t, 2, 2)
	// With keys of several kinds, the one on file must be asked for.
	b.Root("node2", `ssh-keygen -q -t ecdsa -N '' -f /etc/ssh/ecdsa; echo HostKey /etc/ssh/ecdsa >/etc/ssh/sshd_config.d/more.conf; systemctl restart ssh`).Exits(0)
	known := b.Config + "/known"
	writeFile(t, known, "node2 "+b.Root("node2", "cat /etc/ssh/ecdsa.pub").OK())
	b.Write(lab("nodes: node2: np: 1\nssh: knownHosts: \"known\""))

	b.onLaptop("yes | torsion apply --yes").Exits(1).Says("unknown host key ssh-ed25519 SHA256:", "--accept-new-host-keys")
	b.isBare("node1")
	b.Torsion("plan", "--accept-new-host-keys").Exits(2).Says("Recording the host key of node1").Omits("host key of node2")
	b.Torsion("plan").Exits(2)

	b.Root("node2", `rm /etc/ssh/ecdsa; ssh-keygen -q -t ecdsa -N '' -f /etc/ssh/ecdsa; systemctl restart ssh`).Exits(0)
	b.Torsion("plan", "--accept-new-host-keys").Exits(1).Says("node2: the host key has changed", "known:1")

	// At a terminal there are questions, colour and a progress bar.
	if err := os.Remove(known); err != nil {
		t.Fatal(err)
	}
	apply := b.start("env", "TERM=xterm", "script", "-qec", "stty cols 100 rows 30; torsion apply", "/dev/null")
	apply.awaits("Trust it?")
	fmt.Fprintln(apply.Stdin, "all")
	apply.awaits("Apply this?")
	fmt.Fprintln(apply.Stdin, "y")
	apply.wait().Exits(0).Says("\x1b[32m+ install torsion", " of 2 hosts", "2 hosts changed")

	b.onLaptop(`ssh-keygen -q -t ed25519 -N '' -f ~/ca; echo "@cert-authority node* $(cat ~/ca.pub)" >known`).Exits(0)
	for _, host := range []string{"node1", "node2"} {
		writeFile(t, b.Home+"/host.pub", b.Root(host, "cat /etc/ssh/ssh_host_ed25519_key.pub").OK())
		b.Put("root", host, "/etc/ssh/cert.pub", b.onLaptop("ssh-keygen -q -s ~/ca -I test -h -n "+host+" ~/host.pub; cat ~/host-cert.pub").OK())
		b.Root(host, "echo HostCertificate /etc/ssh/cert.pub >/etc/ssh/sshd_config.d/cert.conf; systemctl restart ssh").Exits(0)
	}
	b.Torsion("plan").Exits(0)
}

func TestWaysToLogIn(t *testing.T) {
	t.Parallel()
	b := boot(t, 3, 3)
	b.Write(lab("nodes: inner: np: 1"))
	b.onLaptop(fmt.Sprintf(`cp %s/{id_ed25519,known_hosts} ~/.ssh; ssh-keygen -q -p -N 'open sesame' -f ~/.ssh/id_ed25519
		printf '#!/bin/sh\necho "$1" >>~/asked; case $1 in sudo*) echo secret;; *) echo open sesame;; esac\n' >~/askpass; chmod +x ~/askpass`, b.dir)).Exits(0)
	// The laptop has no way to node3 but through node1 and node2.
	b.Root("node3", "ip route add blackhole 198.51.100.254; usermod -s /usr/bin/tcsh admin").Exits(0)
	config := "Host inner\n  HostName node3\n  ProxyJump node1,alice@node2:22\nHost *\n  User admin\n"
	writeFile(t, b.Home+"/.ssh/config", config)

	b.Torsion("plan").Exits(1).Says("id_ed25519 is encrypted and not in ssh-agent")
	b.onLaptop("SSH_ASKPASS=/bin/echo torsion plan").Exits(1).Says("wrong passphrase")
	b.onLaptop("ssh-agent sh -c 'SSH_ASKPASS_REQUIRE=force SSH_ASKPASS=~/askpass ssh-add ~/.ssh/id_ed25519 && torsion plan'").Exits(2)

	for _, host := range []string{"node1", "node3"} {
		b.Root(host, "echo admin:secret | chpasswd; sed -i s/NOPASSWD:// /etc/sudoers.d/admin").Exits(0)
	}
	b.Root("node3", "systemctl mask --now dbus.socket dbus.service systemd-logind; sed -i /pam_systemd/d /etc/pam.d/*").Exits(0)
	b.onLaptop("rm ~/asked; SSH_ASKPASS=~/askpass torsion apply --yes").Exits(0)
	if asked := b.onLaptop("cat ~/asked").OK(); strings.Count(asked, "\n") != 1 {
		t.Fatalf("want one question for the key and one for sudo, not:\n%s", asked)
	}
	b.runsJobOn("inner")

	b.Root("node1", "echo 'echo Welcome' >/home/admin/.bashrc").Exits(0)
	b.onLaptop("SSH_ASKPASS=~/askpass torsion apply --yes").Exits(1).Says(`a login script prints "Welcome`)
	b.Write(lab(`ssh: user: "bob"`))
	b.onLaptop("SSH_ASKPASS=~/askpass torsion plan").Exits(1).Says("bob cannot act as root through sudo")
	b.Write(lab(`ssh: user: "nobody"`))
	b.onLaptop("SSH_ASKPASS=~/askpass torsion plan").Exits(1).Says("nobody@node1 takes none of the 1 keys")
}
