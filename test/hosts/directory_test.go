//go:build hosts

package hosts

import (
	"fmt"
	"strings"
	"testing"
)

const slapdSetup = `set -e
mkdir /var/tmp/ldap
cat >/var/tmp/slapd.conf <<END
include /etc/ldap/schema/core.schema
include /etc/ldap/schema/cosine.schema
include /etc/ldap/schema/nis.schema
modulepath /usr/lib/ldap
moduleload back_mdb
database mdb
suffix dc=ad
directory /var/tmp/ldap
END
slapadd -f /var/tmp/slapd.conf <<END
dn: dc=ad
objectClass: domain
dc: ad

dn: uid=alice,dc=ad
objectClass: account
objectClass: posixAccount
uid: alice
cn: alice
uidNumber: 20001
gidNumber: 20000
homeDirectory: /home/ad-alice
loginShell: /bin/sh

dn: cn=domain users,dc=ad
objectClass: posixGroup
cn: domain users
gidNumber: 20000

dn: cn=lab staff,dc=ad
objectClass: posixGroup
cn: lab staff
gidNumber: 20002
memberUid: alice
END
install -d -o 20001 -g 20000 /home/ad-alice
systemd-run --service-type=forking slapd -f /var/tmp/slapd.conf -h ldap:///`

// useDirectory starts sssd with an empty cache. Users' names get a domain, as with Active Directory.
func (b *bed) useDirectory(host, uri string) {
	b.Root(host, fmt.Sprintf(`set -e
systemctl stop sssd
rm -f /var/lib/sss/db/* /var/lib/sss/mc/*
install -m 600 /dev/stdin /etc/sssd/sssd.conf <<END
[sssd]
services = nss, pam
domains = ad.example.org
[domain/ad.example.org]
id_provider = ldap
ldap_uri = %s
ldap_search_base = dc=ad
use_fully_qualified_names = true
END
sed -i -E '/^(passwd|group):/{/sss/!s/$/ sss/}' /etc/nsswitch.conf
systemctl start sssd`, uri)).Exits(0)
}

func TestUsersFromADirectory(t *testing.T) {
	t.Parallel()
	b := boot(t, 3, 3)
	b.Root("node1", slapdSetup).Exits(0)
	b.useDirectory("node1", "ldap://node1")
	b.useDirectory("node2", "ldap://127.0.0.1") // where none listens
	b.useDirectory("node3", "ldap://node1")
	b.Apply(`
		server: {
			name: "lab", hosts: ["node1"], defaultQueue: "batch"
			managers: ["alice@ad.example.org"]
			accountingGroup: "lab staff@ad.example.org"
		}
		nodes: "node[2-3]": np: 2
		queues: batch: acl: {users: ["*@ad.example.org"], groups: ["domain users@ad.example.org"]}`)
	asHer := func(script string) result {
		b.Put("root", "node1", "/home/ad-alice/script", "PATH=/usr/local/bin:$PATH; cd\n"+script)
		return b.Root("node1", "HOME=/home/ad-alice setpriv --reuid 20001 --regid 20000 --init-groups bash -e /home/ad-alice/script")
	}

	// The node whose directory is down costs no job, and is taken out.
	asHer(`for i in 1 2 3 4; do echo 'hostname >>runs' | qsub -r n -j oe -o /dev/null; done
		echo 'hostname >>runs' | qsub -t 1-8 -j oe -o /dev/null -W block=true`).Exits(0)
	b.Until("node1", "grep -c node3 /home/ad-alice/runs | grep -x 12")
	asHer("pbsnodes node2").Says("offline", "user alice@ad.example.org is unknown on node2")
	b.useDirectory("node2", "ldap://node1")
	b.Until("node2", "getent passwd alice@ad.example.org")
	asHer(`pbsnodes -c node2
		printf '#PBS -W group_list="lab staff@ad.example.org"\nid -gn' | qsub -l nodes=node2 -W block=true -o out
		cat out`).Exits(0).Says("lab staff@ad.example.org")

	// She is not her local namesake.
	b.As("alice", "node1", "pbsnodes -o node2").Says("not permitted")
	b.As("alice", "node1", "echo : | qsub").Says("user ACL rejected")
	held := strings.TrimSpace(b.Root("node1", "cd /home/ad-alice && echo : | /usr/local/bin/qsub -h -u alice@ad.example.org").OK())
	asHer("qselect -s H -u alice@ad.example.org").Says(held)
	asHer("qstat -u alice@ad.example.org@node1").Says(held)
	asHer("qselect -u alice").Exits(0).Omits(held)
	asHer(`qalter -W 'group_list=lab staff@ad.example.org@node1' ` + held + `; qstat -f ` + held).Says("egroup = lab staff@ad.example.org")
	asHer(`qmgr -c 'set queue batch acl_groups += "lab staff@ad.example.org"' -c 'set server operators += AD\bob'
		qmgr -c 'print server'`).Exits(0).Says(`"lab staff@ad.example.org"`, `AD\bob`)
	asHer(`setres -u alice@ad.example.org -g 'lab staff@ad.example.org' node2; releaseres alice@ad.example.org.0`).Exits(0)
	asHer("torsion usage --by user,group").Says("alice@ad.example.org", "domain users@ad.example.org")

	b.Torsion("doctor").Exits(0) // which looks up the held job's owner, and the accounting group

	// Her group reads the accounting, and nothing else of the server's.
	asHer("cat /var/lib/torsion/server/accounting/*").Exits(0).Says("user=alice@ad.example.org group=domain_users@ad.example.org")
	asHer("cat /var/lib/torsion/server/torsion.db || ls /var/lib/torsion/server").Exits(2)
	b.As("bob", "node1", "ls /var/lib/torsion/server/accounting").Exits(2)
}

func TestAccountingGroupOnEveryServer(t *testing.T) {
	t.Parallel()
	b := boot(t, 4, 4)
	b.startEtcd()
	b.Apply(threeServers + "\nserver: accountingGroup: \"bob\"")
	b.As("alice", "node4", "echo : | qsub -W block=true -j oe -o /dev/null").Exits(0)
	const read = "runuser -u bob -- sh -c 'cat /var/lib/torsion/server/accounting/*'"
	for _, host := range serverHosts {
		b.Until(host, read+" | grep user=alice")
	}
	b.Apply(threeServers + "\nserver: accountingGroup: \"xdmod\"")
	for _, host := range serverHosts {
		b.Until(host, "! "+read)
	}
	eventually(t, "the report of the unknown group", func() bool {
		return strings.Contains(b.Torsion("status").OK(), `group "xdmod" is unknown`)
	})
	b.Torsion("doctor").Exits(1).Says(`node1, node2, node3: there is no group "xdmod"`)
}
