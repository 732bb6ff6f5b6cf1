package spec

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Prices are what it costs to hold each resource for an hour. Memory and other sizes are by the gigabyte.
type Prices struct {
	Proc      float64            `json:"proc"`
	GPU       float64            `json:"gpu,omitempty"`
	GPUTypes  map[string]float64 `json:"gpuTypes,omitempty"`
	Mem       float64            `json:"mem,omitempty"`
	Resources map[string]float64 `json:"resources,omitempty"`
}

// Prices are those in force.
func (s *Scheduler) Prices() Prices {
	if s.Charge == nil {
		return Prices{Proc: 1}
	}
	return *s.Charge
}

// Priced reports whether a job may cost anything other than its processor-hours.
func (s *Spec) Priced() bool {
	prices := s.Scheduler.Prices()
	if prices.Proc != 1 || prices.GPU+prices.Mem > 0 || len(prices.GPUTypes)+len(prices.Resources) > 0 {
		return true
	}
	for _, q := range s.Queues {
		if q.ChargeFactor != nil {
			return true
		}
	}
	for _, q := range s.QOS {
		if q.ChargeFactor != nil {
			return true
		}
	}
	return false
}

func (c *checker) checkCharges() {
	prices, at := c.Scheduler.Prices(), c.at("scheduler", "charge")
	for _, name := range names(prices.Resources) {
		here := at.at("resources", name)
		if _, isLicence := c.Gres[name]; resource.BuiltIn(name) && !isLicence {
			here.errorf("%s is a built-in resource: its price, if it can have one, stands beside resources", name)
		} else {
			here.oneOf("resource", name, c.resourceNames())
		}
	}
	c.checkGPUPrices(at.at("gpuTypes"), prices.GPUTypes)
	for _, name := range names(c.Queues) {
		if q := c.Queues[name]; q.ChargeFactor != nil && q.Routes() {
			c.at("queues", name, "chargeFactor").errorf("no job runs in a routing queue: set this on its destinations")
		}
	}
}

func (c *checker) checkGPUPrices(at place, prices map[string]float64) {
	var declared []string
	discovers := false
	for _, n := range c.Nodes {
		for _, gpuType := range n.GPUType {
			declared = append(declared, strings.ToLower(gpuType))
		}
		discovers = discovers || n.GPUs != 0 && len(n.GPUType) == 0 || n.GPUs == AutoGPUs && len(n.GPUType) > 1
	}
	slices.Sort(declared)
	declared = slices.Compact(declared)
	priced := map[string]bool{}
	for _, name := range names(prices) {
		gpuType, err := resource.ParseGPUType(name)
		switch {
		case err != nil:
			at.at(name).errorf("%v", err)
		case priced[gpuType]:
			at.at(name).errorf("%s has two prices: letter case does not count", gpuType)
		case !discovers:
			at.at(name).oneOf("type of GPU", gpuType, declared)
		}
		priced[gpuType] = true
	}
}
