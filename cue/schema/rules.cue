package schema

#Config: {
	// What the server demands of jobs, or gives them, however they come in. [rules.md](rules.md) is the guide.
	rules?: [#Word]: #Rule
}

// A rule holds for the jobs that match all the fields from `queues` to `upTo` that it has, and nothing in `except`.
#Rule: {
	// Selects the jobs in these queues. A routing queue stands for the jobs that it has passed on.
	queues?: [...string]
	// Selects the jobs of these users.
	users?: [...#User]
	// Selects the jobs of these groups' members, whichever group a job names.
	groups?: [...#Group]
	// Selects the jobs of these accounts, and of the accounts below them.
	accounts?: [...string]
	// Selects the jobs that have one of these qualities of service.
	qos?: [...string]
	// Selects only interactive jobs, or only the others.
	interactive?: bool
	// Selects the jobs that have all of these. The words are those of `require`.
	asks?: [...string]
	// Selects the jobs that take more than each of these amounts.
	above?: #JobAmounts
	// Selects the jobs that take no more than any of these amounts.
	upTo?: #JobAmounts
	// Leaves out a job that matches any of these lists.
	except?: {
		// Queues.
		queues?: [...string]
		// Users.
		users?: [...#User]
		// Groups.
		groups?: [...#Group]
		// Accounts, with those below them.
		accounts?: [...string]
		// Qualities of service.
		qos?: [...string]
	}

	// What a job must ask for: account, advres, array, cput, exclusive, feature, gpus, gputype, host, interactive, mem, nodes,
	// partition, priority, procs, qos, rerunnable, walltime, a resource of the site's or a node property.
	// A queue's default does not count. The owner's default account does.
	require?: [...string]
	// What a job may not have, in the same words.
	forbid?: [...string]
	// Refuses every job that the rule selects.
	refuse: *false | bool
	// The least that a job may take.
	min?: #JobAmounts
	// The most that a job may take.
	max?: #JobAmounts
	// The least for each processor, node or GPU.
	minPer?: ["procs" | "nodes" | "gpus"]: #JobAmounts
	// The most for each processor, node or GPU: `maxPer: gpus: procs: 8`.
	maxPer?: ["procs" | "nodes" | "gpus"]: #JobAmounts
	// What a job gets, whatever it asked for.
	set?: #JobSettings

	// What a refusal by this rule tells the user, in up to 1000 bytes.
	message?: string
	// Jobs that `torsion lint` submits to an empty copy of the cluster.
	examples?: [...#Example]
}

// Totals of one job, however it asks for them. 0 is an amount like any other.
#JobAmounts: {
	// Processors.
	procs?: #Count
	// Nodes. `procs=8` may take from one to eight.
	nodes?: #Count
	// GPUs.
	gpus?: #Count
	// Memory. A job that has no limit is above any amount.
	mem?: #Size
	// Walltime. A job that has none is above any amount.
	walltime?: #Duration
	// Processors times hours of walltime.
	procHours?: number & >=0 & <=1000000000000
	// GPUs times hours of walltime.
	gpuHours?: number & >=0 & <=1000000000000
	// The elements of its array, or 1.
	elements?: #Count
	// Its `qsub -p`.
	priority?: int & >=-1024 & <=1023
	// Resources of nodes, or those in `gres`: `{fpga: 1, scratch: "2tb"}`.
	resources?: [#GresName]: #Quantity
}

// A time above 0, such as "1:30:00".
#PositiveDuration: string & =~"[1-9]" | int & >=1

// A size above 0, such as "32gb".
#PositiveSize: string & =~"[1-9]" | int & >=1

// What a rule can give a job.
#JobSettings: {
	// Its account, which must admit the owner.
	account?: string & !=""
	// Its quality of service, which its user, group, account or queue must allow.
	qos?: #Word
	// Its partition.
	partition?: #Word
	// The reservation that it runs in.
	advres?: string & !=""
	// A property that its nodes must have, besides those that it asks for.
	feature?: #Word
	// Its walltime.
	walltime?: #PositiveDuration
	// Its memory.
	mem?: #PositiveSize
	// Its memory for each processor.
	pmem?: #PositiveSize
	// Its `qsub -p`.
	priority?: int & >=-1024 & <=1023
	// Its `qsub -r`. An interactive job is never rerunnable.
	rerunnable?: bool
	// Whether it has its nodes to itself, as with `qsub -n`.
	exclusive?: bool
}

// A job, and what must become of it.
#Example: {
	// The options of `qsub`, as for a shell: `"-q gpu -l gpus=1"`.
	qsub!: string
	// Who submits it. Without this, a user "someone".
	user?: #User
	// The user's groups, the primary one first. Without this, one that has the user's name. No directory is asked.
	groups?: [...#Group]
	// Where it is submitted. Without this, on the server's host.
	host?: #Address
	// "refused" must be by this rule.
	expect!: "accepted" | "refused"
	// What an accepted job must then have.
	gets?: {
		// Its queue.
		queue?: string
		#JobSettings
	}
}

// A path that begins with "/", or a block with only a script: {script: "..."}.
// Text that begins with "#!" is a script too. Every user can read it.
#Filter: #AbsolutePath | string & =~"^#!" | close({script: string}) | close({path: #AbsolutePath})
