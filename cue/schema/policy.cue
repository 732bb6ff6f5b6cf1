package schema

#Config: {
	// The qualities of service.
	qos?: [#Word]: #QOS
	// Settings for users. The entry "*" fills in what a user's own does not set, for each user separately.
	users?: [string]: #Party
	// Settings for groups, with "*" as in `users`. A job counts against its own group, its owner's primary group, and every group of its owner that is named here.
	groups?: [string]: #Party
	// Settings for the accounts of `qsub -A`, with "*" as in `users`. Once there are any, other names are refused unless there is an entry "*".
	accounts?: [string]: #Account
	// Counted resources of the whole cluster, such as licences, for `-l gres=` and `-l software=`.
	gres?: [#GresName]: #Count
	// Limits on all running jobs together.
	limits?: #Limits
	// Standing reservations.
	reservations?: [#Word]: #Reservation
	// The scheduler.
	scheduler: #Scheduler
}

// A name of letters, digits, "-", "." and "_" that begins with a letter.
#GresName: string & =~"^[A-Za-z][A-Za-z0-9._-]{0,63}$"

// A priority: a whole number from -1000000000 to 1000000000.
#Priority: int & >=-1000000000 & <=1000000000

// A weight: a number from -1000000000 to 1000000000.
#Weight: number & >=-1000000000 & <=1000000000

// A weight from 0 to 1000000000.
// Waiting never lowers a priority.
#AgeWeight: number & >=0 & <=1000000000

// A percentage above 0 and at most 100.
#Percent: number & >0 & <=100

// A relative share: a number from 0.001 to 1000000000.
#Shares: number & >=0.001 & <=1000000000

// A limit: a whole number from 1 to 1000000000.
#Limit: int & >=1 & <=1000000000

// A number of hours above 0.
#Hours: number & >0 & <=1000000000000

// A time of day such as "08:00" or "17:30:00".
#Clock: string & =~"^(([01]?[0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?|24:00(:00)?)$"

// A day of the week: "mon", "tue", "wed", "thu", "fri", "sat" or "sun".
#Day: string & =~"^(mon|tue|wed|thu|fri|sat|sun)$"

#Node: {
	// Its partition. A job never spans two. Without one it is in "DEFAULT".
	partition?: #Word
}

#Queue: {
	// Added to the priority of its jobs, times `scheduler.weights.queue`.
	priority?: #Priority
	// Host patterns of the only nodes on which its jobs run. An empty list allows none.
	hosts?: [...string]
	// The quality of service of its jobs that ask for none. The first of user, group, account and queue to have one decides.
	qos?: string
	// Further qualities of service that its jobs may ask for.
	allowQOS?: [...string]
	// The only qualities of service that its jobs may have, whatever their other credentials allow. An empty list allows none.
	onlyQOS?: [...string]
	// Its share of the cluster.
	fairshare?: #Share
	// Bounds on the sum of its running jobs.
	limits?: #Limits
	// Bounds beyond which its jobs start only on processors that no other job can use.
	softLimits?: #Limits
	// Bounds on its waiting jobs that compete and age. The rest wait behind them. An array counts as one job.
	eligible?: #Limits
	// The partitions that its jobs may use. A job has those of all its credentials, or every one if none of them has a list.
	partitions?: [...string]
	// Bounds on each user's running jobs within it.
	userLimits?: #Limits
}

// A user or a group.
#Party: {
	// Added to the priority of its jobs, times `scheduler.weights.user` or `group`.
	priority?: #Priority
	// The account of its jobs that name none.
	account?: string
	// The quality of service of its jobs that ask for none. The first of user, group, account and queue to have one decides.
	qos?: string
	// Further qualities of service that its jobs may ask for.
	allowQOS?: [...string]
	// The only qualities of service that its jobs may have, whatever their other credentials allow. An empty list allows none.
	onlyQOS?: [...string]
	// Its share of the cluster.
	fairshare?: #Share
	// Bounds on the sum of its running jobs.
	limits?: #Limits
	// Bounds beyond which its jobs start only on processors that no other job can use.
	softLimits?: #Limits
	// Bounds on its waiting jobs that compete and age. The rest wait behind them. An array counts as one job.
	eligible?: #Limits
	// The partitions that its jobs may use. A job has those of all its credentials, or every one if none of them has a list.
	partitions?: [...string]
}

// A project that jobs are charged to.
#Account: {
	// The account that it is part of. Its jobs count against that one's budget, limits and share too.
	parent?: string
	// Its part of its parent, or of the cluster, relative to the other accounts there. Without it or a `fairshare.target`, 1.
	shares?: #Shares
	// The users who see and control the jobs and usage of this account and those below it.
	coordinators?: [...string]
	// Added to the priority of its jobs, times `scheduler.weights.account`.
	priority?: #Priority
	// Its members, who may charge it and get it by default. An empty list admits nobody. With no list of users or groups here, above or below it, anyone may charge it.
	users?: [...string]
	// The groups, primary or supplementary, whose users are members.
	groups?: [...string]
	// Its allocation. A job reserves the cost of its whole walltime when it starts, and is charged for what it used when it ends.
	budget?: {
		// Hours in each period: processor-hours, unless `scheduler.charge` sets other prices.
		hours!: #Hours
		// When it renews, by the calendar. Weeks begin on Monday, and "once" never renews.
		period: "day" | "week" | *"month" | "quarter" | "year" | "once"
	}
	// The quality of service of its jobs that ask for none. The first of user, group, account and queue to have one decides.
	qos?: string
	// Further qualities of service that its jobs may ask for.
	allowQOS?: [...string]
	// The only qualities of service that its jobs may have, whatever their other credentials allow. An empty list allows none.
	onlyQOS?: [...string]
	// Its share of the cluster.
	fairshare?: #Share
	// Bounds on the sum of its running jobs.
	limits?: #Limits
	// Bounds beyond which its jobs start only on processors that no other job can use.
	softLimits?: #Limits
	// Bounds on its waiting jobs that compete and age. The rest wait behind them. An array counts as one job.
	eligible?: #Limits
	// The partitions that its jobs may use. A job has those of all its credentials, or every one if none of them has a list.
	partitions?: [...string]
}

// A quality of service.
#QOS: {
	// Added to the priority of its jobs, times `scheduler.weights.qos`.
	priority: *0 | #Priority
	// Whether its jobs may stop those of a preemptee, whatever their priorities.
	preemptor: *false | bool
	// Whether its jobs may be stopped for those of a preemptor.
	preemptee: *false | bool
	// Whether its jobs have their nodes to themselves.
	exclusive: *false | bool
	// Whether its jobs are outside the limits of their user, group and account. Budgets still apply.
	exempt: *false | bool
	// Added to `scheduler.weights.queueTime` for its jobs.
	queueTimeWeight?: #AgeWeight
	// Added to `scheduler.weights.xfactor` for its jobs.
	xfactorWeight?: #AgeWeight
	// Its share of the cluster.
	fairshare?: #Share
	// Bounds on the sum of its running jobs.
	limits?: #Limits
	// Bounds beyond which its jobs start only on processors that no other job can use.
	softLimits?: #Limits
	// Bounds on its waiting jobs that compete and age. The rest wait behind them. An array counts as one job.
	eligible?: #Limits
	// The partitions that its jobs may use. A job has those of all its credentials, or every one if none of them has a list.
	partitions?: [...string]
	// Bounds on each user's running jobs within it.
	userLimits?: #Limits
}

// A share of all recent usage, in percent. For an account with a parent, all but `cap` are of the parent's usage.
#Share: {
	// Raises priority below it and lowers priority above it.
	target?: #Percent
	// Only raises priority, below it.
	floor?: #Percent
	// Only lowers priority, above it.
	ceiling?: #Percent
	// Keeps a job waiting that would take the usage past it.
	cap?: #Percent
}

// Bounds on a sum over jobs. A job that passes one by itself is refused at submission, unless the bound is soft.
#Limits: {
	// Jobs.
	jobs?: #Limit
	// Processors.
	procs?: #Limit
	// Nodes, counted for each job.
	nodes?: #Limit
	// GPUs.
	gpus?: #Limit
	// Memory asked for.
	mem?: #Size
	// Walltime asked for.
	walltime?: #Duration
	// Processors times hours of walltime asked for.
	procHours?: #Hours
	// Resources of nodes, or those in `gres`: `{fpga: 1, scratch: "2tb"}`.
	resources?: [#GresName]: #Quantity
}
