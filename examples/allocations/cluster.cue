// Projects have budgets of processor-hours and shares of the machine, and jobs share a few licences.
// Try: qsub -A climate -l nodes=2:ppn=4,walltime=10:00:00,software=matlab, then diagnose -a.
package cluster

server: {
	name:         "grid"
	defaultQueue: "batch"
}

nodes: "wn[1-4]": {np: 8, mem: "16gb"}

// A job reserves its whole walltime of the budget, so each needs one.
queues: batch: default: walltime: "1:00:00"

users: "*": account: "startup"

accounts: {
	climate: {budget: {hours: 40000, period: "quarter"}, fairshare: target: 60}
	genomics: {budget: {hours: 8000, period: "month"}, fairshare: target: 35}
	startup: {budget: {hours: 500, period: "month"}, fairshare: ceiling: 5}
}

gres: {matlab: 4, scratch: 2}

scheduler: weights: fairshare: 100
