package spec

import (
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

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
	JobGroupOnly     bool              `json:"jobGroupOnly,omitempty"`
	Timezone         string            `json:"timezone,omitempty"`
	Weights          Weights           `json:"weights"`
	Caps             Caps              `json:"caps,omitzero"`
	Charge           *Prices           `json:"charge,omitempty"` // see Prices
	Fairshare        Fairshare         `json:"fairshare"`
}

// The values of Scheduler's settings.
const (
	Fair       = "fair"
	FCFS       = "fcfs"
	EASY       = "easy"
	SJBF       = "sjbf"
	Responsive = "responsive"

	FirstFit = "firstFit"
	BestFit  = "bestFit"

	PreemptByRequeue = "requeue"
	PreemptBySuspend = "suspend"
	PreemptByCancel  = "cancel"

	AllocateFirst    = "first"
	AllocateLast     = "last"
	AllocateSmallest = "smallest"
	AllocateSpread   = "spread"
	AllocatePack     = "pack"

	AccessShared     = "shared"
	AccessSingleUser = "singleUser"
	AccessSingleJob  = "singleJob"

	ChargePrices      = "prices"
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
	Job         float64 `json:"job,omitempty"` // see Scheduler.JobWeight
	// JobZero says that the site set Job to 0, which differs from leaving it out.
	JobZero bool `json:"-"`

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

// JobWeight is the weight of qsub -p in a priority. If the site has set neither it nor its cap, -p only orders a user's own jobs.
func (s *Scheduler) JobWeight() (weight float64, set bool) {
	if job := s.Weights.jobIfSet(); job != nil {
		return *job, true
	}
	if _, capped := s.Caps["job"]; capped {
		return 1, true
	}
	return 0, false
}

// EqualShares reports whether users take turns. They do under Fair and Responsive, unless the site
// has its own shares, or a formula that ranks jobs by more than credentials and age.
func (c *Spec) EqualShares() bool {
	w := c.Scheduler.Weights
	_, weighted := c.Scheduler.JobWeight()
	bySize := w.Resources != 0 && [...]float64{w.Nodes, w.Procs, w.GPUs, w.Mem, w.Walltime, w.ProcSeconds, w.Equivalents} != [7]float64{}
	hasTurns := c.Scheduler.Policy == Fair || c.Scheduler.Policy == Responsive
	if !hasTurns || weighted || bySize || w.XFactor != 0 || w.Fairshare == 0 || w.FairshareUser == 0 {
		return false
	}
	for _, q := range c.QOS {
		if q.XFactorWeight != 0 || q.QueueTimeWeight != 0 {
			return false
		}
	}
	if anyShare(c.Accounts) && !c.AccountsTakeTurns() { // users take turns within an account that does
		return false
	}
	return !anyShare(c.Users) && !anyShare(c.Groups) && !anyShare(c.Queues) && !anyShare(c.QOS)
}

// hasShare reports whether usage moves the credential's priority. A cap alone does not.
func (t Terms) hasShare() bool { return t.Fairshare.Target+t.Fairshare.Floor+t.Fairshare.Ceiling > 0 }

func anyShare[T interface{ hasShare() bool }](credentials map[string]T) bool {
	for _, c := range credentials {
		if c.hasShare() {
			return true
		}
	}
	return false
}

// DefaultScheduler is the settings of a configuration that has no scheduler block. The schema takes its defaults from here.
func DefaultScheduler() Scheduler {
	return Scheduler{
		Policy: Fair, Backfill: FirstFit, ReservationDepth: 1, Preemption: PreemptByRequeue,
		NodeAllocation: AllocateFirst, NodeAccess: AccessShared,
		Weights: Weights{
			Credentials: 1, User: 1, Group: 1, Account: 1, Queue: 1, QOS: 1,
			Fairshare: 1, FairshareUser: 1, FairshareGroup: 1, FairshareAccount: 1, FairshareQueue: 1, FairshareQOS: 1,
			Service: 1, QueueTime: 1, Resources: 1,
		},
		Fairshare: Fairshare{Charge: ChargePrices, Window: 24 * 3600, Depth: 7, Decay: 0.8},
	}
}

func (p policyChecker) checkScheduler() {
	p.checkYielding()
	p.checkNodeSets()
	s, at := p.Scheduler, p.at("scheduler")
	for _, name := range names(s.Caps) {
		if at := at.at("caps", name); at.oneOf("weight", name, names(p.weights)) {
			p.needsWeights(at, name)
		}
	}
	if _, err := time.LoadLocation(s.Timezone); err != nil {
		at.at("timezone").errorf(`there is no time zone %.80q: write it like "Europe/Oslo"`, s.Timezone)
	}
	if s.Fairshare.Window == 0 && s.Fairshare.Depth > 0 {
		at.at("fairshare", "window").errorf("a window lasts at least a second")
	}
	if s.Backfill == BestFit && s.Policy != EASY && s.Policy != Fair {
		at.at("backfill").warnf("this has no effect under policy %s", s.Policy)
	}
	if s.Policy == FCFS && s.ReservationDepth != 1 {
		at.at("reservationDepth").warnf("this has no effect under policy fcfs")
	}
	if w := s.Weights; s.Policy == Responsive && (w.XFactor != 0 || w.QueueTime != 1 && w != Weights{}) {
		at.at("weights").warnf("queueTime and xfactor have no effect under policy responsive, which has its own ageing")
	}
	if s.KeepReservations && s.ReservationDepth == 0 {
		at.at("keepReservations").warnf("this has no effect while reservationDepth is 0")
	}
	if w := s.Weights; w != (Weights{}) && w.Service*(w.QueueTime+w.XFactor) == 0 && s.MaxWait == 0 && s.Policy != Responsive {
		at.at("weights").warnf("waiting does not raise a job's priority, so one can wait for ever: give queueTime a weight, or set maxWait")
	}
}
