package state

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/torsion-hpc/torsion/runtime/head/internal/mail"
	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/internal/wording"
	"github.com/torsion-hpc/torsion/runtime/job"
)

var update = flag.Bool("update", false, "rewrite the effects in testdata/scenarios")

// Each file in testdata/scenarios is a transcript. A line that begins with ">" is an input, one of
// scenario.input's, and comes a second after the last. The indented lines below it are its effects:
//
//	commit   a job as the store now has it, with the events that are new
//	account  an accounting record, by its type and job
//	mail     a letter
//	n1 <-    an order for a node
func TestScenarios(t *testing.T) {
	files, _ := filepath.Glob("testdata/scenarios/*.txt")
	if len(files) == 0 {
		t.Fatal("there is no scenario")
	}
	for _, file := range files {
		t.Run(strings.TrimSuffix(filepath.Base(file), ".txt"), func(t *testing.T) {
			want, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			got := play(t, string(want))
			if *update {
				if err := os.WriteFile(file, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			} else if diff := cmp.Diff(string(want), got); diff != "" {
				t.Errorf("the effects differ (-want +got). If they should, run with -update and read the change.\n%s", diff)
			}
		})
	}
}

// scenario is a server whose users and nodes do only what a transcript says.
type scenario struct {
	t      *testing.T
	server *State
	now    time.Time
	epoch  int64
	disk   store.Memory
	out    strings.Builder

	backup      store.Memory
	backupTaken time.Time
	// copies are the jobs as each node was last sent them.
	copies map[nodeJob]*job.Job
}

type nodeJob struct {
	node string
	id   job.ID
}

// play gives the transcript with the effects that its inputs have now.
func play(t *testing.T, transcript string) string {
	s := &scenario{t: t, now: time.Unix(1_800_000_000, 0), disk: store.Memory{}, copies: map[nodeJob]*job.Job{}}
	s.restart()
	for line := range strings.Lines(transcript) {
		if strings.HasPrefix(line, " ") {
			continue
		}
		s.out.WriteString(line)
		if input, ok := strings.CutPrefix(line, ">"); ok {
			s.wait(time.Second)
			if err := s.input(strings.Fields(input)); err != nil {
				s.print("refused: %v", err)
			}
			s.finish()
		}
	}
	return s.out.String()
}

func (s *scenario) must(err error) {
	if err != nil {
		s.t.Fatalf("%s\n%v", s.out.String(), err)
	}
}

func (s *scenario) print(format string, args ...any) {
	fmt.Fprintf(&s.out, "  "+format+"\n", args...)
}

func (s *scenario) restart() {
	s.epoch++
	var err error
	s.server, err = Load(s.disk, Site{Host: "head", Epoch: s.epoch}, s.now)
	s.must(err)
}

// wait goes in steps that the server does not take for a pause of its own.
func (s *scenario) wait(d time.Duration) {
	for range d / time.Second {
		s.now = s.now.Add(time.Second)
		s.server.Advance(s.now)
		s.finish()
	}
}

// finish commits a batch and prints its effects.
func (s *scenario) finish() {
	batch, _ := s.server.Finish()
	before := map[job.ID]*job.Job{}
	var changed []job.ID
	for _, group := range batch.Groups {
		for _, op := range group {
			if op.Value == nil || !strings.HasPrefix(op.Key, records.JobPrefix) && !strings.HasPrefix(op.Key, records.DonePrefix) {
				continue
			}
			id := s.decode(op.Key, op.Value).ID
			if _, seen := before[id]; !seen {
				before[id] = s.stored(id)
				changed = append(changed, id)
			}
		}
	}
	s.disk.Apply(batch.Groups)
	for _, id := range changed {
		s.printJob(before[id], s.stored(id))
	}
	for _, e := range batch.Accounting {
		s.print("account %s", strings.Join(strings.Split(e.Line, ";")[1:3], " "))
	}
	for _, letter := range batch.Mail.Letters {
		s.print("mail to %s about %s", strings.Join(letter.To, ", "), letter.Job)
		letter.To = nil
		s.server.Mailed([]mail.Entry{letter})
	}
	for _, o := range batch.Orders {
		s.send(o.Host, o.Order)
	}
}

func (s *scenario) decode(key string, value []byte) *job.Job {
	j, err := store.DecodeRaw(key, value, packed.Decode)
	s.must(err)
	return j
}

// stored is nil if the store has no record of the job.
func (s *scenario) stored(id job.ID) *job.Job {
	for _, key := range []string{records.JobKey(id), records.DoneKey(id)} {
		if value := s.disk[key]; value != nil {
			return s.decode(key, value)
		}
	}
	return nil
}

func (s *scenario) printJob(old, j *job.Job) {
	line := fmt.Sprintf("commit %s %s", j.ID, j.State(s.now))
	if a := j.Array; a != nil && j.Phase != job.Complete {
		line += fmt.Sprintf(" pending=%s running=%d", a.Pending, a.Running)
	}
	if j.Exit != nil {
		line += " exit=" + describeExit(*j.Exit)
	}
	s.print("%s", line)

	if old == nil {
		old = &job.Job{}
	}
	for _, e := range j.Events[min(len(old.Events), len(j.Events)):] {
		s.print("  %s: %s", e.Kind, wording.Event(&e))
	}
	if comment := wording.Comment(j.Remarks); comment != wording.Comment(old.Remarks) {
		s.print("  comment = %q", comment)
	}
	if j.Comment != "" || j.ExitStatus != nil || j.Attempt != nil && j.Attempt.Result != nil && j.Attempt.Result.Status != 0 {
		s.t.Errorf("the record of %s has a field that is only for readers: %+v", j.ID, j)
	}
}

func describeExit(e job.Exit) string {
	if e.Kind == job.ExitNormal {
		return fmt.Sprint(e.Code)
	}
	return string(e.Kind)
}

// send prints an order, and keeps what a node would.
func (s *scenario) send(node string, o link.Order) {
	attempt := func(k link.Key) string { return fmt.Sprintf("%s attempt %d", k.Job, k.Attempt) }
	switch {
	case o.Start != nil:
		j := o.Start.Job
		s.copies[nodeJob{node, j.ID}] = j
		s.print("%s <- start %s, rank %d of %s", node, attempt(link.Key{Job: j.ID, Attempt: j.Attempt.Number}), o.Start.Rank, j.Attempt.ExecHost())
	case o.Amend != nil && o.Amend.Stop != nil:
		s.print("%s <- stop %s %q", node, attempt(o.Amend.Key), wording.Stop(o.Amend.Stop).Reason)
	case o.Amend != nil:
		s.print("%s <- amend %s, suspended=%t", node, attempt(o.Amend.Key), o.Amend.Suspended)
	case o.Deliver != nil:
		s.print("%s <- deliver %s to %s, append=%t", node, attempt(o.Deliver.Key), o.Deliver.Stdout, o.Deliver.Append)
	case o.Forget != nil && o.Keep != nil:
		s.copies[nodeJob{node, o.Keep.ID}] = o.Keep
		s.print("%s <- forget %s, and keep its outcome", node, attempt(*o.Forget))
	case o.Forget != nil:
		s.print("%s <- forget %s", node, attempt(*o.Forget))
	case o.Config == nil:
		s.print("%s <- %+v", node, o)
	}
}
