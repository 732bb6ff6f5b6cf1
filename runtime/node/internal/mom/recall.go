package mom

import (
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/node/internal/uplink"
)

// memoFile has what the server asks a node to keep for it, in case it loses its state.
const memoFile = "memo.json"

// keepMemo does not sync: the memo is needed only when it is the server that has failed.
func (m *mom) keepMemo(memo json.RawMessage) {
	var err error
	if len(memo) == 0 {
		err = os.Remove(m.path(memoFile))
	} else {
		err = os.WriteFile(m.path(memoFile), memo, 0o600)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.Log.Error().Err(err).Msg("cannot keep the node's marks and reservations")
	}
}

// addRecoveryFacts completes a hello with what a server that has lost its state needs. It needs the mom's lock.
func (m *mom) addRecoveryFacts(h *link.Hello, storeTag string) {
	memo, err := os.ReadFile(m.path(memoFile))
	if err == nil && json.Valid(memo) {
		h.Memo = memo
	}
	var numbers []int64
	for _, r := range m.runs {
		if r.storeTag != storeTag {
			numbers = append(numbers, r.key.Job.Number())
		}
	}
	if number, ok := m.pastJobs.NumberOfOtherStore(storeTag); ok {
		numbers = append(numbers, number)
	}
	if len(numbers) > 0 {
		h.UsedNumber = new(slices.Max(numbers))
	}
}

func (m *mom) recordPastJob(storeTag string, j *job.Job) {
	if j == nil {
		return
	}
	if err := m.pastJobs.Add(storeTag, j); err != nil {
		m.Log.Error().Err(err).Stringer("job", j.ID).Msg("cannot add to the record of past jobs")
	}
}

// recall tells a restored server of the jobs that have ended here since its backup, then of those that have not.
func (m *mom) recall(c *link.Conn, w link.Welcome) error {
	storeTag := runfolder.StoreTag(w.Store)
	send := func(r link.Recalled) error {
		_ = c.SetWriteDeadline(time.Now().Add(uplink.GreetTimeout)) // the write reports a closed connection
		return link.Send(c, link.Report{Recalled: &r})
	}
	// The runs are listed first, because one that leaves the list is among the past jobs by then.
	var rest []func() link.Recalled
	m.mu.Lock()
	for _, r := range m.runs {
		if script, kept := r.script, r.kept; r.storeTag == storeTag && kept != nil {
			rest = append(rest, func() link.Recalled { return link.Recalled{Job: kept} })
		} else if r.storeTag == storeTag && !r.forgotten && r.order != nil {
			rest = append(rest, func() link.Recalled { return recalled(r.order, script) })
		}
	}
	m.mu.Unlock()
	err := m.pastJobs.Read(storeTag, w.RecallSince, func(j *job.Job) error { return send(link.Recalled{Job: j}) })
	for _, next := range rest {
		if err == nil {
			err = send(next())
		}
	}
	return err
}

// recalled has a payload only if this node has all of it, since the job may be run again from it.
func recalled(o *runfolder.Order, script []byte) link.Recalled {
	if script == nil && !o.Job.Interactive {
		f, info, err := transfer.OpenRegular(o.Folder.File(runfolder.Script))
		if err != nil {
			return link.Recalled{Job: o.Job}
		}
		defer f.Close()
		// The file is the owner's, who may have made it any size.
		if script, err = io.ReadAll(io.LimitReader(f, job.MaxScript)); err != nil || info.Size() > job.MaxScript {
			return link.Recalled{Job: o.Job}
		}
	}
	p := &o.Payload
	return link.Recalled{Job: o.Job, Payload: &job.Payload{Script: script, Variables: p.Variables, Arguments: p.Arguments, SubmitArgs: p.SubmitArgs}}
}
