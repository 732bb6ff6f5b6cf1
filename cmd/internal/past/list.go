package past

import (
	"bufio"
	"cmp"
	"fmt"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// printer writes jobs as they come, so that a list of any length takes little memory.
type printer interface {
	add(j *api.PastJob) error
	close() error
}

func (c *call) list() error {
	out := bufio.NewWriter(c.OutOrStdout())
	var p printer = &table{out: out}
	switch {
	case c.json:
		p = &jsonList{out: out}
	case c.csv:
		p = newSheet(out)
	}
	more, err := c.eachJob(p.add)
	if err != nil {
		return err
	}
	if err := cmp.Or(p.close(), out.Flush()); err != nil {
		return err
	}
	if more && !c.Flags().Changed("limit") {
		fmt.Fprintf(c.ErrOrStderr(), "These are the last %d to end. --limit 0 lists all.\n", c.limit)
	}
	return nil
}

// eachJob goes through the pages, and reports whether the limit left any job out.
func (c *call) eachJob(visit func(*api.PastJob) error) (more bool, err error) {
	q := c.query
	for listed := 0; ; {
		q.Limit = api.MaxPastJobs
		if c.limit > 0 {
			q.Limit = min(q.Limit, c.limit-listed)
		}
		page, err := c.client.PastJobs(c.Context(), q)
		if err != nil {
			return false, err
		}
		if page.Incomplete && listed == 0 {
			fmt.Fprintln(c.ErrOrStderr(), "torsion: the server is still taking in the jobs from before its upgrade, so some are missing")
		}
		for i := range page.Jobs {
			if err := visit(&page.Jobs[i]); err != nil {
				return false, err
			}
		}
		listed += len(page.Jobs)
		if page.Next == nil || listed == c.limit {
			return page.Next != nil, nil
		}
		q.After = page.Next
	}
}
