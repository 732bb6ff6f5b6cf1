// Mixed hardware, chosen by property as in qsub -l nodes=2:x86:myrinet.
// Ten of a user's waiting jobs compete for it; showq lists the rest as blocked.
package cluster

server: {
	name:         "campus"
	defaultQueue: "all"
}

nodes: {
	"ppc[1-2]": {np: 2, mem: "2gb", properties: ["ppc64", "myrinet"]}
	"p4-[1-2]": {np: 2, mem: "1gb", properties: ["x86", "p4", "nomyrinet"]}
	"opt[1-4]": {np: 2, mem: "2gb", properties: ["x86", "opteron", "myrinet", "twogig"]}
	big1: {np: 4, mem: "16gb", properties: ["x86", "opteron", "nomyrinet", "bigmem"]}
}

queues: all: default: walltime: "15:00"

users: "*": {
	eligible: jobs:    10
	fairshare: target: 10
}

scheduler: nodeAllocation: "smallest"
