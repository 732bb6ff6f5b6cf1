//go:build hosts

package hosts

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// withArm64 is a command in namespaces of its own, where the kernel hands arm64 programs to qemu-user.
// The machine's binfmt_misc stays as it is: since Linux 6.7 a user namespace has its own, and before that the mount fails.
func withArm64(qemu string, args ...string) *exec.Cmd {
	const register = `set -e
		mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
		# An ELF file whose machine field, at offset 18, is EM_AARCH64. P keeps argv[0].
		printf %s ":arm64:M:18:\xb7\x00::$0:P" >/proc/sys/fs/binfmt_misc/register
		exec "$@"`
	sameIDs := []syscall.SysProcIDMap{{ContainerID: 0, HostID: 0, Size: 65536}}
	cmd := exec.Command("unshare", append([]string{"--mount", "bash", "-c", register, qemu}, args...)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER,
		UidMappings: sameIDs, GidMappings: sameIDs, GidMappingsEnableSetgroups: true,
	}
	return cmd
}

const arm64Jobs = `set -e
	pbsnodes n1
	array=$(echo 'echo element $PBS_ARRAYID' | qsub -t 1-2 -N array)
	echo 'pbsdsh -u printenv PBS_NODENUM | sort | xargs echo ranks; exit 3' |
		qsub -l nodes=2,pcput=600 -W depend=afterok:$array -W block=true -j oe -o out || echo "status $?"
	cat array.o* out
	id=$(echo 'echo started; sleep 600' | qsub)
	until qcat $id | grep -q started; do sleep 0.2; done
	qdel $id
	until qstat -f $id | grep exit_status; do sleep 0.2; done`

func TestArm64UnderQemu(t *testing.T) {
	t.Parallel()
	bin := filepath.Join(scratch, "arm64")
	build := exec.Command("go", "build", "-trimpath", "-ldflags=-s -w", "-o", bin+"/", "../../cmd/torsion", "../../cmd/torsion-node")
	build.Env = append(os.Environ(), "CGO_ENABLED=0", "GOARCH=arm64")
	// Not capture, whose patience a first build may outlast.
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	capture(t, "torsion", exec.Command("qemu-aarch64", bin+"/torsion", "--help")).Exits(0).Says("apply")
	capture(t, "qsub", exec.Command("qemu-aarch64", bin+"/torsion-node", "qsub", "--help")).Exits(0).Says("--resources")

	// Debian 12's qemu 7.2 refuses PR_SET_CHILD_SUBREAPER, which a supervisor needs.
	qemu := condaFolder(t) + "/bin/qemu-execve-aarch64"
	if out, err := withArm64(qemu, "true").CombinedOutput(); err != nil {
		t.Skipf("the programs start, but jobs need binfmt_misc in a user namespace (Linux 6.7): %v\n%s", err, out)
	}
	local := withArm64(qemu, bin+"/torsion", "local", "--", "timeout", "200", "bash", "-c", arm64Jobs)
	local.Dir = t.TempDir()
	writeFile(t, local.Dir+"/cluster.cue", "package cluster\n"+lab(`nodes: "n[1-2]": np: 2`))
	local.Env = append(os.Environ(), "TORSION_JOB_HOME="+t.TempDir())
	capture(t, "torsion local", local).Exits(0).
		Says("aarch64", "element 1", "element 2", "ranks 0 1", "status 3", "exit_status = 271")
}
