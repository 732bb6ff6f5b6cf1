package schema

#QOS: {
	// What becomes of its jobs when they are preempted. Without it, `scheduler.preemption`.
	preemption?: "requeue" | "suspend" | "cancel"
	// The time from the warning signal to SIGKILL when one of its jobs is preempted. Without it, the queue's or server's `killDelay`.
	grace?: #Duration
	// The warning signal. Without it, "TERM".
	signal?: "TERM" | "USR1" | "USR2" | "INT" | "HUP" | "URG" | "XCPU"
}
