//go:build hosts

package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

const (
	plainC     = "-O2 -Werror"
	sanitizedC = "-O1 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"
)

// withLibraries is a folder of the programs and the libraries, laid out as by make dist.
func withLibraries(t *testing.T, cflags string) string {
	t.Helper()
	dir := t.TempDir()
	for _, program := range []string{"torsion", "torsion-node", "torsion-store"} {
		if err := os.Symlink(filepath.Join(binDir, program), filepath.Join(dir, program)); err != nil {
			t.Fatal(err)
		}
	}
	capture(t, "make libs", exec.Command("make", "-C", "../../cmd/libs", "OUT="+dir, "CFLAGS="+cflags)).Exits(0)
	return dir
}

func TestLibraryClients(t *testing.T) {
	t.Parallel()
	drmaa := "DRMAA_LIBRARY_PATH=" + withLibraries(t, plainC) + "/lib/libdrmaa.so"
	for _, client := range []struct {
		folder, script, env string
		want                []string
	}{
		{"libraries", "run.sh", "LIBRARIES=" + withLibraries(t, sanitizedC), []string{"libtorque passed", "libdrmaa passed"}},
		{"drmaa", "run.sh", drmaa, []string{"drmaa passed"}},
		{"snakemake", "drmaa.sh", drmaa, []string{"total: 3", "logs: 3", "the failing rule failed"}},
	} {
		t.Run(client.folder, func(t *testing.T) {
			t.Parallel()
			out := runClient(t, client.folder, client.script, client.env)
			for _, text := range client.want {
				if !strings.Contains(out, text) {
					t.Errorf("no %q in:\n%s", text, out)
				}
			}
		})
	}
}

const libraryClient = `#include <drmaa.h>
#include <pbs_ifl.h>
#include <stdio.h>
int main(void) { return pbs_connect(NULL) < 0 || drmaa_init(NULL, NULL, 0) || printf("both reach %s\n", pbs_server) < 0; }
`

// TestApplyInstallsTheLibraries follows them from a cluster that has none to destroy.
func TestApplyInstallsTheLibraries(t *testing.T) {
	t.Parallel()
	const step = "install libtorque.so and libdrmaa.so"
	programs := withLibraries(t, plainC)
	b := boot(t, 3, 3)
	b.Root("node2", `cd /usr/local/lib && cc -shared -xc /dev/null -Wl,-soname,libtorque.so.2 -o libtorque.so.2.0.0 && ldconfig &&
		echo the old header >../include/pbs_ifl.h`).Exits(0)
	b.Apply(lab(`
		server: submitHosts: ["node2"]
		nodes: node3: np: 1`))
	b.Torsion("plan", "--programs", programs).Exits(2).Says(step).Omits("restart", "node3")
	b.Torsion("apply", "--yes", "--programs", programs).Exits(0)
	b.Torsion("plan", "--programs", programs).Exits(0)
	b.Put("alice", "node2", "client.c", libraryClient)
	b.As("alice", "node2", "cc client.c -ltorque -ldrmaa && env -i ./a.out").Exits(0).Says("both reach lab")

	// Programs that come without libraries leave them be.
	b.Torsion("plan").Exits(0)
	b.Root("node2", "rm /usr/local/lib/libdrmaa.so").Exits(0)
	b.Torsion("apply", "--yes", "--programs", programs).Exits(0).Says(step)
	b.Root("node2", "test -e /usr/local/lib/libdrmaa.so").Exits(0)

	b.Torsion("destroy", "--yes").Exits(0)
	b.Root("node2", "cd /usr/local; ls -A lib include libexec /etc/ld.so.conf.d; cat include/pbs_ifl.h; readlink lib/libtorque.so.2").
		Exits(0).Says("the old header\nlibtorque.so.2.0.0").Omits("torsion", "drmaa")
}
