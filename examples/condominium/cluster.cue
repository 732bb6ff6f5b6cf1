// Two labs own two nodes each. Anybody may scavenge them, and gives way when their owners need them.
package cluster

server: {
	name:         "condo"
	defaultQueue: "scavenge"
}

nodes: {
	"chem[1-2]": {np: 4, properties: ["switch1"]}
	"phys[1-2]": {np: 4, properties: ["switch2"]}
}

// onlyQOS keeps a job from bringing another QOS, such as its user's, onto the owners' nodes.
queues: {
	// On a real cluster, close each owner's queue to others: acl: groups: ["chem"].
	chem: {hosts: ["chem[1-2]"], qos: "owner", onlyQOS: ["owner"]}
	phys: {hosts: ["phys[1-2]"], qos: "owner", onlyQOS: ["owner"]}

	scavenge: {qos: "scavenger", onlyQOS: ["scavenger"]}
}

qos: {
	owner: {priority: 10000, preemptor: true}

	// A scavenger has a minute to save its work, and then goes back to its queue. With -r n it is cancelled.
	scavenger: {preemptee: true, preemption: "requeue", signal: "USR1", grace: "00:01:00"}
}

// A job on several nodes starts up to ten minutes later if it can then stay within one switch.
nodeSets: switch: {properties: ["switch1", "switch2"], wait: "00:10:00"}
