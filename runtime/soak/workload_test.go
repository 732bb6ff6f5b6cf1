//go:build soak

package soak

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	submitters = 32
	// backlog is the most simulated jobs that wait.
	backlog = 5000
	// statuses is how many exit statuses there are. A third of the jobs succeed.
	statuses = 150
)

// plan is one submission, and what must become of it.
type plan struct {
	serial int
	real   bool
	// elements is 0 unless it is an array.
	elements int
	twoNodes bool
	// salt decides the exit statuses.
	salt int
	// lines is the length of the output.
	lines int

	parent    *plan
	condition job.DependType

	// id is set once the server has acknowledged it.
	id job.ID
	// outcomes has an entry for each element, or one for the job.
	outcomes []outcome
}

func (p *plan) status(index int) int { return max(0, (p.salt+37*index)%statuses-statuses/3) }

// runs is false if its dependency fails.
func (p *plan) runs() bool {
	switch p.condition {
	case job.AfterOK:
		return p.parent.status(0) == 0
	case job.AfterNotOK:
		return p.parent.status(0) != 0
	}
	return true
}

func (p *plan) idOf(index int) job.ID {
	if p.elements == 0 {
		return p.id
	}
	return p.id.Element(index)
}

// script is what a real node runs, and a simulated one compares. Each run adds a line to the file "runs".
func (p *plan) script() string {
	return fmt.Sprintf(`# %d
i=${PBS_ARRAYID:-0}
echo %[1]d $i >>"$PBS_O_WORKDIR/runs"
echo $PBS_JOBID
seq %d
status=$(((%d + 37 * i) %% %d - %d))
[ $status -lt 90 ] || sleep 1
echo end >&2
exit $((status > 0 ? status : 0))
`, p.serial, p.lines, p.salt, statuses, statuses/3)
}

func (p *plan) output(index int) string {
	var text strings.Builder
	fmt.Fprintln(&text, p.idOf(index).On(serverName))
	for line := range p.lines {
		fmt.Fprintln(&text, line+1)
	}
	return text.String() + "end\n"
}

// outputName lacks the suffix of an element.
func (p *plan) outputName() string { return fmt.Sprint("out.", p.serial) }

func (p *plan) submission(workDir string) *api.Submission {
	s := &api.Submission{WorkDir: workDir}
	s.Options = job.Options{Name: "job", Queue: "simulated", Shell: "/bin/sh", Join: "oe"}
	s.Stdout.Path = workDir + "/" + p.outputName()
	s.Script = []byte(p.script())
	if p.real {
		s.Queue = "real"
	}
	if p.twoNodes {
		s.Resources.Nodes = "2:ppn=3"
		if !p.real {
			s.Resources.Nodes = "2:ppn=9"
		}
	}
	if p.elements > 0 {
		s.Indices = idset.Range(0, p.elements-1)
	}
	if p.parent != nil {
		s.Depends = []job.Dependency{{Type: p.condition, On: p.parent.id}}
	}
	return s
}

// newChain is up to four submissions, of which each depends on the one before. They have at most room jobs that run.
func newChain(r *rand.Rand, real bool, room int) (chain []*plan, jobs int) {
	var parent *plan
	for len(chain) < 4 && jobs < room {
		p := &plan{real: real, salt: r.IntN(statuses), lines: 1 << r.IntN(16), parent: parent}
		switch kind := r.IntN(20); {
		case kind < 2 && real:
			p.elements = min(1+r.IntN(10), room-jobs)
		case kind < 2:
			p.elements = min(1+r.IntN(50), room-jobs)
		case kind == 2:
			p.twoNodes = true
		}
		p.outcomes = make([]outcome, max(1, p.elements))
		if parent != nil {
			p.condition = job.AfterAny
		}
		if parent != nil && parent.elements == 0 {
			p.condition = []job.DependType{job.AfterAny, job.AfterOK, job.AfterNotOK}[r.IntN(3)]
		}
		chain = append(chain, p)
		if !p.runs() {
			break
		}
		jobs += len(p.outcomes)
		if r.IntN(4) > 0 {
			break
		}
		parent = p
	}
	return chain, jobs
}

// runJobs submits so many jobs that must run, and waits for their ends.
func (c *cluster) runJobs(r *rand.Rand, count int, realShare float64) {
	chains := make(chan []*plan)
	var clients sync.WaitGroup
	for range submitters {
		clients.Go(func() {
			for chain := range chains {
				for _, p := range chain {
					c.submit(p)
				}
			}
		})
	}
	finish := sync.OnceFunc(func() {
		close(chains)
		clients.Wait()
	})
	defer finish()
	for planned, plannedReal := 0, 0; planned < count && !c.Failed(); {
		c.until("more jobs start", func() bool { return c.ledger.waiting() < backlog })
		real := float64(plannedReal) < realShare*float64(planned+1)
		chain, jobs := newChain(r, real, count-planned)
		c.ledger.add(chain)
		chains <- chain
		if (planned+jobs)/100_000 > planned/100_000 {
			c.Logf("%s: %d jobs submitted", time.Now().Format(time.TimeOnly), planned+jobs)
		}
		planned += jobs
		if real {
			plannedReal += jobs
		}
	}
	finish()
	c.awaitEmpty()
}

// submit leaves a server that is away to the client's own retries. After a refusal it submits
// anew, as a user would, so a job that was stored in spite of its refusal shows as a second run.
func (c *cluster) submit(p *plan) {
	s := p.submission(c.path("work"))
	for giveUp := time.Now().Add(patience); !c.Failed(); time.Sleep(200 * time.Millisecond) {
		receipt, err := c.client.Submit(c.Context(), s)
		if err == nil {
			p.id = receipt.ID
			return
		}
		refusal, refused := errors.AsType[*api.Error](err)
		if !refused || refusal.Code != api.SystemError || time.Now().After(giveUp) {
			c.Errorf("submission %d: %v", p.serial, err)
		}
		c.ledger.refusals.Add(1)
	}
}
