package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/torsion-hpc/torsion/"

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	out, err := exec.Command("go", append([]string{"list"}, args...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Split(strings.TrimSpace(strings.ReplaceAll(string(out), module, "/")), "\n")
}

func TestImportsRunOneWay(t *testing.T) {
	mayImport := map[string][]string{
		"cmd":       {"cmd", "reconcile", "cue", "provision", "runtime"},
		"reconcile": {"reconcile", "cue", "provision", "runtime"},
		"cue":       {"cue", "runtime"},
		"provision": {"provision", "runtime"},
		"runtime":   {"runtime"},
	}
	top := func(path string) string { return strings.Split(path, "/")[1] }
	for _, line := range goList(t, "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../...") {
		paths := strings.Fields(line)
		if paths[0] == "/runtime" || paths[0] == "/cue" {
			t.Errorf("package %s would collide with another of that name", paths[0])
		}
		for _, imported := range paths[1:] {
			if from := top(paths[0]); from != "test" && imported[0] == '/' && !slices.Contains(mayImport[from], top(imported)) {
				t.Errorf("%s imports %s", paths[0], imported)
			}
		}
	}
}

// torsion-node starts once for each job and each qsub, and pays for every package's initialiser.
func TestNodeProgramStaysLight(t *testing.T) {
	for _, dependency := range goList(t, "-deps", "../cmd/torsion-node") {
		for _, heavy := range []string{"cuelang.org/", "go.etcd.io/", "github.com/spf13/cobra", "net/http", "/runtime/head"} {
			if strings.HasPrefix(dependency, heavy) {
				t.Errorf("torsion-node links %s", dependency)
			}
		}
	}
}
