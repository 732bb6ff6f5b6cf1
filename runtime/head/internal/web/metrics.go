package web

import (
	"net/http"
	"runtime"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/release"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func (s *Site) metrics() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{s}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{Namespace: "torsion"}))
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{Name: "torsion_process_goroutines", Help: "The server's goroutines."},
		func() float64 { return float64(runtime.NumGoroutine()) }))
	scrapes := newLane()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		// Only the counting takes a turn, so a client that floods or never reads keeps Prometheus from nothing.
		gather := func() (families []*dto.MetricFamily, err error) {
			err = scrapes.inTurn(r, func() error {
				families, err = registry.Gather()
				return err
			})
			return families, err
		}
		promhttp.HandlerFor(prometheus.GathererFunc(gather), promhttp.HandlerOpts{}).ServeHTTP(w, r)
	})
}

// collector gives aggregates only: no label names a job or a user.
type collector struct{ site *Site }

// Describe says nothing, which spares a summary when the collector is registered.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(metrics chan<- prometheus.Metric) {
	summary, out := c.site.summary(), scrape(metrics)
	out.gauge("build_info", "The server's version and the cluster's name.", "version", "cluster")(1, release.Version, summary.Name())
	out.gauge("healthy", "1 if /healthz is well.")(flag(c.site.trouble() == ""))
	out.gauge("scheduler_paused", "1 if no job is being started.")(flag(summary.Paused != ""))
	out.gauge("config_revision", "The revision in force.")(float64(summary.Config.Revision))
	out.gauge("config_refused", "1 if the last edit of the files was refused.")(flag(summary.Config.Refused != nil))
	out.gauge("config_overrides", "The qmgr edits in force.")(float64(len(summary.Config.Overrides)))
	if c.site.Backups != nil {
		out.backups(c.site.Backups())
	}
	out.jobs(summary)
	out.nodes(summary)
	out.totals(summary)
}

type scrape chan<- prometheus.Metric

type family func(value float64, labels ...string)

func (s scrape) family(kind prometheus.ValueType, name, help string, labels []string) family {
	desc := prometheus.NewDesc("torsion_"+name, help, labels, nil)
	return func(value float64, labels ...string) {
		s <- prometheus.MustNewConstMetric(desc, kind, value, labels...)
	}
}

func (s scrape) gauge(name, help string, labels ...string) family {
	return s.family(prometheus.GaugeValue, name, help, labels)
}

func (s scrape) counter(name, help string, labels ...string) family {
	return s.family(prometheus.CounterValue, name, help, labels)
}

func flag(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

func (f family) subQueues(t *query.Tally, label string) {
	f(float64(t.Active), label, "active")
	f(float64(t.Eligible), label, "eligible")
	f(float64(t.Blocked), label, "blocked")
}

func (f family) stock(s query.Stock, labels ...string) {
	for name, n := range map[string]int{"active": s.Active, "idle": s.Idle, "unavailable": s.Out} {
		f(float64(n), append([]string{name}, labels...)...)
	}
}

func (s scrape) jobs(c *query.Summary) {
	jobs := s.gauge("jobs", "Unfinished jobs, with an array as its elements.", "queue", "state")
	longest := s.gauge("longest_wait_seconds", "How long the oldest eligible job has waited.", "queue")
	for _, q := range queueRows(c) {
		jobs.subQueues(q.Tally, q.Name)
		longest(q.Longest.Truncate(time.Second).Seconds(), q.Name)
	}
	waiting := s.gauge("waiting_jobs", "Eligible and blocked jobs, by what keeps them waiting.", "reason")
	for rule := range causes {
		waiting(float64(c.Waiting[rule]), string(rule))
	}
}

func (s scrape) nodes(c *query.Summary) {
	nodes := s.gauge("nodes", "Compute nodes.", "state")
	for state, n := range countConditions(computeNodes(c.View, "")) {
		nodes(float64(n), condition(state).String())
	}
	s.gauge("processors", "Processors of compute nodes.", "state").stock(c.All.Procs)
	s.gauge("gpus", "GPUs of compute nodes.", "state").stock(c.All.GPUs)
	procs := s.gauge("property_processors", "Processors of the nodes with a property.", "state", "property")
	jobs := s.gauge("property_jobs", "Jobs that run on nodes with a property, or wait and ask for it.", "property", "state")
	for name, t := range c.Properties {
		procs.stock(t.Procs, name)
		jobs.subQueues(t, name)
	}
}

func (s scrape) totals(c *query.Summary) {
	runs := s.counter("runs_total", "Runs of jobs that have ended.", "queue")
	held := s.counter("processor_seconds_total", "Processor time that ended runs held.", "queue")
	waited := s.counter("wait_seconds_total", "How long ended runs had waited.", "queue")
	for _, q := range query.Usage(c.View, anyone, c.Time).Subjects {
		if q.Kind == "queue" && q.Name != spec.Each {
			runs(float64(q.Totals.Jobs), q.Name)
			held(q.Totals.ProcSeconds, q.Name)
			waited(q.Totals.Wait, q.Name)
		}
	}
}
