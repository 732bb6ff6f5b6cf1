package state

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

const (
	// maxMemo bounds the bytes of the reservations in a memo.
	maxMemo = 64 << 10
	// maxJobNumber is the most that server.nextJobNumber may be.
	maxJobNumber = 999_999_999_999
)

// memo is what operators have said of a node. The node keeps a copy, and hands it to a server that was restored from a backup.
type memo struct {
	Written time.Time `json:"written"`
	Offline bool      `json:"offline,omitempty"`
	Note    string    `json:"note,omitempty"`
	Fault   string    `json:"fault,omitempty"`
	// Bookings name no hosts: a node speaks only for itself.
	Bookings []records.Booking `json:"bookings,omitempty"`
}

// memoOf is nil if there is nothing to keep.
func (s *State) memoOf(h *Host) json.RawMessage {
	m := memo{Written: s.now, Offline: h.Offline, Note: h.Note, Fault: h.Fault}
	size := 0
	for _, b := range s.policy.booked {
		if !s.bookedHosts(b)[h.Name] {
			continue
		}
		own := *b
		own.Hosts = nil
		text, _ := json.Marshal(own) // plain values
		size += len(text)
		if size > maxMemo {
			break
		}
		m.Bookings = append(m.Bookings, own)
	}
	if !m.Offline && m.Note == "" && m.Bookings == nil {
		return nil
	}
	text, _ := json.Marshal(m) // plain values
	return text
}

// bookedHosts keeps the cost of the memos of all hosts linear.
func (s *State) bookedHosts(b *records.Booking) map[string]bool {
	if s.booked[b] == nil {
		if len(s.booked) > maxBookings { // most are of released reservations
			clear(s.booked)
		}
		hosts := make(map[string]bool, len(b.Hosts))
		for _, name := range b.Hosts {
			hosts[name] = true
		}
		s.booked[b] = hosts
	}
	return s.booked[b]
}

// updateMemos follows a change of the hosts' marks or reservations.
func (s *State) updateMemos(hosts ...string) {
	for _, name := range hosts {
		if h := s.Host(name); h != nil && h.Connected {
			s.order(name, link.Order{Config: s.momConfig(h)})
		}
	}
}

// learnFromHello takes from a node what the store may have lost. It comes before the session begins.
func (s *State) learnFromHello(host string, hello link.Hello) {
	if used := hello.UsedNumber; used != nil && *used >= 0 && *used <= maxJobNumber {
		s.numberAbove(*used)
	}
	var m memo
	if s.RecallSince(host).IsZero() || json.Unmarshal(hello.Memo, &m) != nil || !m.Written.After(s.Restoration.Backup) {
		return
	}
	if s.Host(host).Node == nil {
		return
	}
	s.changeHost(host, func(h *Host) {
		if m.Offline && !h.Offline {
			h.Offline, h.Fault = true, oneLine(m.Fault)
		}
		h.Note = cmp.Or(oneLine(m.Note), h.Note)
	})
	for _, b := range m.Bookings[:min(len(m.Bookings), maxBookings)] {
		s.rebook(host, b)
	}
}

// rebook puts a node back in a reservation that was made after the backup.
func (s *State) rebook(host string, b records.Booking) {
	p := &s.policy
	b.Hosts = []string{host}
	if b.ID == "" || len(b.ID) > 2*hostlist.MaxName || oneLine(b.ID) != b.ID || b.Procs < 0 {
		return
	}
	if known := s.booking(b.ID); known == nil {
		if len(p.booked) >= maxBookings {
			return
		}
	} else if known.Request == b.Request && known.Start.Equal(b.Start) {
		if s.bookedHosts(known)[host] {
			return
		}
		b = *known
		b.Hosts = append(slices.Clip(known.Hosts), host)
		delete(s.booked, known)
		p.booked = slices.DeleteFunc(slices.Clone(p.booked), func(other *records.Booking) bool { return other == known })
	} else { // the backup has an earlier reservation of that id
		b.ID += ".restored"
		s.rebook(host, b)
		return
	}
	s.write(store.Put(records.ReservationPrefix+b.ID, &b))
	p.booked = append(slices.Clip(p.booked), &b)
	p.laidOut = 0
	s.reschedule = true
}
