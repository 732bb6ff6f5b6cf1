//go:build soak

package soak

import (
	"bufio"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// acknowledged is the plans by the numbers of their jobs.
type acknowledged map[int64]*plan

// find is nil for an id that no submission was answered with.
func (a acknowledged) find(id job.ID) *outcome {
	p := a[id.Number()]
	if p == nil {
		return nil
	}
	index, isElement := id.Index()
	if !isElement {
		index = 0
	}
	return &p.outcomes[index]
}

// check compares each acknowledged job with its node's account, the history and the accounting files.
func (c *cluster) check() {
	l := c.ledger
	jobs := acknowledged{}
	for _, p := range l.plans {
		if other := jobs[p.id.Number()]; other != nil {
			l.complain("submissions %d and %d both got the id %s", other.serial, p.serial, p.id)
		}
		jobs[p.id.Number()] = p
	}
	c.readRealRuns()
	c.readHistory(jobs)
	c.readAccounting(jobs)

	var simulated, real, elements, dependents, cancelled int
	for _, p := range l.plans {
		for index, o := range p.outcomes {
			switch {
			case !p.runs():
				cancelled++
				if o.runs > 0 || o.exit != nil && o.exit.Kind != job.ExitDeleted || o.startRecords > 0 || p.elements == 0 && o.rows != 1 {
					l.complain("the dependency of %s failed, but: %+v, exit %+v", p.idOf(index), o, o.exit)
				}
				continue
			case p.real:
				real++
			default:
				simulated++
			}
			c.checkRun(p, index)
			elements += min(1, p.elements)
			if p.parent != nil {
				dependents++
			}
		}
	}
	c.Logf("checked %d jobs: %d simulated, %d real processes; %d were elements of arrays, %d had a dependency", simulated+real, simulated, real, elements, dependents)
	c.Logf("%d more were rightly cancelled by their dependency", cancelled)
	c.Logf("%d submissions were refused and repeated; %d starts were given up before they began", l.refusals.Load(), l.withdrawn.Load())
	if n := l.complaints.Load(); n > 0 {
		c.Errorf("%d things are wrong", n)
	}
}

func (c *cluster) checkRun(p *plan, index int) {
	l, o, id := c.ledger, p.outcomes[index], p.idOf(index)
	if o.runs != 1 || o.rows != 1 || o.exit == nil {
		l.complain("%s ran %d times, and has %d rows in the history with the exit %+v", id, o.runs, o.rows, o.exit)
		return
	}
	if o.startRecords != o.endRecords || o.endRecords != o.requeueRecords+1 {
		l.complain("%s has %d start, %d end and %d requeue records", id, o.startRecords, o.endRecords, o.requeueRecords)
	}
	if status := p.status(index); *o.exit != (job.Exit{Code: status}) || o.lastStatus != status {
		l.complain("%s exited %d, but the history has %+v and the accounting %d", id, status, *o.exit, o.lastStatus)
	}
	if !p.real {
		if o.ranAs != id || o.deliveries != 1 {
			l.complain("%s ran as %s, and its output was delivered %d times", id, o.ranAs, o.deliveries)
		}
		return
	}
	file := c.path("work", p.outputName())
	if p.elements > 0 {
		file += fmt.Sprint("-", index)
	}
	output, err := os.ReadFile(file)
	if want := p.output(index); string(output) != want {
		l.complain("the output of %s has %d bytes instead of %d, and ends with %q (%v)", id, len(output), len(want), output[max(0, len(output)-200):], err)
	}
}

func (c *cluster) eachLine(path string, visit func(string)) {
	file, err := os.Open(path)
	c.must(err)
	defer file.Close()
	lines := bufio.NewScanner(file)
	for lines.Scan() {
		visit(lines.Text())
	}
	c.must(lines.Err())
}

func (c *cluster) readRealRuns() {
	c.eachLine(c.path("work", "runs"), func(line string) {
		var serial, index int
		_, err := fmt.Sscan(line, &serial, &index)
		c.must(err)
		c.ledger.plans[serial].outcomes[index].runs++
	})
}

func (c *cluster) readHistory(jobs acknowledged) {
	query := api.PastQuery{Elements: true, Limit: api.MaxPastJobs}
	for more := true; more; {
		page, err := c.client.PastJobs(c.Context(), query)
		c.must(err)
		for _, row := range page.Jobs {
			o := jobs.find(row.ID)
			if o == nil {
				c.ledger.complain("the history has %s, which was never acknowledged", row.ID)
				continue
			}
			o.rows++
			o.exit = row.Exit
		}
		query.After = page.Next
		more = page.Next != nil
	}
}

func (c *cluster) readAccounting(jobs acknowledged) {
	days, err := filepath.Glob(c.path("server", "state", "accounting", "[0-9]*"))
	c.must(err)
	for _, day := range days {
		c.eachLine(day, func(line string) {
			fields := strings.Split(line, ";")
			if len(fields) != 4 {
				c.ledger.complain("the accounting has the line %q", line)
				return
			}
			id, _, err := job.ParseID(fields[2])
			o := jobs.find(id)
			if err != nil || o == nil {
				c.ledger.complain("the accounting has %q, which was never acknowledged", fields[2])
				return
			}
			switch fields[1] {
			case "S":
				o.startRecords++
			case "R":
				o.requeueRecords++
			case "E":
				o.endRecords++
				_, rest, _ := strings.Cut(fields[3], " Exit_status=")
				status, _, _ := strings.Cut(rest, " ")
				o.lastStatus, err = strconv.Atoi(status)
				if err != nil {
					c.ledger.complain("the accounting has the line %q", line)
				}
			}
		})
	}
}
