package state

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/google/btree"

	"github.com/torsion-hpc/torsion/runtime/head/internal/packed"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Load rebuilds the state from a store, which may be empty. No host is connected.
// It finishes whatever a crash between two groups left half done, so call Finish next.
func Load(r store.Reader, site Site, now time.Time) (*State, error) {
	s := &State{
		View:     emptyView(site),
		now:      now,
		alarms:   btree.NewG(treeDegree, alarm.less),
		away:     map[string]time.Time{},
		ordered:  map[string]bool{},
		loads:    map[load]int{},
		unrouted: map[job.ID]bool{},
		requests: requests{receipts: map[string]job.ID{}},
	}
	for _, step := range []func(store.Reader) error{
		s.loadCounters, s.loadLastEntry, s.loadMail, s.loadRestoration, s.loadDrainingQueues, s.loadHosts, s.loadMembers, s.loadConfig,
		s.loadPower, s.loadReboot, s.loadPolicy, s.loadJobs, s.loadRecentJobs, s.loadDependencies, s.loadRequests, s.loadAudit,
	} {
		if err := step(r); err != nil {
			return nil, err
		}
	}
	s.drainStrays()
	s.loaded = true
	s.retireDrained()
	s.restoreClaims()
	s.reroute, s.reschedule = true, true
	return s, nil
}

// drainStrays gives a node or queue that has jobs and no declaration a plain one to
// drain under. A crash between a revision's group and the others can leave such.
func (s *State) drainStrays() {
	for _, h := range slices.Collect(s.Hosts()) {
		if h.Node == nil && len(h.Tenants) > 0 {
			s.changeHost(h.Name, func(h *Host) { h.Node, h.Draining = &spec.Node{}, &spec.Node{} })
		}
	}
	for l := range s.loads {
		if _, declared := s.Settings.Spec.Queues[l.queue]; !declared {
			s.changeQueues(func(queues map[string]spec.Queue, draining map[string]bool) {
				queues[l.queue] = spec.Queue{Started: true}
				draining[l.queue] = true
			})
		}
	}
}

func (s *State) loadCounters(r store.Reader) (err error) {
	s.NextNumber, err = store.Get[int64](r, records.NextKey)
	if errors.Is(err, store.ErrNotFound) {
		err = nil
	}
	// A state that is loaded again within an epoch must not reuse its accounting keys.
	s.entries = s.now.UnixMicro()
	return err
}

func (s *State) loadDrainingQueues(r store.Reader) error {
	return store.Each(r, records.DrainingPrefix, func(key string, q spec.Queue) error {
		name := strings.TrimPrefix(key, records.DrainingPrefix)
		s.Settings.Spec.Queues[name] = q
		s.Settings.Draining[name] = true
		return nil
	})
}

func (s *State) loadHosts(r store.Reader) error {
	return store.Each(r, records.HostPrefix, func(key string, m records.Marks) error {
		s.putHost(&Host{Name: strings.TrimPrefix(key, records.HostPrefix), Marks: m, Node: m.Draining, absent: s.now})
		return nil
	})
}

// loadJobs reads on one processor and indexes on another.
func (s *State) loadJobs(r store.Reader) (err error) {
	const handful = 1024
	read := make(chan []*packed.Job, 16)
	go func() {
		defer close(read)
		var jobs []*packed.Job
		err = r.Scan(records.JobPrefix, store.End(records.JobPrefix), func(key string, value []byte) error {
			p, err := store.DecodeRaw(key, value, s.kinds.Decode)
			if err != nil {
				return err
			}
			jobs = append(jobs, p)
			if len(jobs) == handful {
				read <- jobs
				jobs = nil
			}
			return nil
		})
		read <- jobs
	}()
	scratch := new(job.Job)
	for jobs := range read {
		for _, p := range jobs {
			s.publish(nil, p.UnpackInto(scratch), p)
		}
	}
	return err
}

// loadRecentJobs loads only the finished jobs that qstat still lists.
func (s *State) loadRecentJobs(r store.Reader) error {
	// Jobs whose numbers are this near are read in one sweep.
	const near = 16
	var ids []job.ID
	since := records.TimeKey(records.EndedPrefix, s.now.Add(-s.Settings.LongestListed()))
	err := store.Between(r, since, store.End(records.EndedPrefix), func(_ string, id job.ID) error {
		ids = append(ids, id)
		return nil
	})
	slices.SortFunc(ids, job.ID.Compare)
	for ids = slices.Compact(ids); len(ids) > 0 && err == nil; {
		n := 1
		for n < len(ids) && ids[n].Number()-ids[n-1].Number() <= near {
			n++
		}
		err, ids = s.loadFinished(r, ids[:n]), ids[n:]
	}
	return err
}

// loadFinished takes ids in order.
func (s *State) loadFinished(r store.Reader, ids []job.ID) error {
	scratch, next := new(job.Job), records.DoneKey(ids[0])
	err := r.Scan(next, records.DoneKey(ids[len(ids)-1])+"\x00", func(key string, value []byte) error {
		if key != next {
			return nil
		}
		p, err := store.DecodeRaw(key, value, s.kinds.Decode)
		if err != nil {
			return err
		}
		s.publish(nil, p.UnpackInto(scratch), p)
		ids = ids[1:]
		if len(ids) > 0 {
			next = records.DoneKey(ids[0])
		}
		return nil
	})
	if err == nil && len(ids) > 0 {
		return fmt.Errorf("record %s: %w", next, store.ErrNotFound)
	}
	return err
}
