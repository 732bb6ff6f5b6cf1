//go:build hosts

package hosts

import "testing"

func TestSupplementaryGroupsAndCoordinators(t *testing.T) {
	t.Parallel()
	b := cluster(t, `server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", queryOtherJobs: false}`+userNodes+`
		groups: chemlab: limits: jobs: 1
		accounts: {science: coordinators: ["bob"], chem: {parent: "science", groups: ["chemlab"]}}`)
	defer b.Root("node1", "qdel all; groupdel chemlab; while qselect -s RE | grep -q .; do sleep 0.1; done; systemctl restart torsion-server")
	// The restart empties the server's cache of users.
	b.Root("node1", "groupadd chemlab && gpasswd -a alice chemlab && systemctl restart torsion-server").Exits(0)

	first := submit(b, "alice", "-v SECRET=hidden", "sleep 600")
	b.Until("node1", "qstat "+first+" | grep -q ' R '")
	second := submit(b, "alice", "-W group_list=alice", "sleep 600")
	b.As("alice", "node1", "checkjob "+second).Exits(0).Says("group:alice  account:chem", "because group chemlab")

	b.As("bob", "node1", "qstat -f "+first).Exits(0).Says("Account_Name = chem").Omits("hidden")
	b.As("bob", "node1", "qalter -o /home/alice/.profile "+second).Exits(159).Says("a coordinator may change only")
	b.As("bob", "node1", "qhold "+second+" && qalter -l walltime=500 "+second+" && qrls "+second).OK()

	// Her waiting job follows the directory, which a server reads as it starts.
	b.Root("node1", "gpasswd -d alice chemlab && systemctl restart torsion-server").Exits(0)
	b.Until("node1", "qstat "+second+" | grep -q ' R '")
	b.As("bob", "node1", "qdel "+first+" "+second).OK()
}
