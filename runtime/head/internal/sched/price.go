package sched

import (
	"math"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// A job's rate is what an hour of it costs. While the job waits its rate is the most that it may come to,
// but for the rest of whole nodes, so that no start passes a budget. The start fixes the rate, and no later change of prices touches it.

// tariff is the prices, made ready for use.
type tariff struct {
	spec.Prices
	// priced is false if every job costs its processors.
	priced bool
	// byType is keyed as GPU types are among amounts.
	byType map[string]float64
}

func newTariff(s *spec.Spec) tariff {
	t := tariff{Prices: s.Scheduler.Prices(), priced: s.Priced(), byType: map[string]float64{}}
	for gpuType, price := range t.GPUTypes {
		t.byType[resource.GPUsOfType(strings.ToLower(gpuType))] = price
	}
	return t
}

// gpuPrice is that of a type, by its name among amounts.
func (t *tariff) gpuPrice(name string) float64 {
	if price, own := t.byType[name]; own {
		return price
	}
	return t.GPU
}

const gigabyte = 1 << 30

// bill is the items of a rate.
type bill []api.ChargeItem

func (b *bill) add(item api.ChargeItem) {
	if item.Amount <= 0 || item.Price == 0 {
		return
	}
	for i := range *b {
		if known := &(*b)[i]; known.Resource == item.Resource && known.Price == item.Price {
			known.Amount += item.Amount
			return
		}
	}
	*b = append(*b, item)
}

// addNamed adds all but GPUs.
func (b *bill) addNamed(t *tariff, amounts resource.Amounts) {
	for a := range amounts.All() {
		item := api.ChargeItem{Resource: a.Name, Amount: float64(a.Value), Price: t.Resources[a.Name], IsSize: a.IsSize}
		if a.IsSize {
			item.Amount /= gigabyte
		}
		b.add(item)
	}
}

// addGPUs prices those that have no type among the amounts at untyped.
func (b *bill) addGPUs(t *tariff, amounts resource.Amounts, untyped float64) {
	rest := amounts.Get(resource.GPUs)
	for a := range amounts.All() {
		if _, isType := resource.GPUTypeOf(a.Name); isType {
			b.add(api.ChargeItem{Resource: "GPU", Amount: float64(a.Value), Price: t.gpuPrice(a.Name)})
			rest -= a.Value
		}
	}
	b.add(api.ChargeItem{Resource: "GPU", Amount: float64(rest), Price: untyped})
}

// rate is rounded, so that prices such as 0.1 add up as they do on paper.
func (b bill) rate(factors []api.ChargeFactor) float64 {
	sum := 0.0
	for _, item := range b {
		sum += item.Amount * item.Price
	}
	for _, f := range factors {
		sum *= f.Factor
	}
	return math.Round(sum*1e9) / 1e9
}

func (p *Policy) chargeFactors(r *Request) (factors []api.ChargeFactor) {
	if f := p.Queues[r.Credentials[Queue]].ChargeFactor; f != nil {
		factors = append(factors, api.ChargeFactor{Subject: Subject{Queue, r.Credentials[Queue]}.String(), Factor: *f})
	}
	if f := p.QOS[r.Credentials[QOS]].ChargeFactor; f != nil {
		factors = append(factors, api.ChargeFactor{Subject: Subject{QOS, r.Credentials[QOS]}.String(), Factor: *f})
	}
	return factors
}

// billOf is for a job on its shares or, without any, on the dearest GPUs that it may be given.
func (p *Policy) billOf(r *Request, shares []Share, spareProcs int) (b bill) {
	t := &p.tariff
	b.add(api.ChargeItem{Resource: "processor", Amount: float64(r.Procs + spareProcs), Price: t.Proc})
	b.add(api.ChargeItem{Resource: "memory", Amount: float64(r.Mem) / gigabyte, Price: t.Mem, IsSize: true})
	for _, s := range shares {
		if node, declared := p.index[s.Node]; declared && r.wholeNodes {
			b.addGPUs(t, p.amounts[node], t.GPU)
		} else {
			b.addGPUs(t, s.Named, p.restOfGPUs(s.Node))
		}
		b.addNamed(t, s.Named.WithoutGPUs())
	}
	for i := range r.chunks {
		switch c := &r.chunks[i]; {
		case c.isLicence():
			b.addNamed(t, c.Named)
		case shares == nil:
			all := c.Named.Times(c.Count)
			b.addGPUs(t, all, p.dearestGPU(c))
			b.addNamed(t, all.WithoutGPUs())
		}
	}
	if shares == nil {
		b.addNamed(t, r.eachNode.Times(r.Nodes))
	}
	return b
}

// restOfGPUs is the price of a node's GPUs to which a share gives no type.
func (p *Policy) restOfGPUs(name string) float64 {
	node, declared := p.index[name]
	if !declared || p.mixedGPUs[node] != nil {
		return p.tariff.GPU
	}
	return p.dearestOn(node)
}

func (p *Policy) dearestOn(node int) (price float64) {
	untyped := p.amounts[node].Get(resource.GPUs)
	for a := range p.amounts[node].All() {
		if _, isType := resource.GPUTypeOf(a.Name); isType {
			price = max(price, p.tariff.gpuPrice(a.Name))
			untyped -= a.Value
		}
	}
	if untyped > 0 {
		return max(price, p.tariff.GPU)
	}
	return price
}

func (p *Policy) dearestGPU(c *chunk) float64 {
	gpus := c.Named.Get(resource.GPUs)
	if len(p.tariff.byType) == 0 || gpus == 0 {
		return p.tariff.GPU
	}
	price := -1.0
	for node := range c.nodes.all() {
		if p.amounts[node].Get(resource.GPUs) >= gpus {
			price = max(price, p.dearestOn(node))
		}
	}
	if price < 0 { // no node has reported any yet
		return p.tariff.GPU
	}
	return price
}

// pricing is a request's rate.
type pricing struct {
	rate float64
	// perNode is added for each node beyond Nodes, over which pieces that may share nodes are spread.
	perNode float64
	// priced says that the site's budgets are not in plain processor-hours.
	priced bool
}

// fixedRate is the rate that a started job's record has. One that has none costs its processors.
type fixedRate struct {
	rate float64
	set  bool
}

func fixedRateOf(j *job.Job) fixedRate {
	if j.Phase != job.Active || j.Attempt == nil || j.Attempt.Rate == nil {
		return fixedRate{}
	}
	return fixedRate{*j.Attempt.Rate, true}
}

func (p *Policy) readPrice(r *Request, a *asking) {
	r.price = pricing{rate: float64(r.Procs), priced: p.tariff.priced}
	switch {
	case a.rate.set:
		r.price.rate = a.rate.rate
	case p.tariff.priced && !a.started:
		factors := p.chargeFactors(r)
		var eachNode bill
		eachNode.addNamed(&p.tariff, r.eachNode)
		r.price.rate = p.billOf(r, nil, 0).rate(factors)
		r.price.perNode = eachNode.rate(factors)
	}
}

// Rate is what an hour of the job costs or, while it waits, may cost.
func (r *Request) Rate() float64 { return r.price.rate }

// Placed is the request of a job that starts on the shares, with its rate fixed.
func (c *Cluster) Placed(r *Request, shares []Share) *Request {
	if !r.Priced() {
		return r
	}
	price := pricing{rate: c.Bill(r, shares).Rate, priced: r.price.priced}
	if price == r.price {
		return r
	}
	placed := *r
	placed.price = price
	return &placed
}

// Bill says how the rate adds up by today's prices: on the shares or, without any, at most.
func (c *Cluster) Bill(r *Request, shares []Share) api.Charge {
	if shares == nil && r.wholeNodes {
		dearest := func(a, b int) int { return c.cheapest(b, a) }
		shares = c.sharesIfEmpty(r, dearest)
	}
	items, factors := c.policy.billOf(r, shares, c.spareProcsOn(r, shares)), c.policy.chargeFactors(r)
	return api.Charge{Rate: items.rate(factors), Items: items, Factors: factors}
}

// Priced reports whether a job may cost anything other than its processor-hours.
func (p *Policy) Priced() bool { return p.tariff.priced }

// Priced reports whether the job may cost anything other than the processor-hours that it asks for.
func (r *Request) Priced() bool { return r.price.priced || r.wholeNodes }

// cost is a rate times seconds, in steps that keep sums of them exact.
func cost(rate, seconds float64) float64 { return math.Round(rate*seconds*1024) / 1024 }

// reserves is what the job takes of a budget, in seconds, while it runs on that many nodes.
func (r *Request) reserves(nodes int) float64 {
	return cost(r.price.rate+r.price.perNode*float64(nodes-r.Nodes), r.seconds())
}

// spent is what the run takes of a budget, in seconds.
func (o Outcome) spent() float64 {
	paid := job.ChargedTime(resource.Duration(o.Worked), resource.Duration(max(o.Walltime, o.Granted)))
	return cost(o.price.rate, float64(paid))
}

// shareRate is what a second of the job is expected to count for in fairshare.
func (p *Policy) shareRate(r *Request) float64 {
	if p.Scheduler.Fairshare.Charge == spec.ChargePrices {
		return r.price.rate
	}
	return float64(r.Procs)
}
