// One node is kept for short and debugging jobs in office hours.
// For a shutdown, try: setres -s 12:00:00_10/18 -e 12:00:00_10/20 ALL, then showres.
package cluster

server: {
	name:         "hpc"
	defaultQueue: "batch"
}

nodes: "n[01-22]": np: 8

queues: {
	batch: {default: walltime: "1:00:00", max: walltime: "96:00:00"}
	debug: max: walltime: "1:00:00"
}

reservations: dev: {
	days: ["mon", "tue", "wed", "thu", "fri"]
	start: "08:00"
	end:   "20:00"
	hosts: ["n22"]
	queues: ["debug"]
	maxWalltime: "30:00"
}
