//go:build hosts

package hosts

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"
)

// startBMC runs ipmi_sim on node1 for a node, at port 900K of its loopback. The chassis is a file in the shared /home,
// and the test plugs and unplugs the host to match it.
func startBMC(b *bed, k int) (chassis string) {
	node, dir := fmt.Sprint("node", k), fmt.Sprint("/home/bmc", k)
	b.Put("root", "node1", dir+"/control", `#!/bin/sh
cd "${0%/*}"
case "$1 $2" in
"get power") echo "power:$(cat power)" ;;
"set power") [ -e broken ] || { echo "$3" >next; mv next power; } ;;
esac
`)
	b.Put("root", "node1", dir+"/lan.conf", fmt.Sprintf(`name "%s"
set_working_mc 0x20
startlan 1
addr 127.0.0.1 900%d
priv_limit admin
allowed_auths_admin md5
guid a123456789abcdefa123456789abcdef
endlan
chassis_control "%s/control"
user 2 true "admin" "secret" admin 10 md5
`, node, k, dir))
	b.Put("root", "node1", dir+"/emu", "mc_setbmc 0x20\nmc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02\nmc_enable 0x20\n")
	b.Root("node1", fmt.Sprintf("cd %s && echo 1 >power && systemd-run -q -d ipmi_sim -n -c lan.conf -f emu -s .", dir)).Exits(0)
	b.Until("node1", fmt.Sprintf("ipmitool -I lanplus -C 3 -H 127.0.0.1 -p 900%d -U admin -P secret chassis power status | grep -q 'is on'", k))

	chassis = filepath.Join(b.dir, dir)
	ctx, stop := context.WithCancel(context.Background())
	var plug sync.WaitGroup
	plug.Go(func() {
		for last := "1"; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			text, _ := os.ReadFile(chassis + "/power")
			if now := strings.TrimSpace(string(text)); now != last {
				last = now
				if output, err := b.command(map[string]string{"0": "poweroff", "1": "boot"}[now], node).CombinedOutput(); err != nil {
					b.t.Errorf("power %s for %s: %v: %s", now, node, err, output)
				}
			}
		}
	})
	b.t.Cleanup(func() {
		stop()
		plug.Wait()
	})
	return chassis
}

func TestPowerSavingThroughIPMI(t *testing.T) {
	t.Parallel()
	b := boot(t, 3, 3)
	node2 := startBMC(b, 2)
	startBMC(b, 3)
	const config = `
		server: {name: "lab", hosts: ["node1"], defaultQueue: "batch", nodeDownAfter: "0:04"}
		nodes: "node[2-3]": np: 1
		queues: batch: {}
		usecp: [{from: "/home", to: "/home"}]
		_ipmi: "ipmitool -I lanplus -C 3 -H 127.0.0.1 -p 900${1#node} -U admin -f $TORSION_SECRET_FILE chassis power"
		power: {off: secretFile: "~/ipmi", on: secretFile: "~/ipmi"}
		power: {off: script: "\(_ipmi) off", on: script: "\(_ipmi) on", idleTime: "0:05", wakeTime: "0:03", wakeTimeout: *"1:30" | string}
		`
	bothAsleep := func() {
		b.Until("node1", "torsion status | grep -qF 'node2, node3: switched off'")
		if on := strings.Count(capture(t, "status", b.command("status")).OK(), " on "); on != 1 {
			t.Fatalf("%d hosts are on", on)
		}
	}
	writeFile(t, b.Home+"/ipmi", "secret\n")
	b.Apply(config)
	bothAsleep()

	// Sleeping nodes leave the plan clean, and a change that they can take from the server wakes none.
	b.Torsion("plan").Exits(0)
	b.Torsion("doctor").Exits(0)
	b.Apply(config + `mom: environment: SITE: "new"
		power: wakeTimeout: "0:08"`)
	b.Root("node1", "pbsnodes -l asleep").Exits(0).Says("node2", "node3")

	// A job wakes one node, and when that does not return, the other.
	writeFile(t, node2+"/broken", "")
	b.As("alice", "node1", `echo 'echo $SITE on $HOSTNAME' | qsub -o out`).Exits(0)
	b.Until("node1", "pbsnodes -l waking | grep -q node2")
	b.Root("node1", "checkjob 0; pbsnodes -l asleep").Exits(0).Says("switched off to save power: node2", "node3")
	b.Until("node1", "grep -q 'new on node3' /home/alice/out")
	b.Root("node1", "pbsnodes -ln").Exits(0).Says("node2", "did not come back")
	if err := os.Remove(node2 + "/broken"); err != nil {
		t.Fatal(err)
	}
	bothAsleep()

	// A node that slept through a change of the server's port would never find it again.
	b.Apply(config)
	b.Write(config + "server: port: 15020")
	b.Torsion("plan").Says("wake (it is off to save power")
	b.Torsion("apply", "--yes").Exits(0)
	bothAsleep()
	b.Torsion("plan").Exits(0)
	b.Torsion("wake", "node2").Exits(0)
	b.Root("node2", "true").Exits(0)
	b.As("alice", "node1", "echo true | qsub -W block=true -l nodes=2").Exits(0)

	// A node comes back from repair, and is the only one that needs work.
	b.Torsion("wake", "node[2-3]", "--keep", "10m").Exits(0)
	b.Apply(config + "server: port: 15020\n" + `nodes: node2: away: "RMA 4411"`)
	b.Root("node2", "rm /usr/local/bin/qstat").Exits(0)
	b.Apply(config + "server: port: 15020")
}
