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
}

// Report is usage from the accounting files. Its query has the defaults filled in.
type Report struct {
	ReportQuery
	// Rows has the most processor-hours first.
	Rows  []ReportRow `json:"rows"`
	Total ReportRow   `json:"total"`
	// OnlyUser is set if the site shows the caller no one else's jobs.
	OnlyUser string `json:"onlyUser,omitempty"`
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
}

// Report is torsion usage.
func (c *Client) Report(ctx context.Context, q ReportQuery) (Report, error) {
	return Get[Report](ctx, c, "/v1/report?"+url.Values{"from": {q.From}, "to": {q.To}, "by": {strings.Join(q.By, ",")}}.Encode())
}
