package schema

#Config: {
	// Sets of nodes, by kind such as `switch` or `cpu`. A job on several nodes stays within one set of each kind if it can do so soon.
	nodeSets?: [#QueueName]: #NodeSets
}

// The sets of one kind.
#NodeSets: {
	// The node property that names each set, in order of preference.
	properties!: [...string]
	// How much later a job may start so as to stay within one set.
	wait: *"00:10:00" | #Duration
	// Whether a job waits for one set however long it takes. One that no set can hold is refused.
	required: *false | bool
}
