// Jobs in batchhigh go before those in batchlow, and batch keeps to the general nodes.
package cluster

server: {
	name:         "lab"
	defaultQueue: "batch"
}

nodes: {
	"n[1-2]": {np: 4, properties: ["general"]}
	n3: np: 4
}

queues: {
	batch: neednodes: ["general"]
	batchhigh: qos: "hi"
	batchlow: qos:  "low"
}

qos: {
	hi: priority:  100000
	low: priority: 1
}

scheduler: {
	weights: qos: 3
	// By ageing alone, a low job would need 208 days to draw level with a high one.
	maxWait: "48:00:00"
}
