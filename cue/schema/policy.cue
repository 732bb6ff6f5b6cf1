package schema

#Config: {
	// The qualities of service.
	qos?: [#Word]: #QOS
	// The scheduler.
	scheduler: #Scheduler
}

#Queue: {
	// The quality of service of its jobs.
	qos?: string
}

#QOS: {
	// Added to the priority of its jobs, times `scheduler.weights.qos`.
	priority: *0 | int
}

#Scheduler: {
	// How waiting jobs are ordered and backfilled.
	policy: "fcfs" | *"easy" | "sjbf" | "responsive"
	// The factors of a job's priority.
	weights: {
		// For the priority of its quality of service.
		qos: *1 | number
		// For each minute that it has waited.
		queueTime: *1 | number
	}
}
