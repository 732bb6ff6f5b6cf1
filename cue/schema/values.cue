package schema

// A time such as "1:30:00", or a number of seconds.
// Its form is [[[DD:]HH:]MM:]SS, so "30:00" is thirty minutes.
#Duration: string | int & >=0

// A size such as "32gb", or a number of bytes.
// The units are b, kb, mb, gb, tb and pb, in any letter case, each 1024 of the one before.
#Size: string | int & >=0

// A whole number from 0 to 1000000000, or a size with its unit such as "800gb".
#Quantity: string | int & >=0 & <=1000000000

// A number, a size such as "64mb" (bytes without a unit) or "unlimited", for both the soft and the hard limit; or two of them as "SOFT:HARD".
#Ulimit: string | int & >=0

// A whole number from 0 to 1000000000.
#Count: int & >=0 & <=1000000000

// A word of letters and digits, with "-", "." or "_" after the first.
#Word: string & =~"^[A-Za-z0-9][A-Za-z0-9._-]{0,252}$"

// A name of up to 64 letters, digits, "-", "." and "_" that begins with a letter.
#QueueName: string & =~"^[A-Za-z][A-Za-z0-9._-]{0,63}$"

// A user such as "alice" or "alice@login1".
// Either part may have * as a wildcard. The name may have a domain, as in "alice@ad.example.org" and "AD\\alice".
#User: string & =~"^[^-+\\s@,\\[\\]\\\\][^\\s@,\\[\\]]*(@[A-Za-z0-9._-]+)?(@[A-Za-z0-9*._-]+)?$"

// A group's name.
#Group: string & =~"^[^-+\\s,:*][^,:*\\n]*$"

// A host's name, in which * is a wildcard.
#HostGlob: string & =~"^[A-Za-z0-9*][A-Za-z0-9*._-]*$"

// A host name or an IP address.
#Address: string & =~"^[A-Za-z0-9:\\[][A-Za-z0-9._:%\\[\\]-]*$"

// A path that begins with "/".
#AbsolutePath: string & =~"^/[^\\x00\\n]*$"

// The resources of `qsub -l`. One that is 0 counts as not set.
#Resources: {
	// Nodes, as a number or in the form "2:ppn=8:bigmem". As a bound, only their number counts.
	nodes?: string | int & >=1
	// Chunks in the form "2:ncpus=4:mem=2gb". Not as a bound.
	select?: string
	// The number of nodes.
	nodect?: #Count
	// Processors, on any nodes. As a bound, the job's total however it is asked for.
	procs?: #Count
	// Processors on one node. As a bound, the same as `procs`.
	ncpus?: #Count
	// GPUs on each node. As a bound, the job's total.
	gpus?: #Count
	// GPUs of the whole job, dealt evenly to its parts.
	ngpus?: #Count
	// How chunks lie on nodes, and whether other jobs share these, as in "scatter:excl". Not as a bound.
	place?: string
	// The type of the GPUs. Without a number it asks for one.
	gputype?: string
	// Time from start to end.
	walltime?: #Duration
	// Processor time of the whole job.
	cput?: #Duration
	// Processor time of each process.
	pcput?: #Duration
	// Memory of the whole job.
	mem?: #Size
	// Memory for each processor.
	pmem?: #Size
	// Virtual memory of the whole job.
	vmem?: #Size
	// Virtual memory of each process.
	pvmem?: #Size
	// The size of any one file.
	file?: #Size
	// Properties that every node must have, joined by ":". This and those below are not for bounds.
	feature?: string
	// The node to run on.
	host?: string
	// The quality of service.
	qos?: string
	// The reservation to run in.
	advres?: string
	// Whether the job shares its nodes.
	naccesspolicy?: string
	// The partition to run in.
	partition?: string
	// Resources on each node, or of the cluster, in the form "scratch:10gb%matlab".
	gres?: string
	// Software licences.
	software?: string
	// The operating system: "linux", or a property that the nodes must have.
	opsys?: string
	// The same for the architecture.
	arch?: string
	// A note with no meaning to Torsion.
	other?: string
}
