package spec

import "github.com/torsion-hpc/torsion/runtime/resource"

// Scheduler holds the scheduler's own settings.
type Scheduler struct {
	Policy           string            `json:"policy"`
	Backfill         string            `json:"backfill"`
	ReservationDepth int               `json:"reservationDepth"`
	KeepReservations bool              `json:"keepReservations,omitempty"`
	MaxWait          resource.Duration `json:"maxWait,omitempty"`
	Preemption       string            `json:"preemption"`
	NodeAllocation   string            `json:"nodeAllocation"`
	NodeAccess       string            `json:"nodeAccess"`
	PackNodes        bool              `json:"packNodes,omitempty"`
	Timezone         string            `json:"timezone,omitempty"`
	Weights          Weights           `json:"weights"`
	Caps             Caps              `json:"caps,omitzero"`
	Fairshare        Fairshare         `json:"fairshare"`
}

// The values of Scheduler's settings.
const (
	FCFS       = "fcfs"
	EASY       = "easy"
	SJBF       = "sjbf"
	Responsive = "responsive"

	FirstFit = "firstFit"
	BestFit  = "bestFit"

	PreemptByRequeue = "requeue"
	PreemptBySuspend = "suspend"

	AllocateFirst    = "first"
	AllocateLast     = "last"
	AllocateSmallest = "smallest"
	AllocateSpread   = "spread"
	AllocatePack     = "pack"

	AccessShared     = "shared"
	AccessSingleUser = "singleUser"
	AccessSingleJob  = "singleJob"

	ChargeProcs       = "procs"
	ChargeEquivalents = "equivalents"
	ChargeCPU         = "cpu"
)

// Weights scale each component of a job's priority, and the factors that follow it here.
type Weights struct {
	Credentials float64 `json:"credentials"`
	User        float64 `json:"user"`
	Group       float64 `json:"group"`
	Account     float64 `json:"account"`
	Queue       float64 `json:"queue"`
	QOS         float64 `json:"qos"`
	Job         float64 `json:"job"`

	Fairshare        float64 `json:"fairshare"`
	FairshareUser    float64 `json:"fairshareUser"`
	FairshareGroup   float64 `json:"fairshareGroup"`
	FairshareAccount float64 `json:"fairshareAccount"`
	FairshareQueue   float64 `json:"fairshareQueue"`
	FairshareQOS     float64 `json:"fairshareQOS"`

	Service   float64 `json:"service"`
	QueueTime float64 `json:"queueTime"`
	XFactor   float64 `json:"xfactor"`

	Resources   float64 `json:"resources"`
	Nodes       float64 `json:"nodes"`
	Procs       float64 `json:"procs"`
	GPUs        float64 `json:"gpus"`
	Mem         float64 `json:"mem"`
	Walltime    float64 `json:"walltime"`
	ProcSeconds float64 `json:"procSeconds"`
	Equivalents float64 `json:"equivalents"`
}

// Caps bound each component or factor from above, before its weight. They are keyed as Weights is in JSON.
type Caps map[string]float64

// Fairshare says how past usage is measured.
type Fairshare struct {
	Charge   string            `json:"charge"`
	Window   resource.Duration `json:"window"`
	Depth    int               `json:"depth"`
	Decay    float64           `json:"decay"`
	Relative bool              `json:"relative,omitempty"`
}

// DefaultScheduler is the settings of a configuration that has no scheduler block.
func DefaultScheduler() Scheduler {
	return Scheduler{
		Policy: EASY, Backfill: FirstFit, ReservationDepth: 1, Preemption: PreemptByRequeue,
		NodeAllocation: AllocateFirst, NodeAccess: AccessShared,
		Weights: Weights{
			Credentials: 1, User: 1, Group: 1, Account: 1, Queue: 1, QOS: 1, Job: 1,
			Fairshare: 1, FairshareUser: 1, FairshareGroup: 1, FairshareAccount: 1, FairshareQueue: 1, FairshareQOS: 1,
			Service: 1, QueueTime: 1, Resources: 1,
		},
		Fairshare: Fairshare{Charge: ChargeProcs, Window: 24 * 3600, Depth: 7, Decay: 0.8},
	}
}
