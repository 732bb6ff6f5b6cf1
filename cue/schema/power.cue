package schema

#Config: {
	// Switches idle nodes off, and on again when jobs need them. `torsion local` runs neither script.
	power?: #Power
}

#Power: {
	// Switches a node off. It runs as root on the head that leads, with the node's name as its argument.
	off!: #PowerScript
	// Switches a node on in the same way. It is repeated until the node is back, and must not disturb one that is on.
	on!: #PowerScript
	// The nodes that may be switched off, by name or by range. Without it, all. Heads and submit hosts never are.
	nodes?: [...string]
	// How long a node stays on without a job.
	idleTime: *"30:00" | #Duration
	// How many of those nodes are kept on and empty, so that a new job starts at once.
	spare: *0 | #Count
	// How long a node takes from `on` until it can run a job. The scheduler plans with it.
	wakeTime: *"3:00" | #Duration
	// The time after `on` at which a node is given up and another is woken. Without it, three times `wakeTime`.
	wakeTimeout?: #Duration
}

// A program of the site's that switches a node, given by one of `script` and `path`.
#PowerScript: {
	// Its text. Without a "#!" line, sh runs it.
	script?: string
	// Its file on every head, which only root may be able to change.
	path?: #AbsolutePath
	// The time after which it is killed and has failed.
	timeout: *"1:00" | #Duration
}
