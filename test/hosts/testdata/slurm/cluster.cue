// The twin of the cluster that with-slurm starts.
package cluster

server: {name: "lab", defaultQueue: "batch", nextJobNumber: 1}
nodes: {
	"n[1-2]": {np: 4, mem: "8gb"}
	n3: {np: 4, mem: "8gb", properties: ["bigmem"]}
}
queues: {
	batch: {}
	debug: max: walltime: "00:30:00"
}
