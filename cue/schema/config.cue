package schema

// A whole configuration: the top level of the files.
#Config: {
	// The cluster as a whole.
	server: #Server
	// The compute nodes, by name or by range: `gpu1`, `"n[01-20]"`, `"rack[1-2]n[01-04,07]"`.
	nodes?: [string]: #Node
	// The queues. `queues: batch: {}` is an enabled, started execution queue.
	queues?: [#QueueName]: #Queue
}

#Server: {
	// The end of every job id: 0.lab, 1.lab and so on. Without it, the first of `hosts`.
	name?: string
	// The hosts that run the server: one leads and the others stand by. Three to seven keep the state between them; two need `store.etcd`. `torsion local` needs none.
	hosts?: [...string]
	// The host name or IP address at which moms reach the server, if they cannot resolve its name or it
	// has several interfaces. Without it, the `address` of the server's host in `nodes`, or else its name.
	address?: #Address
	// The TCP port on which the server listens for its moms.
	port: *15001 | int & >=1 & <=65535
	// The queue of a job that names none.
	defaultQueue?: string
	// Hosts, by name or by range, from which users submit jobs. The server's host always is one.
	submitHosts?: [...string]
	// Whether any user may submit from a node. Otherwise only those who have a job on it may.
	allowNodeSubmit: *false | bool
	// Who may use `qmgr` and change any job, besides root on the server's host.
	managers?: [...#User]
	// Who may act on any job, mark nodes, and open or close queues.
	operators?: [...#User]
	// The submit hosts from which managers and operators have their rights, besides the server's host.
	// Root on such a host can pose as any of them.
	managerHosts?: [...string]

	// Whether jobs are started. When false they are still accepted, and wait.
	scheduling: *true | bool
	// Whether users see each other's jobs.
	queryOtherJobs: *true | bool
	// Whether `qmgr`, `qenable`, `qdisable`, `qstart` and `qstop` may override the files.
	qmgrEdits: *true | bool
	// Treats every node as if it had `np: "auto"`.
	autoNP: *false | bool
	// Whether `torsion apply` puts `sbatch`, `squeue` and Slurm's other commands on the hosts' PATH, where they come before those of a real Slurm.
	slurmCommands?: bool
	// A program through which `qsub` and `sbatch` pass every script: its path on the submit hosts, or `{script: "..."}`.
	submitFilter?: #Filter
	// The lowest number that the next job may get. Numbering never goes back.
	nextJobNumber?: int & >=0 & <=999999999999
	// The most elements that one array may have.
	maxArraySize: *1000000 | int & >=1 & <=1000000
	// The most elements of one array that may run at once. 0 is no limit.
	maxSlotLimit?: #Count

	// What a job gets of a resource for which neither it nor its queue has a value.
	default?: #Resources
	// The least that a job may ask for, where its queue has no minimum.
	min?: #Resources
	// The most that a job may ask for, where its queue has no maximum.
	max?: #Resources

	// How long `qstat` lists a finished job.
	keepCompleted: *"00:05:00" | #Duration
	// How long `tracejob` and dependencies remember a finished job.
	keepHistory: *"30:00:00:00" | #Duration
	// What `torsion jobs` remembers. The oldest jobs go when either bound is passed.
	jobHistory?: {
		// How long it keeps a finished job. Without it, 730 days.
		keep?: #Duration
		// The most room that it takes in the server's store. Without it, 512mb.
		maxSize?: #Size
	}
	// The time between SIGTERM and SIGKILL when a job is ended.
	killDelay: *"00:00:02" | #Duration
	// The silence after which a node is shown as down and gets no more jobs.
	nodeDownAfter: *"00:00:20" | #Duration
	// How long a node may stay down before its jobs are given up as lost.
	nodeLostAfter: *"00:05:00" | #Duration
	// How many jobs in a row may fail to start on a node before it is marked offline.
	maxStartFailures: *3 | int & >=1 & <=1000000
	// A group on the server hosts whose members may read the accounting files, as XDMoD must. Without it, only root may.
	accountingGroup?: #Group
}

#Node: {
	// Processor slots. It may exceed the real number of processors, which is what "auto" stands for.
	np: *"auto" | int & >=1 & <=65536
	// The memory that jobs may ask for. Without it, all that the node has.
	mem?: #Size
	// The number of GPUs, or "auto" for as many as it has. With fewer than this number the node is down.
	gpus?: "auto" | int & >=0 & <=1024
	// The name by which jobs ask for its GPUs, or a list with that of each. Without it, a short name of the model: `a100`.
	gpuType?: string | [...string]
	// Whatever else it has for jobs to ask for, as counts or sizes: `{fpga: 2, scratch: "800gb"}`.
	resources?: [#GresName]: #Quantity
	// Words by which jobs and queues choose nodes.
	properties?: [...#Word]
	// A timeshared node is listed, but gets no jobs.
	timeshared: *false | bool
	// Where `torsion apply` reaches the node, if not by its name. Not for a range.
	address?: #Address
}

#Queue: {
	// Whether the queue accepts jobs.
	enabled: *true | bool
	// Whether its jobs are started or, in a routing queue, passed on.
	started: *true | bool
	// The properties that every node of its jobs must have. A node's name counts as a property.
	neednodes?: [...#Word]

	// What a job gets of a resource that it does not ask for.
	default?: #Resources
	// The least that a job may ask for.
	min?: #Resources
	// The most that a job may ask for.
	max?: #Resources

	// Makes this a routing queue: a job goes to the first of these queues that accepts it.
	route?: [...string]
	// Makes this a routing queue although it has no `route` yet.
	routing: *false | bool
	// Whether jobs can come only through a routing queue.
	fromRouteOnly: *false | bool
	// Who may submit. A job must pass every list that is given; an empty list admits nobody.
	acl?: {
		// The users.
		users?: [...#User]
		// The groups, of which the user must be in one.
		groups?: [...#Group]
		// The submit hosts.
		hosts?: [...#HostGlob]
		// Keeps `users` without enforcing it, as `acl_user_enable = False` does in `qmgr`.
		ignoreUsers: *false | bool
		// The same for `groups`.
		ignoreGroups: *false | bool
		// The same for `hosts`.
		ignoreHosts: *false | bool
		// Admits a user who is in `users` or in one of `groups`. Otherwise both lists must admit them.
		userOrGroup: *false | bool
	}

	// The most unfinished jobs that the queue holds. Here and in the next four, 0 is no limit.
	maxQueuable?: #Count
	// The most unfinished jobs that it holds for one user.
	maxUserQueuable?: #Count
	// The most of its jobs that run at once.
	maxRunning?: #Count
	// The most of its jobs that run at once for one user.
	maxUserRun?: #Count
	// The most of its jobs that run at once for one group.
	maxGroupRun?: #Count

	// Replaces `server.keepCompleted` for its jobs.
	keepCompleted?: #Duration
	// Replaces `server.killDelay` for its jobs.
	killDelay?: #Duration
}
