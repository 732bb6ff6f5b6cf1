package schema

#Queue: {
	// Multiplies what its jobs cost. With 0 they are free.
	chargeFactor?: #Price
}

#QOS: {
	// Multiplies what its jobs cost, as does their queue's. With 0 they are free.
	chargeFactor?: #Price
}

// What it costs to hold each resource for an hour, in the hours of a budget. A job costs the sum.
#Charge: {
	// For each processor.
	proc: *1 | #Price
	// For each GPU.
	gpu?: #Price
	// For each GPU of a type, instead of `gpu`: `{h100: 20}`.
	gpuTypes?: [string]: #Price
	// For each gigabyte of memory that a job asks for.
	mem?: #Price
	// For each unit of a resource of nodes or of `gres`, or each gigabyte of a size: `{fpga: 4, scratch: 0.01}`.
	resources?: [#GresName]: #Price
}

// A number from 0 to 1000000.
#Price: number & >=0 & <=1000000
