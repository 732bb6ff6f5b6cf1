package provision

import (
	"context"
	_ "embed" // the script
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/quorum"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// The heads' own etcd has a member on each, which the unit Store runs.

//go:embed store.sh
var storeScript string

const (
	// StoreDir is the member's folder.
	StoreDir = stateDir + "/store"
	// MemberSocket is where it serves the server on its host.
	MemberSocket = StoreDir + "/" + quorum.SocketFile
	// theStore is the object of a Join.
	theStore = "the heads' store"
	// moveTimeout is how long a server may take to start if it moves the state first.
	moveTimeout = time.Hour
)

// storeState is what a host has of a member.
type storeState struct {
	seat    *quorum.Seat
	damaged bool
	view    *quorum.View
}

// parseStore takes a record that cannot be read for that of a member which has not begun.
func parseStore(traces, whole bool, seat, view []byte) (s storeState) {
	if !traces {
		return s
	}
	s.seat = new(quorum.Seat)
	if json.Unmarshal(seat, s.seat) != nil {
		s.seat = new(quorum.Seat)
	}
	s.damaged = !whole
	if json.Unmarshal(view, &s.view) != nil || s.seat.ID == 0 {
		s.view = nil
	}
	return s
}

// HasMember reports whether the host has a member that has run.
func (s *State) HasMember() bool { return s.store.seat != nil && s.store.seat.ID != 0 }

// HasQuorum reports whether that member works.
func (s *State) HasQuorum() bool { return s.store.view != nil }

// FellowHeads is the hosts that this one knows as heads.
func (s *State) FellowHeads() []string {
	names := slices.Clone(s.Member.Servers)
	if s.store.view != nil {
		for _, m := range s.store.view.Members {
			names = append(names, m.Name)
		}
	}
	return names
}

// Head is what bears on a change of heads, but for the name, the URL and what is outdated.
func (s *State) Head() quorum.Head {
	return quorum.Head{
		Reached:  true,
		Embedded: s.Embedded,
		Server:   s.units[Server].text != "" || s.Running(Server),
		Newcomer: s.AccountingDue && !s.Running(Server),
		Seat:     s.store.seat,
		Damaged:  s.store.damaged,
		Running:  s.Running(Store),
		View:     s.store.view,
	}
}

// StoreChange is what a head's member needs. With seat, it is a new member.
func StoreChange(s *State, role Role, r *Release, seat bool) *Change {
	if seat {
		bare := *s
		bare.programs = nil
		bare.units = nil
		s = &bare
	}
	c := &Change{daemon: Store, role: role, release: r, before: s}
	c.compareProgram(StoreProgram)
	c.compareUnit(Store)
	if seat {
		c.add(Join, theStore, "")
	}
	c.compareDaemon(StoreProgram)
	return c
}

// Restarts reports whether the change starts its daemon afresh.
func (c *Change) Restarts() bool { return c.restarts() }

func (m *maker) takeSeat(ctx context.Context) error {
	key, err := storeCommand(ctx, m.conn, nil, "key")
	if err != nil {
		return fmt.Errorf("make the member's key: %w", err)
	}
	seat, credentials, err := m.Seat(ctx, api.Enrolment{PublicKey: key})
	if err != nil {
		return err
	}
	seatText, _ := json.Marshal(seat) // strings and numbers
	credentialsText, _ := json.Marshal(credentials)
	_, err = storeCommand(ctx, m.conn, append(seatText, credentialsText...), "install")
	return err
}

func storeCommand(ctx context.Context, c *remote.Conn, input []byte, args ...string) (string, error) {
	return c.Run(ctx, input, append([]string{StoreProgram.link(), "--state", StoreDir}, args...)...)
}

// AddMember has a head's member list a new one, and returns all members.
func AddMember(ctx context.Context, through *remote.Conn, url string) ([]quorum.Member, error) {
	output, err := storeCommand(ctx, through, nil, "add", url)
	if err != nil {
		return nil, fmt.Errorf("add it to the store's members: %w", err)
	}
	var view quorum.View
	err = json.Unmarshal([]byte(output), &view)
	return view.Members, err
}

// PromoteMember gives a member its vote, once it has caught up.
func PromoteMember(ctx context.Context, through *remote.Conn, id uint64) error {
	_, err := storeCommand(ctx, through, nil, "promote", strconv.FormatUint(id, 10))
	return err
}

// RemoveMember takes a member off the list.
func RemoveMember(ctx context.Context, through *remote.Conn, id uint64) error {
	_, err := storeCommand(ctx, through, nil, "remove", strconv.FormatUint(id, 10))
	return err
}

// AwaitQuorum returns once the host's member works.
func AwaitQuorum(ctx context.Context, c *remote.Conn) error {
	for {
		_, err := storeCommand(ctx, c, nil, "members")
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return errors.New("it has no quorum")
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// StartMember starts a host's member as it is installed.
func StartMember(ctx context.Context, c *remote.Conn) error {
	return withSystemd(c, func(systemd manager) error {
		if err := systemd.run(ctx, systemd.StartUnitContext, Store); err != nil {
			return &StartError{Unit: Store, Cause: err}
		}
		return nil
	})
}

// DropMember uninstalls a host's member. With keep, its data goes to a replaced- folder among the server's.
func DropMember(ctx context.Context, c *remote.Conn, keep bool) error {
	aside := ""
	if keep {
		aside = serverState + time.Now().Format("/replaced-20060102-150405.000")
	}
	return withSystemd(c, func(systemd manager) error {
		if err := systemd.stop(ctx, Store); err != nil {
			return err
		}
		if _, err := c.Script(ctx, storeScript, append([]string{StoreDir, aside, StoreProgram.link()}, Store.traces()...)...); err != nil {
			return err
		}
		return systemd.ReloadContext(ctx)
	})
}

// DropServer ends a host's time as a server.
func DropServer(ctx context.Context, c *remote.Conn) error {
	return withSystemd(c, func(systemd manager) error { return (&maker{conn: c, systemd: systemd}).dropServer(ctx) })
}

func withSystemd(c *remote.Conn, use func(manager) error) error {
	systemd, err := dialSystemd(c)
	if err != nil {
		return err
	}
	defer systemd.Close()
	return use(systemd)
}

// CheckPeer says why a head cannot reach another's member, if it can tell.
func CheckPeer(ctx context.Context, c *remote.Conn, address string) error {
	err := connect(ctx, c, address, spec.StorePort)
	if err == nil || errors.Is(err, errUntried) {
		return nil
	}
	return fmt.Errorf("cannot connect to port %d of %s, which the heads' store needs: %w", spec.StorePort, address, err)
}
