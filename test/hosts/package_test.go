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

func TestPackages(t *testing.T) {
	t.Parallel()
	dist := t.TempDir()
	if err := os.Symlink(withLibraries(t, plainC), filepath.Join(dist, "linux-"+runtime.GOARCH)); err != nil {
		t.Fatal(err)
	}
	pack := exec.Command("../../provision/packaging/package", dist)
	pack.Env = append(os.Environ(), "VERSION=1.2.3")
	// Not capture, whose patience a first build of nfpm may outlast.
	if out, err := pack.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	t.Run("deb and archive on a clean host", func(t *testing.T) { checkDebAndArchive(t, dist+"/packages") })
	t.Run("rpm in an empty root", func(t *testing.T) { checkRPM(t, dist+"/packages") })
}

func checkDebAndArchive(t *testing.T, packages string) {
	b := boot(t, 1, 0)
	files, _ := filepath.Glob(packages + "/*")
	for _, file := range files {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		b.Put("root", "node1", "/srv/"+filepath.Base(file), string(content))
	}
	b.Root("node1", "cd /srv && sha256sum -c SHA256SUMS").Exits(0).Says(".deb: OK", ".rpm: OK", ".tar.gz: OK")
	b.As("bob", "node1", `tar xf /srv/*.tar.gz && PATH=$(echo $PWD/torsion-1.2.3-*/bin):$PATH && `+localJob).Exits(0).Says("hello from 0.")

	b.Root("node1", "! command -v qsub && dpkg --path-include='/*' -i /srv/torsion_1.2.3_*.deb").Exits(0)
	b.As("alice", "node1", localJob).Exits(0).Says("hello from 0.")
	b.Put("alice", "node1", "client.c", libraryClient)
	b.As("alice", "node1", `cc client.c -I/usr/include/torsion -L/usr/lib/torsion -ltorque -ldrmaa && LD_LIBRARY_PATH=/usr/lib/torsion torsion local -- ./a.out`).
		Exits(0).Says("both reach")
	b.As("alice", "node1", `. /usr/share/bash-completion/completions/qsub && _torsion_qsub qsub --res && echo "${COMPREPLY[@]}"`).Says("--resources")
	for page, want := range map[string]string{"qsub": "-l, --resources LIST", "torsion-usage": "--from day", "torsion": "torsion-apply(1)"} {
		man := exec.Command("man", "--warnings", "-l", "-")
		man.Stdin = strings.NewReader(b.As("alice", "node1", "zcat /usr/share/man/man1/"+page+".1.gz").OK())
		capture(t, "man "+page, man).Exits(0).Says(want).Omits("warning")
	}
	b.Root("node1", "dpkg --purge torsion && ! ls /usr/bin/qsub /usr/bin/torsion* /usr/share/doc/torsion /usr/lib/torsion").Exits(0).Omits("warning")
}

func checkRPM(t *testing.T, packages string) {
	root := t.TempDir()
	shell := func(script string) result {
		cmd := exec.Command("bash", "-ec", script)
		cmd.Dir = t.TempDir()
		cmd.Env = append(os.Environ(), "root="+root, "packages="+packages, "TORSION_JOB_HOME="+t.TempDir())
		return capture(t, script, cmd)
	}
	const rpm = `rpm --root "$root" --dbpath /var/lib/rpm `
	shell(rpm + `--install "$packages"/torsion-1.2.3-1.*.rpm`).Exits(0)
	shell(rpm + `--verify torsion`).Exits(0)

	// On RHEL these belong to the package filesystem, and rpm refuses a second owner that gives them another mode.
	shell(rpm+`--query --list torsion`).Exits(0).Says("/usr/bin/qsub\n", "/usr/share/man/man1/qsub.1.gz\n", "/usr/lib/torsion/libdrmaa.so\n").
		Omits("/usr\n", "/usr/bin\n", "/usr/lib\n", "/usr/include\n", "/usr/share\n", "/usr/share/doc\n", "/usr/share/man\n", "/usr/share/man/man1\n")

	// The root has no C library, so these show that the package needs none.
	shell(`chroot "$root" /usr/bin/qsub --help`).Exits(0).Says("--resources")
	shell(`mkdir "$root/proc"; unshare --root="$root" --mount-proc /usr/bin/torsion lint -c /usr/share/doc/torsion/examples/demo`).Exits(0)
	// A job needs a shell, and takes this machine's.
	shell(`PATH=$root/usr/bin:$PATH; ` + localJob).Exits(0).Says("hello from 0.")

	left := shell(rpm + `--erase torsion; find "$root/usr" ! -type d -o -name '*torsion*'`).OK()
	if left != "" {
		t.Fatalf("left after the package was erased:\n%s", left)
	}
}
