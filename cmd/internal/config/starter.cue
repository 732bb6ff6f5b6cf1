// A Torsion cluster. Every *.cue file in this folder is part of it, and schema.cue
// describes each field.
//
//	torsion lint     checks the files
//	torsion local    runs the cluster on this machine, and contacts none of the hosts below
//	torsion apply    installs it on the hosts, over SSH
package cluster

server: {
	// Job ids are 0.lab, 1.lab and so on.
	name: "lab"
	// The host that runs the server. Users can submit from it too.
	hosts: ["head"]
	defaultQueue: "batch"
	// Gives the hosts sbatch, squeue and the like, beside qsub. Remove it if they have a real Slurm.
	slurmCommands: true
	// submitHosts: ["login1"]
	// managers: ["alice"]
}

// How `torsion apply` logs in, if ~/.ssh/config does not say. The user is root or may use sudo.
// ssh: {user: "admin", identityFile: "~/.ssh/id_ed25519"}

nodes: {
	// A range stands for n1 and n2. np is a number of slots, or "auto" for one per processor.
	"n[1-2]": {np: "auto", properties: ["general"]}
	// gpu1: {np: 16, mem: "128gb", gpus: 4, properties: ["gpu"], address: "10.0.0.9"}
}

queues: {
	// Times and sizes are spelt as in qsub -l.
	batch: {
		neednodes: ["general"]
		default: walltime: "1:00:00"
		max: walltime:     "168:00:00"
	}
	// urgent: {qos: "high", max: walltime: "4:00:00", acl: users: ["alice"]}
}

// Small jobs go first, and nobody's flood of jobs holds up the others. With "fair", users simply take turns.
scheduler: policy: "responsive"

// qos: high: priority: 100000

// Folders that all hosts share. Other output is sent to the submit host over the network.
// usecp: [{host: "*", from: "/home", to: "/home"}]
