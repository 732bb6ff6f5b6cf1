package schema

// The defaults of #Scheduler and #Weights are those of spec.DefaultScheduler, which defaults.go adds.

// The scheduler's own settings.
#Scheduler: {
	// How waiting jobs are ordered and backfilled. "fair" is "easy" in which users take turns, unless the site has shares or a formula of its own.
	policy: "fair" | "fcfs" | "easy" | "sjbf" | "responsive"
	// Whether "fair" and "easy" fill gaps in order of priority or with the widest job first.
	backfill: "firstFit" | "bestFit"
	// How many of the first waiting jobs get a reserved start. With 0, wide jobs can starve.
	reservationDepth: int & >=0 & <=1000
	// Whether a job keeps its reservation when one of higher priority arrives.
	keepReservations: bool
	// The wait after which a job goes ahead of all others, whatever their priority.
	maxWait?: #Duration
	// What becomes of a preempted job whose QOS does not say. One that may not run again is cancelled instead of requeued.
	preemption: "requeue" | "suspend" | "cancel"
	// Which nodes are taken first: by name, by size, those with the most processors free, or those with the fewest.
	nodeAllocation: "first" | "last" | "smallest" | "spread" | "pack"
	// Which jobs may share a node.
	nodeAccess: "shared" | "singleUser" | "singleJob"
	// Whether `nodes=4` means four processors anywhere, as in Maui, rather than four hosts.
	packNodes: bool
	// Whether a job counts only against the group that it runs in, as in Maui. A user can then leave a group's limits with `-W group_list`.
	jobGroupOnly?: bool
	// The time zone of standing reservations and budgets, such as "Europe/Oslo". Without it, the server's.
	timezone?: string
	// The weights of a job's priority.
	weights: #Weights
	// Upper bounds on the components and factors of `weights`, by the same names. Each applies before its weight.
	caps?: [string]: number
	// What an hour of a job costs in budgets, fairshare and reports. Without it, `{proc: 1}`.
	charge?: #Charge
	// How usage is measured for fairshare.
	fairshare: {
		// What is counted: what jobs cost by `scheduler.charge`, processors held, processor equivalents held, or CPU time.
		charge: "prices" | "procs" | "equivalents" | "cpu"
		// The length of a window.
		window: #Duration
		// How many windows count, the current one included.
		depth: int & >=1 & <=100
		// Each window counts this much of the next newer one.
		decay: number & >0 & <=1
		// Whether a factor is 1 - usage / share instead of share - usage.
		relative: bool
	}
}

// A priority is the weighted sum of four components, each a weighted sum of factors.
#Weights: {
	// The component that sums the next six.
	credentials: #Weight
	// For the priority of the job's user.
	user: #Weight
	// For the priority of the job's group.
	group: #Weight
	// For the priority of the job's account.
	account: #Weight
	// For the priority of the job's queue.
	queue: #Weight
	// For the priority of the job's quality of service.
	qos: #Weight
	// For the priority that its owner gave it with `qsub -p`. Without it, `-p` only orders a user's own jobs.
	job?: #Weight
	// The component that sums the next five.
	fairshare: #Weight
	// For each percentage point by which its user is below its share.
	fairshareUser: #Weight
	// For each percentage point by which its group is below its share.
	fairshareGroup: #Weight
	// For each percentage point by which its account is below its share.
	fairshareAccount: #Weight
	// For each percentage point by which its queue is below its share.
	fairshareQueue: #Weight
	// For each percentage point by which its quality of service is below its share.
	fairshareQOS: #Weight
	// The component that sums the next two.
	service: #AgeWeight
	// For each minute that it has waited.
	queueTime: #AgeWeight
	// For its expansion factor: wait plus walltime, over walltime.
	xfactor: #AgeWeight
	// The component that sums the rest.
	resources: #Weight
	// For each node that it asks for.
	nodes: #Weight
	// For each processor.
	procs: #Weight
	// For each GPU.
	gpus: #Weight
	// For each megabyte.
	mem: #Weight
	// For each second of walltime.
	walltime: #Weight
	// For processors times seconds of walltime.
	procSeconds: #Weight
	// For each processor equivalent: its largest fraction of the cluster's processors, memory or GPUs, in processors.
	equivalents: #Weight
}

// Nodes kept for some jobs, on some days or always. A job may use them if it matches any of the lists.
#Reservation: {
	// The days on which it begins. Without the list, every day; with an empty one, never.
	days?: [...#Day]
	// When it begins. Without it, at midnight.
	start?: #Clock
	// When it ends, on the next day if that is not after `start`. Without it, at midnight.
	end?: #Clock
	// The day on which it ends, if it lasts several.
	endDay?: #Day
	// Host patterns of its nodes. Without the list, every node; with an empty one, none.
	hosts?: [...string]
	// Properties that its nodes must have.
	properties?: [...string]
	// How many of those nodes it takes, from the last. Without it, all.
	count?: #Limit
	// How many processors it keeps on each. Without it, the whole node.
	procs?: #Limit
	// The users whose jobs may use it.
	users?: [...string]
	// The groups whose jobs may use it.
	groups?: [...string]
	// The accounts whose jobs may use it.
	accounts?: [...string]
	// The queues whose jobs may use it.
	queues?: [...string]
	// The qualities of service whose jobs may use it.
	qos?: [...string]
	// Any job with at most this walltime may use it too.
	maxWalltime?: #Duration
}
