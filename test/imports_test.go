package test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/torsion-hpc/torsion/"

// importsOf lists, by package, what a field of go list names. The project's own paths begin with "/".
func importsOf(t *testing.T, field string) map[string][]string {
	t.Helper()
	out, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .`+field+` " "}}`, "../...").Output()
	if err != nil {
		t.Fatal(err)
	}
	imports := map[string][]string{}
	for line := range strings.Lines(strings.ReplaceAll(string(out), module, "/")) {
		paths := strings.Fields(line)
		imports[paths[0]] = paths[1:]
	}
	return imports
}

func TestEachPackageImportsWhatIsListed(t *testing.T) {
	text, err := os.ReadFile("imports.txt")
	if err != nil {
		t.Fatal(err)
	}
	allowed := map[string][]string{}
	for line := range strings.Lines(string(text)) {
		name, list, isEntry := strings.Cut(line, ":")
		if isEntry && !strings.HasPrefix(line, "#") {
			allowed["/"+name] = strings.Fields(list)
		}
	}
	for name, imports := range importsOf(t, "Imports") {
		unused, listed := allowed[name]
		if !listed {
			t.Errorf("imports.txt does not have %s", name)
		}
		delete(allowed, name)
		for _, path := range imports {
			i := slices.IndexFunc(unused, func(short string) bool { return strings.HasSuffix(path, "/"+short) })
			switch {
			case path[0] != '/':
			case i < 0:
				t.Errorf("%s imports %s, which imports.txt does not allow", name, path)
			default:
				unused = slices.Delete(unused, i, i+1)
			}
		}
		if len(unused) > 0 {
			t.Errorf("imports.txt allows %s to import %v, which it does not", name, unused)
		}
	}
	for name := range allowed {
		t.Errorf("imports.txt has %s, which is no package", name)
	}
}

// A ban holds for the named packages and those below them, whatever imports.txt says.
type ban struct {
	from, to string
	except   string // packages below from
	indirect bool   // also through other packages
	reason   string
}

const (
	head = "/runtime/head/internal/"
	node = "/runtime/node/internal/"
	core = head + "state " + head + "admit " + head + "rules " + head + "sched " + head + "depend"
	// faults is a simulation around the core, which also reads it as the commands do.
	faults = head + "state/faults"
)

var bans = []ban{
	{from: "/runtime", to: "/cmd /reconcile /provision /cue /test", reason: "the daemons get a compiled configuration, and install nothing"},
	{from: "/cue /provision", to: "/cmd /reconcile", reason: "imports run from cmd to reconcile to cue and provision"},
	{from: "/runtime/head", to: "/runtime/node", indirect: true, reason: "head and node meet only through link"},
	{from: "/runtime/node", to: "/runtime/head", indirect: true, reason: "head and node meet only through link"},
	{from: "/runtime/internal /runtime/dialect", to: "/runtime/head /runtime/node", reason: "both sides use them"},
	{from: "/runtime/api", to: "/runtime/internal /runtime/dialect", indirect: true, reason: "the Go client names only plain values"},
	{from: core, to: "/runtime/dialect/pbs /runtime/dialect/maui /runtime/internal/wording", except: faults, reason: "the core decides by values, and the edge words them"},
	{from: core, to: "os net syscall", except: faults, reason: "decisions do no I/O, so that a seed can replay them"},
	{from: core, to: head + "query " + head + "loop", except: faults, reason: "what changes state does not depend on who reads or drives it"},
	{from: head + "sched", to: head + "state " + head + "store", indirect: true, reason: "the simulator runs the scheduler without a server"},
	{from: head + "query " + head + "web", to: head + "loop", indirect: true, reason: "a reader has a view, and cannot hold up the writer"},
	{from: "/runtime/node", to: "/runtime/dialect", except: node + "jobenv", reason: "a new dialect changes one package of the node"},
	{from: "/cmd/torsion", to: "go.etcd.io/etcd/server", indirect: true, reason: "only torsion-store pays for the start-up of etcd's server"},
	{
		from: "/cmd/torsion-node", to: "cuelang.org go.etcd.io github.com/spf13/cobra net/http /runtime/head", indirect: true,
		reason: "it starts for each job and each qsub, and pays for every package's initialiser",
	},
}

func isBelow(path, folders string) bool {
	return slices.ContainsFunc(strings.Fields(folders), func(folder string) bool { return strings.HasPrefix(path+"/", folder+"/") })
}

func TestBannedImports(t *testing.T) {
	direct := importsOf(t, "Imports")
	all := importsOf(t, "Deps")
	for _, b := range bans {
		imports := direct
		if b.indirect {
			imports = all
		}
		covered := 0
		for name, paths := range imports {
			if !isBelow(name, b.from) || isBelow(name, b.except) {
				continue
			}
			covered++
			for _, path := range paths {
				if isBelow(path, b.to) {
					t.Errorf("%s may not import %s: %s", name, path, b.reason)
				}
			}
		}
		if covered == 0 {
			t.Errorf("there is no package %s", b.from)
		}
	}
}
