package web

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/audit"
	"github.com/torsion-hpc/torsion/runtime/head/internal/query"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// maxNodeEvents bounds a node's history.
const maxNodeEvents = 50

func nodePath(name string) string { return "nodes/" + url.PathEscape(name) }

// nodeRow is a node in brief.
type nodeRow struct {
	Name, Status, Why string
	Condition         condition
	Used, Procs       int
}

func nodeRowOf(v *state.View, h *state.Host, private bool) nodeRow {
	row := nodeRow{Name: h.Name, Status: statusOf(h), Condition: conditionOf(h), Procs: h.NP()}
	row.Used, _ = h.InUse()
	if !private {
		row.Why = explanation(v, h)
	}
	return row
}

type nodeList struct {
	Search, Next string
	Rows         []nodeRow
}

// nodes lists those whose name has the search in it, from one on.
func (s *Site) nodes(v visit) (*nodeList, error) {
	l := &nodeList{Search: strings.TrimSpace(v.FormValue("q"))}
	from := v.FormValue("from")
	if max(len(l.Search), len(from)) > maxSearch {
		return nil, longSearch
	}
	part := strings.ToLower(l.Search)
	for h := range v.view.Hosts() {
		if h.Node == nil || from != "" && hostlist.Compare(h.Name, from) < 0 || !strings.Contains(strings.ToLower(h.Name), part) {
			continue
		}
		if len(l.Rows) == rowsPerPage {
			l.Next = v.with("from", h.Name)
			break
		}
		l.Rows = append(l.Rows, nodeRowOf(v.view, h, v.viewer.TotalsOnly))
	}
	return l, nil
}

type nodePage struct {
	nodeRow
	host          *state.Host
	Health, Facts []fact
	Gauges        []gauge
	GPUs          []gpuRow
	// The rest is empty on a private site.
	Jobs     []tenantRow
	Finished []jobRow
	// Others is how many jobs on it the viewer does not see.
	Others       int
	ShowsHistory bool
	// History has the newest first.
	History  []api.AuditEntry
	LastMark *api.AuditEntry
}

type tenantRow struct {
	jobRow
	Share job.Share
}

type gpuRow struct {
	api.GPU
	Memory string
	InUse  bool
	Job    *job.ID
}

func (s *Site) node(v visit) (*nodePage, error) {
	h := v.view.Host(v.PathValue("name"))
	if h == nil || h.Node == nil {
		return nil, problem{http.StatusNotFound, fmt.Sprintf("There is no compute node %.80s.", v.PathValue("name"))}
	}
	private := v.viewer.TotalsOnly
	p := &nodePage{host: h, nodeRow: nodeRowOf(v.view, h, private), Health: healthOf(h, private), Facts: nodeFacts(v.view, h), GPUs: gpuRows(v, h)}
	_, _, freeMem := h.Free()
	p.Gauges = []gauge{
		measured("Processors", int64(p.Used), int64(p.Procs), func(n int64) string { return format.Number(int(n)) }),
		measured("Memory that jobs asked for", h.Mem()-freeMem, h.Mem(), format.Size),
	}
	if private {
		return p, nil
	}
	var tenants []*job.Job
	var shares []job.Share
	for _, t := range h.Tenants {
		switch j := v.view.Job(t.ID); {
		case j == nil:
		case !v.viewer.sees(j):
			p.Others++
		default:
			tenants = append(tenants, j)
			shares = append(shares, t.Share)
		}
	}
	for i, row := range describeJobs(v.view, v.now, tenants) {
		p.Jobs = append(p.Jobs, tenantRow{row, shares[i]})
	}
	p.Finished = describeCounted(v.view, v.now, lastOn(v.view, h.Name, v.viewer))
	p.ShowsHistory = v.viewer.reads(access.Operator)
	if !p.ShowsHistory {
		return p, nil
	}
	return p, s.addHistory(v, p)
}

// lastOn is the jobs that last ended on a node, among those that qstat lists.
func lastOn(v *state.View, node string, w viewer) (found []query.Counted) {
	for id := range v.Counts.Finished() {
		j := query.Counted{Job: v.Packed(id), Count: 1}
		a := j.Attempt()
		if a != nil && slices.ContainsFunc(a.Parts, func(p job.Part) bool { return p.Node == node }) && w.sees(j.Kind()) {
			found = append(found, j)
		}
		if len(found) == rowsAtFirst {
			break
		}
	}
	return found
}

func (s *Site) addHistory(v visit, p *nodePage) error {
	q := api.AuditQuery{
		Targets: []string{p.Name},
		Actions: []api.AuditAction{api.AuditMark, api.AuditReboot, api.AuditWake, api.AuditEnrol, api.AuditJoin, api.AuditUpgrade},
	}
	trail, err := audit.List(v.Context(), s.store, q, v.now.Add(-v.view.Settings.Spec.Server.AuditRetention()))
	for _, e := range slices.Backward(trail.Entries) {
		if !slices.Contains(e.Targets, p.Name) { // the trail takes n1.lab for a part of n1
			continue
		}
		if e.Action != api.AuditMark {
			e.Detail = "" // it may hold a command, which is for operators
		} else if p.LastMark == nil {
			p.LastMark = &e
		}
		if len(p.History) < maxNodeEvents {
			p.History = append(p.History, e)
		}
	}
	return err
}

// healthOf leaves the causes out of a private site, since one may name a job or a user.
func healthOf(h *state.Host, private bool) []fact {
	mom, checks := "not connected", "none fails"
	if h.Connected {
		mom = "connected"
	}
	if !h.Heard.IsZero() {
		mom += ", last heard " + format.Moment(h.Heard)
	}
	switch {
	case h.Unhealthy != "" && private:
		checks = "one fails"
	case h.Unhealthy != "":
		checks = h.Unhealthy
	case !h.Connected:
		checks = "not known"
	}
	facts := []fact{{"Mom", mom}, {"Health checks", checks}}
	if h.Connected {
		facts = append(facts, fact{"Load", fmt.Sprintf("%.2f", h.Load.Average)}, fact{"Memory available", format.Size(h.Load.AvailableMem)})
	}
	if !private {
		facts = append(facts, fact{"Fault", h.Fault}, fact{"Power", h.Power.Fault}, fact{"Shortage", h.Shortage()})
	}
	return withValues(facts)
}

func nodeFacts(v *state.View, h *state.Host) []fact {
	facts := []fact{{"Properties", strings.Join(h.Node.Properties, ", ")}, {"Version", h.Facts.Version}}
	if back := v.Absence(h).Back; !back.IsZero() {
		facts = append(facts, fact{"Expected back", format.Moment(back)})
	}
	return withValues(facts)
}

func gpuRows(v visit, h *state.Host) []gpuRow {
	rows := make([]gpuRow, h.GPUCount())
	devices := h.GPUDevices()
	for i := range rows {
		row := &rows[i]
		if i < len(devices) {
			row.GPU = devices[i]
		}
		row.Index = i
		if row.Mem > 0 {
			row.Memory = format.Size(row.Mem)
		}
		holder := slices.IndexFunc(h.Tenants, func(t *state.Tenant) bool { return !t.Exited && t.GPUs.Has(i) })
		row.InUse = holder >= 0
		if !row.InUse {
			continue
		}
		if j := v.view.Job(h.Tenants[holder].ID); j != nil && v.viewer.sees(j) {
			row.Job = &j.ID
		}
	}
	return rows
}
