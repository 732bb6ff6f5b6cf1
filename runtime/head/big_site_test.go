package head_test

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/internal/account"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// The site of BenchmarkScale, and the jobs that its users submit.
const (
	siteUsers       = 200
	siteLabs        = 40
	siteDepartments = 5
	queuedPerNode   = 100
	finishedPerNode = 5
)

const siteConfig = `package cluster
server: {name: "big", hosts: ["head"], defaultQueue: "batch", queryOtherJobs: true}
scheduler: policy: %[9]q
nodes: {
	"n[1-%[1]d]": {np: 32, mem: "128gb"}
	"n[%d-%d]": {np: 64, mem: "1024gb", properties: ["bigmem"]}
	"n[%d-%d]": {np: 32, mem: "512gb", gpus: 4, gpuType: "a100"}
	"n[%d-%d]": {np: 16, mem: "128gb", gpus: 2, gpuType: "t4"}
}
queues: {batch: hosts: ["n[1-%[3]d]"], gpu: hosts: ["n[%[4]d-%[7]d]"]}
qos: long: {}
users: "*": {limits: procs: %[8]d, allowQOS: ["long"]}
rules: billing: require: ["account", "walltime"]
rules: "gpus-apart": {queues: ["batch"], forbid: ["gpus"]}
rules: "gpu-share": {queues: ["gpu"], min: gpus: 1, maxPer: gpus: procs: 8}
rules: "long-jobs": {queues: ["batch"], above: walltime: "36:00:00", set: qos: "long"}
`

// siteFile declares the nodes n1, n2 and so on: 70% plain, 15% with much memory, and the rest with two types of GPU.
func siteFile(nodes int) string {
	plain, big, a100 := nodes*70/100, nodes*85/100, nodes*95/100
	var file strings.Builder
	fmt.Fprintf(&file, siteConfig, plain, plain+1, big, big+1, a100, a100+1, nodes, 3*nodes, *scalePolicy)
	if *scalePortal {
		fmt.Fprintln(&file, `web: listen: "127.0.0.1:0"`)
	}
	for d := range siteDepartments {
		fmt.Fprintf(&file, "accounts: dept%d: shares: %d\n", d, 1+d)
	}
	for lab := range siteLabs {
		fmt.Fprintf(&file, "accounts: lab%d: parent: \"dept%d\"\n", lab, lab%siteDepartments)
	}
	return file.String()
}

// workload makes jobs in series, as a user's loop does. The jobs of a series ask for the same,
// and each series has a size, a memory and a walltime of its own.
type workload struct {
	*rand.Rand
	// alike is the mean length of a series.
	alike int

	user    account.User
	pattern api.Submission
	series  int
	left    int
	chained bool
}

func newWorkload(alike int) *workload {
	return &workload{Rand: rand.New(rand.NewPCG(1, 2)), alike: alike}
}

func pick[T any](w *workload, choices ...T) T { return choices[w.IntN(len(choices))] }

// next is a job and its owner. In one series of ten, each job waits for the one before it, whose id is last.
func (w *workload) next(last job.ID) (account.User, *api.Submission) {
	first := w.left == 0
	if first {
		w.beginSeries()
	}
	w.left--
	sub := w.pattern
	sub.Name = fmt.Sprint("sample", w.left)
	if w.chained && !first {
		sub.Depends = []job.Dependency{{Type: job.AfterOK, On: last}}
	}
	return w.user, &sub
}

func (w *workload) beginSeries() {
	w.series++
	w.left = 1 + w.IntN(2*w.alike-1)
	w.chained = w.IntN(10) == 0
	number := w.IntN(siteUsers)
	name := fmt.Sprint("user", number)
	w.user = account.User{Name: name, UID: 1000, Groups: []account.Group{{Name: name}}}
	w.pattern = api.Submission{
		Options: job.Options{Account: fmt.Sprint("lab", number%siteLabs)},
		WorkDir: fmt.Sprintf("/home/%s/run%d", name, w.series),
		Payload: job.Payload{Script: []byte("true"), Variables: [][]byte{[]byte("PBS_O_HOME=/home/" + name)}},
	}
	nodes, procs, extra := 1, pick(w, 1, 1, 2, 4, 4, 8, 16, 32), ""
	megabytesEach := 256 * (1 + w.IntN(15))
	switch kind := w.IntN(100); {
	case kind < 12:
		gpus := pick(w, 1, 1, 2)
		procs, extra = gpus*pick(w, 2, 4, 8), fmt.Sprint(":gpus=", pick(w, "", "a100:", "t4:"), gpus)
		w.pattern.Queue = "gpu"
	case kind < 20:
		megabytesEach, extra = 4*megabytesEach, ":bigmem"
	case kind < 22:
		nodes, procs = pick(w, 2, 2, 4, 8, 16), 32
	}
	w.pattern.Resources = resource.List{
		Nodes:    resource.NodeSpec(fmt.Sprintf("%d:ppn=%d%s", nodes, procs, extra)),
		Mem:      resource.Bytes(int64(nodes*procs*megabytesEach) << 20),
		Walltime: resource.Duration(60 * (10 + w.IntN(pick(w, 120, 720, 2870)))),
	}
}
