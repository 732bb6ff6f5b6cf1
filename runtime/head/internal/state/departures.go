package state

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// departure is what a host gets back if it returns within spec.ShortAbsence. Until then it counts for nothing.
type departure struct {
	records.Marks
	Time time.Time `json:"time"`
}

func (s *State) loadDepartures(r store.Reader) error {
	s.departed = map[string]departure{}
	return store.Each(r, records.DepartedPrefix, func(key string, d departure) error {
		s.departed[strings.TrimPrefix(key, records.DepartedPrefix)] = d
		return nil
	})
}

// rememberMarks comes before the host loses its role as a node, or its last role.
func (s *State) rememberMarks(h *Host) {
	d := departure{h.Marks, s.now}
	if earlier, ok := s.departed[h.Name]; ok && h.Node == nil { // it stopped being a node before
		d.Offline = earlier.Offline
		d.Note = earlier.Note
		d.Fault = earlier.Fault
	}
	d.Draining = nil
	d.Awaited, d.Carried = false, false
	s.departed[h.Name] = d
	s.write(store.Put(records.DepartedPrefix+h.Name, d))
}

func (s *State) forgetOldDepartures() {
	for _, name := range slices.Sorted(maps.Keys(s.departed)) {
		if s.now.Sub(s.departed[name].Time) > spec.ShortAbsence {
			s.forgetDeparture(name)
		}
	}
}

func (s *State) forgetDeparture(name string) {
	delete(s.departed, name)
	s.write(store.Delete(records.DepartedPrefix + name))
}

// returnMarks follows the declaration of a host. wasKnown is whether it had some role before.
func (s *State) returnMarks(name string, wasKnown bool) {
	d, ok := s.departed[name]
	if !ok {
		return
	}
	s.atomically(func() {
		h := s.changeHost(name, func(h *Host) {
			if !wasKnown {
				h.Key, h.Recalled = d.Key, d.Recalled
			}
			if h.Node != nil {
				h.Offline = d.Offline
				h.Note = d.Note
				h.Fault = d.Fault
				h.CPUs, h.Memory = d.CPUs, d.Memory
				h.Power, h.Setup = d.Power, d.Setup
				if d.Reboot.Run == s.Reboot.ID {
					h.Reboot = d.Reboot
				}
			}
		})
		if h.Node != nil {
			s.forgetDeparture(name)
		}
	})
}
