//go:build hosts

package hosts

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

const recipesPage = "../../docs/apptainer-jupyter.md"

// recipes is the shell blocks of recipesPage.
type recipes struct {
	container, startJupyter, tunnel, stopJupyter string
}

func readRecipes(t *testing.T) recipes {
	t.Helper()
	page, err := os.ReadFile(recipesPage)
	if err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	if len(blocks) != 4 {
		t.Fatalf("%s has %d shell blocks, and this test runs 4", recipesPage, len(blocks))
	}
	return recipes{blocks[0][1], blocks[1][1], blocks[2][1], blocks[3][1]}
}

func TestApptainerAndJupyterPage(t *testing.T) {
	t.Parallel()
	conda := condaFolder(t)
	page := readRecipes(t)
	b := boot(t, 2, 2)
	b.Apply(lab(`nodes: node2: {np: 2, mem: "8gb"}`))
	b.Root("node2", "echo 'PATH=$PATH:"+conda+"/bin' >/etc/profile.d/conda.sh").Exits(0)
	// Apptainer needs these files, which a real host has and the testbed's lack.
	b.Root("node2", "rm -f /etc/localtime; touch /etc/{resolv.conf,localtime}; test -e /dev/fuse || mknod -m 666 /dev/fuse c 10 229").Exits(0)
	checkContainerJob(b, page)
	checkJupyterJob(b, page, conda)
}

// buildImage makes an image of the node's own shell, so that no registry is needed.
const buildImage = `set -e
	. /etc/profile
	mkdir -p image/etc
	cp /etc/passwd /etc/group image/etc
	echo 'in the image' >image/etc/marker
	programs='/bin/sh /bin/cat /bin/id /bin/sleep'
	cp --parents -L $programs $(ldd $programs | grep -o '/lib[^ ]*' | sort -u) image
	apptainer build tools.sif image`

const analyse = `#!/bin/sh
echo "$(id -un) runs $PBS_JOBID $(cat /etc/marker)"
echo scratch >"$TMPDIR/file" && cat "$TMPDIR/file" >result
[ ! -e linger ] || exec sleep 7010
exit 3
`

func checkContainerJob(b *bed, page recipes) {
	b.As("alice", "node2", buildImage).Exits(0)
	b.Put("alice", "node1", "analyse", analyse)
	id := b.As("alice", "node1", page.container).OK()
	b.As("alice", "node1", "qcat -f "+id).Says("alice runs " + id + " in the image")
	b.Until("node1", "qstat -f "+id+" | grep 'exit_status = 3'")
	b.As("alice", "node1", "cat result && touch linger").Exits(0).Says("scratch")

	id = b.As("alice", "node1", page.container).OK()
	b.Until("node2", "pgrep -fx 'sleep 7010'")
	b.Root("node2", `group=$(sed -n 's/^[0-9]*:memory://p' /proc/$(pgrep -fx 'sleep 7010')/cgroup)
		[ -z "$group" ] || exec cat /sys/fs/cgroup/memory$group/memory.limit_in_bytes
		cat /sys/fs/cgroup$(cut -d: -f3 /proc/$(pgrep -fx 'sleep 7010')/cgroup)/memory.max`).Exits(0).Says("1073741824")
	b.As("alice", "node1", "qdel "+id).Exits(0)
	b.Until("node1", "qstat "+id+" | grep ' C '")
	b.Root("node2", "pgrep -a -u alice 'sleep|starter|squashfuse'").Exits(1)
}

// notebookServer is what a user reads in the output of a Jupyter job.
type notebookServer struct {
	node, port, token string
}

var jupyterOutput = regexp.MustCompile(`(?s)Running on (\S+).*http://127\.0\.0\.1:(\d+)/lab\?token=(\w{32,})\s`)

func startJupyter(b *bed, user string, page recipes) notebookServer {
	b.t.Helper()
	session := b.start("ssh", "-F", b.dir+"/ssh_config", "-tt", user+"@node1", page.startJupyter)
	var found []string
	eventually(b.t, "Jupyter shows its address", func() bool {
		found = jupyterOutput.FindStringSubmatch(session.said())
		return found != nil
	})
	const ctrlC = "\x03"
	if _, err := session.Stdin.Write([]byte(ctrlC)); err != nil {
		b.t.Fatal(err)
	}
	session.wait()
	return notebookServer{node: found[1], port: found[2], token: found[3]}
}

func checkJupyterJob(b *bed, page recipes, conda string) {
	alices := startJupyter(b, "alice", page)
	bobs := startJupyter(b, "bob", page)
	address := "127.0.0.1:" + alices.port

	command := strings.NewReplacer(
		"ssh ", "exec ssh -F "+b.dir+"/ssh_config ", "@head", "@node1", "@n07", "@"+alices.node, "23456", alices.port,
	).Replace(page.tunnel)
	tunnel := b.start("sh", "-c", command)
	get := func(url string) result {
		return capture(b.t, "curl "+url, b.Laptop("curl", "-sS", "--fail", url))
	}
	eventually(b.t, "the tunnel is open", func() bool { return get("http://"+address+"/api").Status == 0 })
	get("http://" + address + "/lab?token=" + alices.token).Exits(0).Says("<title>JupyterLab</title>")

	client, err := filepath.Abs("testdata/jupyter/cell.py")
	if err != nil {
		b.t.Fatal(err)
	}
	const cell = `import getpass, os, socket; print(6 * 7, getpass.getuser(), socket.gethostname(), os.environ["PBS_JOBNAME"])`
	capture(b.t, "a cell", b.Laptop(conda+"/bin/python", client, address, alices.token, cell)).Exits(0).Says("42 alice node2 jupyter")

	// What the page promises on a shared cluster.
	get("http://" + address + "/api/kernels").Says("403")
	get("http://" + address + "/api/kernels?token=" + bobs.token).Says("403")
	b.Root("node2", "ss -Hltn sport = "+alices.port+" | awk '{ print $4 }' | grep -vx "+address).Exits(1)
	b.Root("node2", `cat /tmp/*/kernel-*.json`).Exits(0).Says(`"transport": "ipc"`)
	b.As("bob", "node2", "ps axeww; cat /tmp/*/jpserver-*").Says("jupyter-lab", bobs.token).Omits(alices.token)
	id := b.As("alice", "node1", "qselect -u alice -N jupyter").OK()
	b.As("bob", "node1", fmt.Sprintf("qcat %s; qstat -f %[1]s", id)).Says("Unauthorized").Omits(alices.token)

	tunnel.stop(syscall.SIGTERM)
	for _, user := range []string{"alice", "bob"} {
		b.As(user, "node1", page.stopJupyter).Exits(0)
	}
	b.Until("node1", "test $(qselect -N jupyter -s C | wc -l) = 2")
	b.Root("node2", "pgrep -af 'jupyter-la[b]|ipykerne[l]'").Exits(1)
	b.As("bob", "node1", "cat jupyter.o* /home/alice/jupyter.o*").Says(bobs.token, "Permission denied").Omits(alices.token)
}
