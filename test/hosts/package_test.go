//go:build hosts

package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
)

const localJob = `echo 'echo hello from $PBS_JOBID' | torsion local -- qsub -W block=true -o out && cat out`

func TestPackageOnACleanHost(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	if err := os.Symlink(binDir, filepath.Join(dist, "linux-"+runtime.GOARCH)); err != nil {
		t.Fatal(err)
	}
	pack := exec.Command("../../provision/packaging/package", dist, "deb", "tar.gz")
	pack.Env = append(os.Environ(), "VERSION=1.2.3")
	// Not capture, whose patience a first build of nfpm may outlast.
	if out, err := pack.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	b := boot(t, 1, 0)
	files, _ := filepath.Glob(dist + "/packages/*")
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		b.Put("root", "node1", "/srv/"+filepath.Base(file), string(content))
	}
	b.Root("node1", "cd /srv && sha256sum -c SHA256SUMS").Exits(0).Says(".deb: OK", ".tar.gz: OK")
	b.As("bob", "node1", `tar xf /srv/*.tar.gz && PATH=$(echo $PWD/torsion-1.2.3-*/bin):$PATH && `+localJob).Exits(0).Says("hello from 0.")

	b.Root("node1", "! command -v qsub && dpkg --path-include='/*' -i /srv/torsion_1.2.3_*.deb").Exits(0)
	b.As("alice", "node1", localJob).Exits(0).Says("hello from 0.")
	b.As("alice", "node1", `. /usr/share/bash-completion/completions/qsub && _torsion_qsub qsub --res && echo "${COMPREPLY[@]}"`).Says("--resources")
	for page, want := range map[string]string{"qsub": "-l, --resources LIST", "torsion-usage": "--from day", "torsion": "torsion-apply(1)"} {
		man := exec.Command("man", "--warnings", "-l", "-")
		man.Stdin = strings.NewReader(b.As("alice", "node1", "zcat /usr/share/man/man1/"+page+".1.gz").OK())
		capture(t, "man "+page, man).Exits(0).Says(want).Omits("warning")
	}
	b.Root("node1", "dpkg --purge torsion && ! ls /usr/bin/qsub /usr/bin/torsion* /usr/share/doc/torsion").Exits(0).Omits("warning")
}
