// A job in batchhigh sends jobs in batchlow back to their queue when it needs their processors.
package cluster

server: {
	name:         "lab"
	defaultQueue: "batchlow"
}

nodes: "n[1-2]": np: 4

queues: {
	batchhigh: qos: "hi"
	batchlow: qos:  "low"
}

// The two flags decide, so the priorities may be equal.
qos: {
	hi: {priority: 100000, preemptor: true}
	low: {priority: 100000, preemptee: true}
}

scheduler: weights: qos: 3
