package cluster

rules: billing: {
	queues: ["gpu"]
	require: ["account", "walltime"]
	message: "GPU time is billed: see https://hpc.example.org/gpus"
	examples: [
		{qsub: "-q gpu -A chem -l gpus=1,walltime=2:00:00", expect: "accepted"},
		{qsub: "-q gpu -l gpus=1,walltime=2:00:00", expect: "refused"},
		// The queue's default is not the owner's estimate.
		{qsub: "-q gpu -A chem -l gpus=1", expect: "refused"},
	]
}

rules: "gpus-apart": {
	queues: ["batch"]
	forbid: ["gpus"]
	examples: [
		{qsub: "", expect: "accepted", gets: queue: "batch"},
		{qsub: "-A chem -l gpus=1,walltime=600", expect: "accepted", gets: queue: "gpu"},
	]
}

rules: "gpu-share": {
	queues: ["gpu"]
	min: gpus: 1
	maxPer: gpus: {procs: 8, mem: "64gb"}
	message: "Leave processors and memory for the node's other GPUs."
	examples: [
		{qsub: "-q gpu -A chem -l nodes=1:ppn=16:gpus=2,walltime=600", expect: "accepted"},
		{qsub: "-q gpu -A chem -l nodes=1:ppn=9:gpus=1,walltime=600", expect: "refused"},
		{qsub: "-q gpu -A chem -l select=1:ncpus=2:ngpus=1:mem=100gb,walltime=600", expect: "refused"},
		// An exclusive job counts with all the processors of its node.
		{qsub: "-q gpu -A chem -n -l gpus=1,walltime=600", expect: "refused"},
	]
}

rules: interactive: {
	interactive: true
	except: groups: ["hpc-staff"]
	max: {walltime: "8:00:00", nodes: 1}
	message: "Use a batch job for long or wide work."
	examples: [
		{qsub: "-I -l walltime=12:00:00", expect: "refused"},
		{qsub: "-I -l walltime=12:00:00", user: "sam", groups: ["sam", "hpc-staff"], expect: "accepted"},
	]
}

rules: "long-jobs": {
	queues: ["batch"]
	above: walltime: "2:00:00:00"
	set: qos: "long"
	examples: [{qsub: "-l walltime=72:00:00", expect: "accepted", gets: qos: "long"}]
}

rules: "big-memory": {
	queues: ["batch"]
	asks: ["bigmem"]
	min: mem: "64gb"
	message: "The large node is for jobs that fit nowhere else."
	examples: [{qsub: "-l nodes=1:bigmem,mem=8gb", expect: "refused"}]
}

rules: students: {
	groups: ["students"]
	set: account: "teaching"
	max: elements: 100
	examples: [
		{qsub: "-A chem", groups: ["users", "students"], expect: "accepted", gets: account: "teaching"},
		{qsub: "-t 1-500", groups: ["users", "students"], expect: "refused"},
	]
}
