// Package quorum decides how the etcd that Torsion runs on its heads gets from what is observed to what the files say.
// Each step follows from an observation alone, so a change that is interrupted anywhere goes on from there.
//
// Two rules keep the state safe. An embedded store, while it exists, is the state. And the state moves between that
// and etcd only while etcd has one member, on the same host.
package quorum

import "slices"

// SocketFile, in a member's folder, is the only way in for a client.
const SocketFile = "client.sock"

// Member is an entry of etcd's list of members.
type Member struct {
	ID uint64 `json:"id"`
	// Name is empty until the member has started.
	Name string `json:"name"`
	URL  string `json:"url"`
	// Learner is a member that copies the state, and has no vote yet.
	Learner bool `json:"learner,omitempty"`
}

// View is the list of members, as a quorum has just confirmed it.
type View struct {
	Cluster uint64   `json:"cluster"`
	Members []Member `json:"members"`
}

func (v *View) member(id uint64) (Member, bool) {
	i := slices.IndexFunc(v.Members, func(m Member) bool { return m.ID == id })
	if i < 0 {
		return Member{}, false
	}
	return v.Members[i], true
}

func (v *View) voters() []Member {
	return slices.DeleteFunc(slices.Clone(v.Members), func(m Member) bool { return m.Learner })
}

// Seat is a head's record of its place in etcd.
type Seat struct {
	Name string `json:"name"`
	// URL is where the others reach this member, and Listen the address that it binds.
	URL    string `json:"url"`
	Listen string `json:"listen"`
	// Joins is the members, this one among them, when it was added. It is empty for the first.
	Joins []Member `json:"joins,omitempty"`
	// Cluster and ID are zero until the member has started once.
	Cluster uint64 `json:"cluster,omitempty"`
	ID      uint64 `json:"id,omitempty"`
	// ShortStarts counts the starts in a row that the member has not outlasted by a few seconds.
	ShortStarts int `json:"shortStarts,omitempty"`
	// Diverged is a member that has found its data to differ from the majority's. It never starts again.
	Diverged bool `json:"diverged,omitempty"`
}

// MaxShortStarts is the count at which a member's data is taken to be what it fails on.
const MaxShortStarts = 4

// Head is a host that the files name as a head, or that has been one.
type Head struct {
	Name string
	// URL is where the files put its member. It is empty for a host that is no longer to be a head.
	URL string
	// Reached is whether the host could be read. If not, nothing below is known.
	Reached bool
	// Embedded is whether it has an embedded store.
	Embedded bool
	// Server is whether the server is installed.
	Server bool
	// Newcomer has joined etcd, and its server waits until the moms know of it.
	Newcomer bool

	// Seat is nil on a host without a member.
	Seat *Seat
	// Damaged is a member that has lost its log or its certificate, and cannot start again.
	Damaged bool
	Running bool
	// View is nil unless the member has a vote and a quorum.
	View *View
	// Outdated is a member whose program or unit is to be changed, and Restart whether that stops it for a moment.
	Outdated, Restart bool
}

func (h Head) wanted() bool { return h.URL != "" }

// began reports whether the host has a member that has run.
func (h Head) began() bool { return h.Seat != nil && h.Seat.ID != 0 }

// Broken reports whether the member is to be built anew, given a quorum of the others.
func (h Head) Broken() bool {
	if !h.began() {
		return h.Damaged
	}
	return h.Damaged || h.Seat.Diverged || h.Seat.ShortStarts >= MaxShortStarts && !works(h)
}

// Heads is one observation.
type Heads []Head

func (hs Heads) those(is func(Head) bool) Heads {
	return slices.DeleteFunc(slices.Clone(hs), func(h Head) bool { return !is(h) })
}

func (hs Heads) first(is func(Head) bool) *Head {
	if i := slices.IndexFunc(hs, is); i >= 0 {
		return &hs[i]
	}
	return nil
}

func (hs Heads) names() (names []string) {
	for _, h := range hs {
		names = append(names, h.Name)
	}
	return names
}

func works(h Head) bool { return h.View != nil }

// holder is the head whose embedded store is the state. In a cluster without any state, it is the one to make that.
func (hs Heads) holder() *Head {
	if h := hs.first(func(h Head) bool { return h.wanted() && h.Embedded }); h != nil {
		return h
	}
	if hs.first(Head.began) != nil {
		return nil
	}
	return hs.first(Head.wanted)
}

// Stalled reports whether the state is in etcd, and no member has a quorum.
func (hs Heads) Stalled() bool {
	return hs.first(Head.began) != nil && hs.holder() == nil && hs.first(works) == nil
}

// Serving says how a head's server is to run before any step is taken.
type Serving int

const (
	// Later is a server that starts only after the steps, once the moms know of its host.
	// Were it to lead sooner, it would take their silence for the loss of their jobs.
	Later Serving = iota
	// OnEmbedded is the server of the one head that has the state.
	OnEmbedded
	// OnMember is one of several.
	OnMember
)

// Serving is that of the head with this name.
func (hs Heads) Serving(name string) Serving {
	if holder := hs.holder(); holder != nil {
		if holder.Name == name {
			return OnEmbedded
		}
		return Later
	}
	h := hs.first(func(h Head) bool { return h.Name == name })
	if h == nil || !h.began() {
		return Later
	}
	// If the heads from before are all gone, the newcomers are all that the cluster has.
	if h.Newcomer && hs.first(func(other Head) bool { return other.began() && !other.Newcomer }) != nil {
		return Later
	}
	return OnMember
}

// Health is how the members with a vote are.
type Health struct {
	Working []string `json:"working"`
	Failed  []string `json:"failed,omitempty"`
}

// Spare is how many more members may fail.
func (h Health) Spare() int { return len(h.Working) - majority(len(h.Working)+len(h.Failed)) }

func majority(voters int) int { return voters/2 + 1 }

// Health is nil if no member has a quorum.
func (hs Heads) Health() *Health {
	witness := hs.first(works)
	if witness == nil {
		return nil
	}
	health := new(Health)
	for _, m := range witness.View.voters() {
		if h := hs.hostOf(m); h != nil && works(*h) {
			health.Working = append(health.Working, m.Name)
		} else {
			health.Failed = append(health.Failed, m.Name)
		}
	}
	slices.Sort(health.Working)
	slices.Sort(health.Failed)
	return health
}

// hostOf is nil for a member that is on none of the heads. One that cannot be read is taken to have its member still.
func (hs Heads) hostOf(m Member) *Head {
	return hs.first(func(h Head) bool {
		if !h.Reached {
			return h.Name == m.Name
		}
		return h.began() && h.Seat.ID == m.ID
	})
}
