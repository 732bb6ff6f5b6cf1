package cluster

server: {name: "lab", defaultQueue: "batch"}
nodes: {
	"n[1-3]": {np: 8, mem: "32gb", properties: ["x86", "myrinet"]}
	n4: {np: 8, mem: "32gb", gpus: 2, properties: ["x86", "myrinet", "bigmem"]}
}
queues: {batch: {}, long: {}}
