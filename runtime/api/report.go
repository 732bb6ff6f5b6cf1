package api

import (
	"context"
	"net/url"
	"strings"
)

// WebStatus is where the dashboard is served, or why it is not although web.listen is set.
type WebStatus struct {
	URL   string `json:"url,omitempty"`
	Error string `json:"error,omitempty"`
}

// ReportQuery asks for the runs that ended from one day to another, both included.
type ReportQuery struct {
	// From and To are YYYY-MM-DD by the server's clock. To defaults to today, and From to the first of To's month.
	From string `json:"from"`
	To   string `json:"to"`
	// By is some of user, group, account and queue; the default is user.
	By []string `json:"by"`
	// Users and Accounts, if given, are the only ones that count. An account includes those below it.
	Users    []string `json:"users,omitempty"`
	Accounts []string `json:"accounts,omitempty"`
	// Flat keeps the rows of accounts from including those below them.
	Flat bool `json:"flat,omitempty"`
}

// Report is usage from the accounting files. Its query has the defaults filled in.
type Report struct {
	ReportQuery
	// Rows has the most processor-hours first, but each row is followed by those that it includes.
	Rows  []ReportRow `json:"rows"`
	Total ReportRow   `json:"total"`
	// OnlyUser is set if the site shows the caller no one else's jobs, but for those of the Coordinated accounts.
	OnlyUser    string   `json:"onlyUser,omitempty"`
	Coordinated []string `json:"coordinated,omitempty"`
	// Damaged counts the lines that could not be read, and FirstDamaged is the file:line of the first.
	Damaged      int    `json:"damaged,omitempty"`
	FirstDamaged string `json:"firstDamaged,omitempty"`
}

// ReportRow is the sums over some runs. A job that was run again counts once for each run.
type ReportRow struct {
	// Names has one for each of By. A job without an account has "".
	Names  []string `json:"names,omitempty"`
	Runs   int      `json:"runs"`
	Failed int      `json:"failed"` // with an exit status other than 0
	// ProcHours and GPUHours are what the runs held, and CPUHours what they used.
	ProcHours float64 `json:"procHours"`
	CPUHours  float64 `json:"cpuHours"`
	GPUHours  float64 `json:"gpuHours"`
	// WaitHours runs from when a job became eligible to its start.
	WaitHours float64 `json:"waitHours"`
	// Charge is what the runs cost by the prices of their day, in the hours of a budget.
	Charge float64 `json:"charge"`
	// These were held and not used, where that was measured. Memory is in gigabyte-hours above each run's peak.
	WastedProcHours float64 `json:"wastedProcHours"`
	WastedGPUHours  float64 `json:"wastedGpuHours"`
	WastedMemHours  float64 `json:"wastedMemHours"`
	// Parent is the account of the row that includes this one, and Depth how many rows do.
	Parent string `json:"parent,omitempty"`
	Depth  int    `json:"depth,omitempty"`
}

// Report is torsion usage.
func (c *Client) Report(ctx context.Context, q ReportQuery) (Report, error) {
	values := url.Values{"from": {q.From}, "to": {q.To}, "by": {strings.Join(q.By, ",")}, "user": q.Users, "account": q.Accounts}
	if q.Flat {
		values.Set("flat", "true")
	}
	r, err := Get[Report](ctx, c, "/v1/report?"+values.Encode())
	// An older server ignores them, and would pass everybody's usage off as theirs.
	if err == nil && len(r.Users)+len(r.Accounts) < len(q.Users)+len(q.Accounts) {
		return Report{}, Errorf(InvalidRequest, "this server cannot filter a report: it is older than the command")
	}
	return r, err
}
