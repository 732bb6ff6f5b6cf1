// What a university asks of its jobs. The rules, and the jobs that test them, are in rules.cue.
//
//	torsion lint -c examples/rules
//	torsion local -c examples/rules
package cluster

server: {name: "campus", defaultQueue: "any"}

nodes: {
	"n[1-2]": {np: 16, mem: "64gb"}
	big1: {np: 32, mem: "512gb", properties: ["bigmem"]}
	g1: {np: 32, mem: "256gb", gpus: 4, properties: ["gpunode"]}
}

queues: {
	// A job goes to the first queue whose rules take it.
	any: route: ["batch", "gpu"]
	batch: {
		hosts: ["n[1-2]", "big1"]
		default: {walltime: "1:00:00", pmem: "2gb"}
		allowQOS: ["long"]
	}
	gpu: {
		neednodes: ["gpunode"]
		default: {walltime: "1:00:00", pmem: "2gb"}
	}
}

qos: long: userLimits: jobs: 2
accounts: {
	science: {}
	chem: parent: "science"
	teaching: {}
}
