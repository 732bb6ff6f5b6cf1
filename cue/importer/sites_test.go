package importer

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func readSite(t testing.TB, name string) Site {
	read := func(file string) File {
		data, err := os.ReadFile(filepath.Join("testdata", name, file))
		if err != nil {
			t.Fatal(err)
		}
		return File{file, data}
	}
	return Site{read("qmgr.txt"), read("nodes"), read("mom_config"), read("maui.cfg")}
}

// imported is a result, with the means to state facts about it.
type imported struct {
	*testing.T
	*Result
	spec     *spec.Spec
	findings loader.Findings
}

func mustImport(t *testing.T, site Site) imported {
	t.Helper()
	r, err := Import(site)
	if err != nil {
		t.Fatal(err)
	}
	s, findings := loader.Compile(spec.Files{"cluster.cue": r.CUE})
	if r.CUE == nil || s == nil {
		t.Fatalf("%v\n%v", findings, r.Entries)
	}
	return imported{t, r, s, findings}
}

// has checks lines of the form "path = JSON", where the path has slashes and null is not set.
func (im imported) has(facts string) {
	im.Helper()
	data, _ := json.Marshal(im.spec)
	for fact := range strings.Lines(strings.TrimSpace(facts)) {
		path, text, _ := strings.Cut(strings.TrimSpace(fact), " = ")
		var got, want any
		if err := errors.Join(json.Unmarshal(data, &got), json.Unmarshal([]byte(text), &want)); err != nil {
			im.Fatalf("%s: %v", fact, err)
		}
		for label := range strings.SplitSeq(path, "/") {
			block, _ := got.(map[string]any)
			got = block[label]
		}
		if diff := cmp.Diff(want, got); diff != "" {
			im.Errorf("%s: %s", path, diff)
		}
	}
}

// reports checks that a line of the report matches each expression.
func (im imported) reports(expressions ...string) {
	im.Helper()
	report := strings.Join(im.Notes, "\n")
	for _, e := range im.Entries {
		report += "\n" + e.String()
	}
	for _, expression := range expressions {
		if !regexp.MustCompile(expression).MatchString(report) {
			im.Errorf("nothing matches %s in:\n%s", expression, report)
		}
	}
}

func (im imported) hasNodes(want string, properties ...string) {
	im.Helper()
	nodes, slots, with := im.spec.ExpandNodes(), 0, map[string]int{}
	for _, n := range nodes {
		slots += int(n.NP)
		for _, p := range n.Properties {
			with[p]++
		}
	}
	got := fmt.Sprintf("%d nodes, %d slots", len(nodes), slots)
	for _, p := range properties {
		got += fmt.Sprintf(", %d %s", with[p], p)
	}
	if got != want {
		im.Errorf("there are %s", got)
	}
}

func TestSmallLab(t *testing.T) {
	im := mustImport(t, readSite(t, "fernlab"))
	im.hasNodes("5 nodes, 64 slots, 1 cuda", "cuda")
	im.has(`
		server/name = "fern"
		server/hosts = ["fern"]
		server/defaultQueue = "batch"
		server/nextJobNumber = 20417
		server/keepCompleted = "00:05:00"
		server/allowNodeSubmit = true
		nodes/fern/np = 4
		nodes/spore/gpus = 2
		nodes/frond[1-3]/np = 16
		queues/batch = {"enabled":true,"started":true,"default":{"nodes":"1","nodect":1,"walltime":"01:00:00"},"max":{"walltime":"336:00:00"},"maxUserRun":12}
		queues/gpu = {"enabled":true,"started":true,"neednodes":["cuda"],"default":{"nodes":"1","walltime":"04:00:00"},"max":{"walltime":"48:00:00"},"maxRunning":4}
		usecp = [{"host":"*","from":"/home","to":"/home"},{"host":"fern","from":"/data","to":"/mnt/fern/data"}]
		scheduler/weights/queueTime = 1
		scheduler/weights/job = 0
		scheduler/policy = "easy"
		scheduler/backfill = "firstFit"
		scheduler/nodeAllocation = "smallest"
		scheduler/packNodes = true
		users = {"*":{"limits":{"jobs":20,"procs":32}},"pipeline":{"limits":{"jobs":40,"procs":48}}}`)
	im.reports(`mom_config:5: had no effect: \$pbs_server`, `qmgr.txt:11: had no effect: .*neednodes = 1`,
		`obsolete: SERVERPORT`, `obsolete: \$logevent`, `obsolete: RMPOLLINTERVAL`)
}

func TestDepartment(t *testing.T) {
	im := mustImport(t, readSite(t, "marlow-chem"))
	im.hasNodes("22 nodes, 488 slots, 16 general, 4 catalysis, 1 fat, 1 gpu", "general", "catalysis", "fat", "gpu")
	im.has(`
		nodes/viz1/gpus = 2
		server/defaultQueue = "submit"
		queues/submit/route = ["short","medium","long"]
		queues/short/fromRouteOnly = true
		queues/short/neednodes = ["general"]
		queues/short/priority = 50
		queues/short/qos = "normal"
		queues/short/allowQOS = ["normal","rush"]
		queues/medium/allowQOS = null
		queues/bigmem/neednodes = ["fat"]
		queues/bigmem/acl = {"users":["quantum1","quantum2"]}
		queues/bigmem/min/mem = "64gb"
		queues/bigmem/max/mem = "1000gb"
		queues/bigmem/default/mem = "128gb"
		queues/bigmem/userLimits = {"jobs":2}
		queues/owners/neednodes = ["catalysis"]
		queues/owners/acl = {"groups":["catalysis","chemadm"]}
		queues/standby/neednodes = null
		queues/standby/acl/ignoreUsers = true
		queues/class-2019/enabled = false
		queues/class-2019/started = true
		server/nextJobNumber = 1482006
		server/maxArraySize = 2000
		server/maxSlotLimit = 200
		server/default = {"pmem":"2gb"}
		server/submitHosts = ["login1.cluster.chem.example","login2.cluster.chem.example"]
		server/managers = ["maui@marlow.chem.example","root@marlow.chem.example"]
		server/operators = ["helpdesk@*.chem.example","root@*"]
		qos/owner = {"priority":100000,"preemptor":true}
		qos/scavenge = {"priority":-1000,"preemptee":true}
		qos/normal = {"priority":1000}
		qos/rush = {"priority":50000,"limits":{"jobs":2}}
		scheduler/preemption = "requeue"
		users/* = {"limits":{"procs":192},"softLimits":{"procs":128},"eligible":{"jobs":20}}
		groups/visitors = {"limits":{"jobs":4}}
		scheduler/weights/queueTime = 1
		scheduler/weights/xfactor = 100
		scheduler/weights/qos = 3
		scheduler/weights/queue = 10
		usecp = [{"host":"*.chem.example","from":"/home","to":"/home"},{"host":"*","from":"/export/projects","to":"/projects"}]
		mom/healthChecks/site/path = "/usr/local/sbin/nodehealth"
		mom/healthChecks/site/atJobStart = true
		mom/healthChecks/site/atJobEnd = true
		mom/writeInPlace = true
		mom/healthChecks/site/interval = "00:03:00"`)
	im.reports(`maui.cfg:39: had no effect: QOSCFG\[rush\] FLAGS=PREEMPTOR`, `maui.cfg:50: had no effect: .*MAXNODES=2`, `had no effect: LOGFILEROLEDEPTH`)
	if len(im.spec.Queues) != 8 || !strings.Contains(string(im.CUE), "\n// qos: rush: preemptor: true\n") {
		t.Errorf("%s", im.CUE)
	}
}

func TestGridSite(t *testing.T) {
	im := mustImport(t, readSite(t, "northgrid-t2"))
	im.hasNodes("40 nodes, 704 slots, 40 gridwn, 16 mc8", "gridwn", "mc8")
	for name, groups := range map[string]int{"aurora": 3, "borealis": 2, "seismo": 1, "ops": 2, "mcore": 2, "local": 1} {
		if acl := im.spec.Queues[name].ACL; len(acl.Groups) != groups || acl.AdmitsGroup("other") {
			t.Errorf("%s has %+v", name, acl)
		}
	}
	im.has(`
		server/defaultQueue = null
		queues/aurora/max = {"cput":"48:00:00","walltime":"72:00:00"}
		queues/mcore/default/nodes = "1:ppn=8"
		queues/mcore/neednodes = ["mc8"]
		queues/ops/priority = null
		server/nextJobNumber = 31877452
		server/submitHosts = ["ce1.grid.example","ce2.grid.example"]
		mail/enabled = false
		scheduler/fairshare/charge = "procs"
		scheduler/fairshare/depth = 14
		scheduler/fairshare/window = "24:00:00"
		scheduler/fairshare/decay = 0.85
		scheduler/weights/fairshare = 100
		scheduler/weights/fairshareUser = 2
		scheduler/weights/fairshareGroup = 20
		scheduler/weights/queueTime = 0
		groups/auroraprd/fairshare = {"floor":40}
		groups/seismo/fairshare = {"ceiling":5}
		users/*/fairshare = {"ceiling":10}
		groups/borealisprd/fairshare = {"target":25}
		groups/borealis/fairshare = {"target":10}
		groups/physics/fairshare = {"target":5}
		groups/*/fairshare = {"target":1}
		groups/aurora = {"fairshare":{"target":15},"limits":{"procs":400},"softLimits":{"procs":200}}
		groups/ops = {"priority":100000,"limits":{"jobs":4}}
		reservations/probe = {"hosts":["wn001.grid.example"],"procs":2,"queues":["ops"]}
		reservations/office = {"days":["mon","tue","wed","thu","fri"],"start":"08:00","end":"18:00","hosts":["wn[021-024].grid.example"],"groups":["physics"]}
		scheduler/nodeAllocation = "spread"
		scheduler/backfill = "firstFit"
		mom/tmpDir = "/var/jobs"`)
	im.reports(`had no effect: BACKFILLPOLICY ON`, `had no effect: ADMINHOST`, `had no effect: ENFORCERESOURCELIMITS`,
		`had no effect: set server default_queue = undefined`, `unsupported: \$cputmult`, `unsupported: \$wallmult`,
		`unsupported: \$max_load`, `unsupported: size\[fs=`)
	if len(im.spec.Usecp) != 3 {
		t.Errorf("usecp is %v", im.spec.Usecp)
	}
}

func TestSitesLintCleanAndEveryLineIsAccountedFor(t *testing.T) {
	for _, name := range []string{"fernlab", "marlow-chem", "northgrid-t2"} {
		site := readSite(t, name)
		im := mustImport(t, site)
		if len(im.findings) > 0 {
			t.Errorf("%s: %v", name, im.findings)
		}
		listed := map[string]bool{}
		for _, e := range im.Entries {
			listed[fmt.Sprint(e.File, e.Line)] = true
		}
		for _, f := range []File{site.Qmgr, site.Nodes, site.MomConfig, site.Maui} {
			for i, line := range strings.Split(string(f.Data), "\n") {
				if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !listed[fmt.Sprint(f.Name, i+1)] {
					t.Errorf("%s: %s:%d is not in the report", name, f.Name, i+1)
				}
			}
		}
	}
}

func TestSpellingMakesNoDifference(t *testing.T) {
	site := readSite(t, "marlow-chem")
	want := mustImport(t, site).spec
	for name, respell := range map[string]func(string) string{
		"Windows":      func(s string) string { return "\ufeff" + strings.TrimSpace(strings.ReplaceAll(s, "\n", "\r\n")) },
		"tabs":         strings.NewReplacer(" = ", "=", " ", "\t").Replace,
		"continuation": strings.NewReplacer(" = ", " = \\\n  ", " QFLAGS", " \\\n QFLAGS", " ib", " \\\n ib", "usecp ", "usecp \\\n").Replace,
		"short words":  strings.NewReplacer("set queue", "s q", "set server", "S S", "create queue", "c q", "True", "t", "Execution", "exec").Replace,
		"lower case":   strings.ToLower,
		"upper case":   strings.NewReplacer("np=", "NP=", "$usecp", "$USECP", "resources_max.walltime", "RESOURCES_MAX.WALLTIME", "acl_", "ACL_").Replace,
	} {
		changed := site
		for _, f := range []*File{&changed.Qmgr, &changed.Nodes, &changed.MomConfig, &changed.Maui} {
			f.Data = []byte(respell(string(f.Data)))
		}
		if changes := spec.Diff(want, mustImport(t, changed).spec); changes != nil {
			t.Errorf("%s: %v", name, changes)
		}
	}
}
