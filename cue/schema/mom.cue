package schema

#Config: {
	// Folders that the nodes share with the submit hosts. Output is copied by the first rule that
	// matches, and otherwise sent over the network.
	usecp?: [...#Usecp]
	// Settings that every mom gets.
	mom: #Mom
}

#Usecp: {
	// The submit hosts to which the rule applies.
	host: *"*" | #HostGlob
	// The folder as those hosts see it. Whole components match, so "/home" does not cover "/home2".
	from!: #AbsolutePath
	// The same folder as the nodes see it.
	to!: #AbsolutePath
}

#Mom: {
	// The folder on each node in which a job gets its private `TMPDIR`, removed when it ends.
	tmpDir: *"/tmp" | #AbsolutePath
	// The device file of each GPU, with %d for its number. By default NVIDIA's and AMD's drivers are asked for their GPUs.
	gpuDevice: *"/dev/nvidia%d" | #AbsolutePath
	// Variables for every job, hook and health check, like TORQUE's `pbs_environment`. A job's own come first.
	environment?: [string]: string
	// Writes a job's output straight to its file while it runs, where a `usecp` rule lets the node reach it.
	writeInPlace?: bool
	// Limits on each process of a job. Without them a job gets at least 32,768 open files, a 12 MiB stack
	// and unlimited locked memory, or the hard limit where that is lower.
	ulimits?: #Ulimits
	// Gives each job its own `/tmp` and `/dev/shm`, removed when it ends.
	privateTmp?: bool
	// With "jobsOnly", a user may ssh to a node only while they have a job there, and the session is part of that job.
	// Server and submit hosts stay open, and root and the SSH user may always log in.
	login?: "jobsOnly"
	// Groups whose members may log in without a job, and under no job's limits.
	loginGroups?: [...string]

	// Runs as root on a job's first node before the script. Exit status 1 ends the job;
	// any other failure requeues it and counts against the node.
	prologue?: #Hook
	// Runs as the job's owner after `prologue`. Exit status 1 ends the job; any other failure makes it wait.
	prologueUser?: #Hook
	// Like `prologue`, on each of the job's other nodes.
	prologueParallel?: #Hook
	// Like `prologueUser`, on each of the job's other nodes.
	prologueUserParallel?: #Hook
	// Runs as root on a job's first node once its processes are gone. A failure is only noted.
	epilogue?: #Hook
	// Runs as the job's owner before `epilogue`.
	epilogueUser?: #Hook
	// Like `epilogue`, on each of the job's other nodes.
	epilogueParallel?: #Hook
	// Like `epilogueUser`, on each of the job's other nodes.
	epilogueUserParallel?: #Hook

	// Checks that each node runs as root, by name. While one fails, the node is down and gets no new jobs.
	healthChecks?: [string]: #HealthCheck
}

#Ulimits: {
	// The size of the address space (`ulimit -v`).
	as?: #Ulimit
	// The size of a core dump (`ulimit -c`).
	core?: #Ulimit
	// Seconds of processor time (`ulimit -t`).
	cpu?: #Ulimit
	// The size of the data segment (`ulimit -d`).
	data?: #Ulimit
	// The size of a file (`ulimit -f`).
	fsize?: #Ulimit
	// The number of file locks (`ulimit -x`).
	locks?: #Ulimit
	// The size of locked memory (`ulimit -l`).
	memlock?: #Ulimit
	// The size of the user's POSIX message queues (`ulimit -q`).
	msgqueue?: #Ulimit
	// The number of open files (`ulimit -n`).
	nofile?: #Ulimit
	// The number of the user's processes and threads on the node, in all their jobs (`ulimit -u`).
	nproc?: #Ulimit
	// The highest real-time priority (`ulimit -r`).
	rtprio?: #Ulimit
	// The number of the user's pending signals (`ulimit -i`).
	sigpending?: #Ulimit
	// The size of the stack (`ulimit -s`).
	stack?: #Ulimit
}

// A program of the site's, given by one of `script` and `path`.
#Hook: {
	// Its text, which reaches the nodes with the configuration. Without a "#!" line, sh runs it.
	script?: string
	// Its file on the nodes, which only root may be able to change.
	path?: #AbsolutePath
	// The time after which it is killed and has failed.
	timeout: *"5:00" | #Duration
}

// A program, given by one of `script` and `path`, that fails by its exit status or by printing a line that starts with ERROR.
#HealthCheck: {
	// Its text, which reaches the nodes with the configuration. Without a "#!" line, sh runs it.
	script?: string
	// Its file on the nodes, which only root may be able to change.
	path?: #AbsolutePath
	// The time after which it is killed and has failed.
	timeout: *"0:30" | #Duration
	// The time from the end of one run to the start of the next.
	interval: *"1:00" | #Duration
	// Also runs it before each job, which is requeued if it fails.
	atJobStart?: bool
	// Also runs it after each job, before the job's slots are given to another.
	atJobEnd?: bool
}
