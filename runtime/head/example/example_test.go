package example

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const site = `package cluster
server: defaultQueue: "batch"
nodes: "n[1-4]": {np: 16, mem: "64gb", gpus: 4, gpuType: "a100", properties: ["fast", "ib"], resources: scratch: "1tb"}
gres: matlab: 4
qos: {low: {}, high: {}}
users: "*": allowQOS: ["low", "high"]
accounts: {dept: {}, lab: parent: "dept", free: {}}
queues: {
	batch: {}
	roomy: default: {walltime: 600, gpus: 1, feature: "ib"}
	short: max: walltime: 3600
	route: {route: ["batch"], default: walltime: 900}
}
`

// Each case is rules, and for some options of qsub a part of the answer: a refusal, or "ok" and what the rules set.
func TestVerdicts(t *testing.T) {
	for name, c := range map[string]struct {
		rules   string
		answers map[string]string
	}{
		"no default stands for the owner's word": {`r: {require: ["walltime"], message: "Say\n  how long."}`, map[string]string{
			"-l walltime=60": "ok", "-q route -l walltime=60": "ok",
			"":         "rule r: the job must ask for walltime. Say how long.",
			"-q roomy": "rule r:", "-q short": "rule r:", "-q route": "batch: rule r:",
		}},
		"a setting does": {`r: require: ["walltime", "account"], s: set: {walltime: 60, account: "free"}`, map[string]string{
			"": "ok s:account=free s:walltime=00:01:00", "-A typo": "ok",
		}},
		"GPUs in every spelling": {`r: forbid: ["gpus"]`, map[string]string{
			"": "ok", "-l gpus=1": "may not ask for gpus", "-l nodes=1:gpus=1": "rule r", "-l select=1+1:ngpus=1": "rule r",
			"-l gputype=a100": "rule r", "-l gres=gpu:a100:1": "rule r", "-W x=GRES:gpu:a100:1": "rule r", "-q roomy": "rule r",
		}},
		"other words": {`r: forbid: ["host", "exclusive", "matlab", "scratch", "fast", "qos", "array", "priority"]`, map[string]string{
			"-l nodes=2:ib -p 0": "ok", "-l nodes=n1": "a host", "-l host=n2": "a host", "-l select=1:host=n2": "a host",
			"-n": "exclusive", "-l naccesspolicy=singleuser": "exclusive", "-W x=NACCESSPOLICY:SINGLEJOB": "exclusive",
			"-l software=matlab": "matlab", "-l gres=scratch:1gb -W x=GRES:matlab": "matlab and may not ask for scratch",
			"-l select=1:scratch=1gb": "scratch", "-l feature=ib:fast": "fast", "-l nodes=1+1:fast": "fast",
			"-W x=QOS:high": "a QOS", "-t 1": "an array", "-p 1": "a priority",
		}},
		"ratios": {`r: {maxPer: gpus: {procs: 4, mem: "8gb"}, minPer: gpus: procs: 2}`, map[string]string{
			"-l ncpus=16": "ok", "-l nodes=2:ppn=8:gpus=2,mem=32gb": "ok",
			"-l nodes=1:ppn=9:gpus=2,mem=1gb": "at most procs=4 for each GPU (it has 4.5)",
			"-l gpus=1,mem=1gb":               "at least procs=2 for each GPU (it has 1)",
			"-l ncpus=4,gpus=1,pmem=3gb":      "at most mem=8gb for each GPU (it has 12gb)",
			"-l ncpus=4,gpus=1":               "it sets no limit: ask for mem",
		}},
		"totals": {`r: max: {nodes: 1, gpus: 0, procHours: 4, resources: scratch: "1gb"}`, map[string]string{
			"-l ncpus=4,walltime=3600": "ok", "-l ncpus=4,walltime=3601": "procHours=4 (it has 4.0011)", "": "ask for walltime",
			"-l procs=2,walltime=60": "leaves the number of nodes open", "-l gpus=1,walltime=60": "gpus=0",
			"-l gres=scratch:2gb,walltime=60": "scratch=1gb (it has 2gb)",
		}},
		"selection": {`r: {accounts: ["dept"], above: procs: 1, upTo: procs: 4, except: queues: ["short"], refuse: true}`, map[string]string{
			"-A lab -l ncpus=2": "rule r: the job is not allowed", "-A dept -l ncpus=4": "rule r",
			"-A lab": "ok", "-A lab -l ncpus=5": "ok", "-A free -l ncpus=2": "ok", "-A lab -l ncpus=2 -q short": "ok",
		}},
		"who": {`a: {users: ["some*"], interactive: true, refuse: true}, b: {groups: ["chem"], asks: ["array"], refuse: true}`, map[string]string{
			"": "ok", "-I": "rule a", "-t 1-2 -W group_list=users": "rule b",
		}},
		"a routing queue stands for what it passes on": {`r: {queues: ["route"], max: walltime: 1000}`, map[string]string{
			"-q route": "ok", "-q route -l walltime=2000": "rule r", "-l walltime=2000": "ok",
		}},
		"settings chain in any order": {`a: {qos: ["low"], max: procs: 2}, b: {accounts: ["free"], set: qos: "low"}, c: {queues: ["batch"], set: account: "free"}`, map[string]string{
			"-W x=QOS:high": "ok c:account=free b:qos=low", "-W x=QOS:high -l ncpus=3": "rule a",
		}},
		"the tighter clamp wins, and mends a job": {`a: {above: walltime: 600, set: walltime: 600}, b: {above: walltime: 60, set: walltime: 60}`, map[string]string{
			"-q short -l walltime=9999": "ok b:walltime=00:01:00",
		}},
		"a contradiction refuses": {`a: {queues: ["batch"], set: qos: "low"}, b: {asks: ["gpus"], set: qos: "high"}`, map[string]string{
			"": "ok a:qos=low", "-l gpus=1": "rule a: the job must have qos=low (rule b sets qos=high)",
		}},
		"properties add up": {`a: set: feature: "fast", b: require: ["fast"], c: {queues: ["roomy"], asks: ["ib", "fast"], refuse: true}`, map[string]string{
			"": "ok a:feature=fast", "-q roomy": "rule c",
		}},
		"memory is replaced in every spelling": {`a: set: pmem: "1gb", b: max: mem: "2gb"`, map[string]string{
			"-l ncpus=2,mem=50gb": "ok", "-l select=2:mem=9gb": "ok", "-l ncpus=3": "rule b",
		}},
		"sharing": {`a: set: exclusive: false, b: forbid: ["exclusive"]`, map[string]string{
			"-n": "ok", "-W x=NACCESSPOLICY:SINGLEJOB": "ok",
		}},
		"a refusal tells of settings": {`a: set: walltime: 7200`, map[string]string{"-q short": "(rule a set walltime=02:00:00)"}},
	} {
		t.Run(name, func(t *testing.T) {
			config, findings := loader.Compile(spec.Files{"c.cue": []byte(site + "rules: {" + c.rules + "}")})
			if config == nil {
				t.Fatal(findings)
			}
			server := newCluster(config)
			for options, want := range c.answers {
				if got := server.answer(t, options); !strings.Contains(got, want) || strings.HasPrefix(got, "ok") != strings.HasPrefix(want, "ok") {
					t.Errorf("qsub %s: %s, want %s", options, got, want)
				}
			}
		})
	}
}

func (c *cluster) answer(t *testing.T, options string) string {
	caller := c.callerOf(spec.Example{Groups: []string{"users", "chem"}})
	sub, err := c.submission(caller, options)
	if err != nil {
		t.Fatal(options, err)
	}
	j, err := c.server.Try(caller, caller.User, sub)
	if err != nil {
		return err.Error()
	}
	text := "ok"
	for _, s := range j.Ruling.Settings() {
		text += fmt.Sprintf(" %s:%s=%s", s.Rule, s.Name, s.Value)
	}
	return text
}
