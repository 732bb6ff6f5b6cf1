package provision

import (
	"context"
	_ "embed" // the scripts
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/provision/remote"
)

const pamFile = "/etc/pam.d/sshd"

var (
	//go:embed pam.sh
	pamScript string
	//go:embed sshd.sh
	sshdScript string
)

// Logins is a node's setting of who may log in. The zero value leaves that to the host.
type Logins struct {
	JobsOnly bool
	Groups   []string
	// OneSSHUser says that the files name the SSH user. Otherwise each administrator may have their own, and all are kept.
	OneSSHUser bool
}

// loginState is what a host has of that.
type loginState struct {
	pam string
	// unproven is a change of the file that was neither kept nor undone.
	unproven bool
	sshUID   int
	// obstacle is why PAM could not restrict logins there.
	obstacle error
}

// ObserveSSHD adds to the state whether sshd would obey the rules, if the role has any.
func (s *State) ObserveSSHD(ctx context.Context, c *remote.Conn, role Role) {
	if !role.Logins.JobsOnly {
		return
	}
	if _, err := c.Script(ctx, sshdScript, pamFile); err != nil {
		s.login.obstacle = fmt.Errorf("mom.login cannot take effect: %w. Nothing on this node is changed until that is mended, or mom.login is removed", err)
	}
}

// LoginObstacle is why the host cannot restrict logins as its role asks, if it cannot.
func (s *State) LoginObstacle() error { return s.login.obstacle }

// LoginChange is what sshd's PAM file needs.
type LoginChange struct {
	Steps []Step
	// Restricts is false for a change that takes the rules out.
	Restricts bool

	before, after string
}

// ChangeOfLogins compares a host with its role.
func ChangeOfLogins(s *State, role Role) *LoginChange {
	have := s.login
	c := &LoginChange{Restricts: role.Logins.JobsOnly, before: have.pam}
	installed := withoutLoginRules(have.pam) != have.pam
	if !c.Restricts && (installed || have.unproven) {
		c.Steps = []Step{{Write, pamFile, "logins no longer need a job"}}
	}
	if !c.Restricts {
		return c
	}
	uids := []int{have.sshUID}
	if !role.Logins.OneSSHUser {
		uids = append(uids, exemptUIDs(have.pam)...)
	}
	slices.Sort(uids)
	uids = slices.DeleteFunc(slices.Compact(uids), func(uid int) bool { return uid == 0 })
	c.after = withLoginRules(have.pam, exempt{uids, role.Logins.Groups})
	switch {
	case !installed:
		c.Steps = []Step{{Write, pamFile, "logins will need a job"}}
	case c.after != c.before:
		c.Steps = []Step{{Write, pamFile, "differs"}}
	case have.unproven:
		c.Steps = []Step{{Write, pamFile, "left over from an interrupted apply"}}
	}
	return c
}

// Make changes the file. New rules stay only if a second login, by dial, works under them. If this
// machine is cut off meanwhile, the host undoes them by itself.
func (c *LoginChange) Make(ctx context.Context, conn *remote.Conn, dial func(context.Context) (*remote.Conn, error)) error {
	if !c.Restricts {
		return removeLoginRules(ctx, conn)
	}
	// An interrupt must not leave the rules unproven.
	firm := context.WithoutCancel(ctx)
	_, err := conn.Script(firm, pamScript, "try", pamFile, digest([]byte(c.before)), base64.StdEncoding.EncodeToString([]byte(c.after)))
	if err != nil {
		return fmt.Errorf("write %s: %w", pamFile, err)
	}
	failure := logIn(ctx, dial)
	if failure == nil {
		if _, err := conn.Script(firm, pamScript, "keep", pamFile); err != nil {
			return fmt.Errorf("keep the new %s: %w", pamFile, err)
		}
		return nil
	}
	failure = fmt.Errorf("a second login failed under the new %s: %w", pamFile, failure)
	if _, err := conn.Script(firm, pamScript, "undo", pamFile); err != nil {
		return errors.Join(failure, fmt.Errorf("the host will undo the change within two minutes, since undoing it now failed: %w", err))
	}
	return fmt.Errorf("%w; the change was undone", failure)
}

func logIn(ctx context.Context, dial func(context.Context) (*remote.Conn, error)) error {
	second, err := dial(ctx)
	if err != nil {
		return err
	}
	defer second.Close()
	// sshd lets in a user whose session PAM has refused, and only fails each command.
	_, err = second.Run(ctx, nil, "true")
	return err
}

func removeLoginRules(ctx context.Context, conn *remote.Conn) error {
	if _, err := conn.Script(ctx, pamScript, "remove", pamFile, strings.TrimSpace(pamMark)); err != nil {
		return fmt.Errorf("take Torsion's lines out of %s: %w", pamFile, err)
	}
	return nil
}
