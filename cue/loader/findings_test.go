package loader

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Each case is the second line of a file beside a good one, and the one finding that it must give.
func TestEachFaultGivesOneFinding(t *testing.T) {
	for _, c := range [][2]string{
		{`queue: x: {}`, `1: queue: unknown field; did you mean "queues"?`},
		{`colour: 1`, `1: colour: unknown field; the top level has server, nodes, queues`},
		{`defaultQueue: "batch"`, `1: defaultQueue: unknown field; did you mean "server: defaultQueue"?`},
		{`server: submit_hosts: ["a"]`, `9: server.submit_hosts: unknown field; did you mean "submitHosts"?`},
		{`nodes: x: cpus: 4`, `11: nodes.x.cpus: unknown field; did you mean "np"?`},
		{`nodes: x: pn: 4`, `11: nodes.x.pn: unknown field; did you mean "np"?`},
		{`queues: x: max: waltime: 4`, `17: queues.x.max.waltime: unknown field; did you mean "walltime"?`},

		{`nodes: x: np: 0`, `11: nodes.x.np: 0 is not "auto" or a whole number from 1 up to 65536`},
		{`nodes: x: np: "8"`, `did you mean 8, without quotes?`},
		{`nodes: x: np: "Auto"`, `did you mean "auto"?`},
		{`nodes: x: np: 2.5`, `11: nodes.x.np: 2.5 is not`},
		{`nodes: x: np: int`, `11: nodes.x.np: int is not one definite value`},
		{`nodes: x: np: 1 | 2`, `11: nodes.x.np: 1 | 2 is not one definite value`},
		{`nodes: x: mem: "lots"`, `11: nodes.x.mem: "lots" is not a size`},
		{`nodes: x: mem: 32`, `11: warning: nodes.x.mem: this is only 32 bytes`},
		{`nodes: x: mem: '32gb'`, `11: nodes.x.mem: text needs double quotes`},
		{`nodes: x: properties: "big"`, `11: nodes.x.properties: "big" is not a list; did you mean ["big"]?`},
		{`nodes: x: properties: ["a", "b c"]`, `29: nodes.x.properties[1]: "b c" is not a word`},
		{`nodes: x: 4`, `8: nodes.x: 4 is not a block of fields`},
		{`queues: x: enabled: "True"`, `did you mean true, without quotes?`},
		{`queues: x: max: walltime: "1h"`, `17: queues.x.max.walltime: "1h" is not a time`},
		{`queues: x: default: nodes: "2:ppn=x"`, `21: queues.x.default.nodes: ppn must be a whole number`},
		{`queues: "my queue": {}`, `9: queues: "my queue" is not a name`},
		{`scheduler: policy: "esay"`, `12: scheduler.policy: "esay" is not "fair", "fcfs", "easy", "sjbf" or "responsive"; did you mean "easy"?`},
		{`usecp: [{from: "/home"}]`, `9: usecp[0].to: this is missing`},

		{`nodes: "n[01-04]": np: 4`, `24: nodes."n[01-04]".np: conflicting values 4 and 8 (the other is at a.cue:5:25)`},
		{`queues: x: qos: hi`, `17: queues.x.qos: reference "hi" not found: text needs double quotes`},
		{`_on: bool, queues: {if _on {x: {}}}`, `queues: incomplete bool`},
		{`nodes: x: mem: 32gb`, `(a size needs double quotes)`},
		{`queues: x: max: walltime: 1:00:00`, `(a time needs double quotes)`},
		{`nodes: x: mem: “1gb”`, `(use plain double quotes`},
		{`# a comment`, `(a comment begins with //)`},
		{`nodes: n[1-4]: np: 1`, `needs double quotes`},
		{`nodes: gpu-1: np: 1`, `needs double quotes`},
		{`nodes: {`, `expected '}', found 'EOF'`},
		{`import "example.com/x"`, `8: only CUE's standard packages`},

		{`nodes: "n[04-05]": {}`, `8: nodes."n[04-05]": overlaps "n[01-04]": both have n04`},
		{`nodes: n02: {}`, `overlaps "n02": both have n02`},
		{`nodes: "x[1,1]": {}`, `8: nodes."x[1,1]": names x1 twice`},
		{`nodes: "x[2-1]": {}`, `8: nodes."x[2-1]": "x[2-1]" has the range 2-1, which runs backwards`},
		{`nodes: "x[1-2]": address: "10.0.0.1"`, `18: nodes."x[1-2]".address: 2 nodes cannot share one address`},
		{`store: etcd: endpoints: ["http://e:2379"]`, `26: store.etcd.endpoints[0]: http:// would send`},
		{`store: etcd: {}`, `8: store.etcd.endpoints: this is missing`},
		{`nodes: HEAD: {}`, `the host head is also spelt HEAD`},
		{`server: managerHosts: ["login"]`, `9: server.managerHosts: there is no submit host "login"`},
		{`server: managers: ["ann@laptop"]`, `20: warning: server.managers[0]: ann@laptop has no effect`},
		{`queues: x: qos: "hgih", qos: high: {}, queues: y: qos: "high"`, `12: queues.x.qos: there is no QOS "hgih"; did you mean "high"?`},
		{`queues: x: route: ["bacth"]`, `20: queues.x.route[0]: there is no queue "bacth"; did you mean "batch"?`},
		{`queues: x: route: ["x"]`, `12: queues.x.route: jobs would go round in a circle`},
		{`queues: x: fromRouteOnly: true`, `12: warning: queues.x.fromRouteOnly: no queue routes to this one`},
		{`queues: x: neednodes: ["generl"]`, `24: warning: queues.x.neednodes[0]: no node that takes jobs has the property "generl", so these jobs cannot run; did you mean "general"?`},
		{`queues: x: neednodes: ["big"], nodes: b: {timeshared: true, properties: ["big"]}`, `24: warning: queues.x.neednodes[0]: no node that takes jobs`},
		{`queues: x: neednodes: ["big", "general"], nodes: b: properties: ["big"]`, `12: warning: queues.x.neednodes: no one node has all of big, general`},
		{`queues: x: {default: mem: "2gb", max: mem: "1gb"}`, `22: queues.x.default.mem: the default of 2gb is above the maximum of 1gb`},
		{`queues: x: {default: nodes: "1:ppn=8", max: procs: 4}`, `13: queues.x.default.procs: the default of 8 is above the maximum of 4`},
		{`queues: x: {default: cput: 1, min: cput: 2}`, `22: queues.x.default.cput: the default of 00:00:01 is below the minimum`},
		{`queues: x: {min: cput: 2, max: cput: 1}`, `18: queues.x.min.cput: the minimum of 00:00:02 is above the maximum`},
		{`queues: x: max: feature: "a"`, `17: queues.x.max.feature: feature is not an amount`},
		{`queues: x: default: {nodes: 1, select: "1"}`, `12: queues.x.default: nodes, select, procs and ncpus may not be mixed`},
		{`server: max: walltime: 60`, `queues.batch.default.walltime: the default of 01:00:00 is above server.max of 00:01:00`},
	} {
		s, findings := Compile(spec.Files{"a.cue": []byte(small), "b.cue": []byte("package cluster\n" + c[0])})
		want := c[1]
		if want[0] >= '0' && want[0] <= '9' {
			want = "b.cue:2:" + want
		}
		if len(findings) != 1 || !strings.Contains(findings[0].String(), want) || (s != nil) != strings.Contains(want, "warning") {
			t.Errorf("%s\n got %q\nwant %s", c[0], findings.Strings(), want)
		}
	}
}
