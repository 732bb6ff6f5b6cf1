package cluster

server: {
	name:         "demo"
	defaultQueue: "batch"
}

nodes: {
	"n[1-2]": {np: 2, mem: "8gb", properties: ["general"]}
	gpu1: {np: 2, mem: "32gb", gpus: 2, properties: ["gpu"]}
}

queues: {
	batch: {neednodes: ["general"], default: walltime: "1:00:00"}
	urgent: {neednodes: ["general"], qos: "hi", max: walltime: "10:00"}
	gpu: {neednodes: ["gpu"], default: {gpus: 1, walltime: "1:00:00"}}
}

qos: hi: priority: 100000
