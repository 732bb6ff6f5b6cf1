package provision

import (
	"context"
	"crypto/rand"
	_ "embed" // the script
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/provision/remote"
)

// Clock is how far a host's clock is ahead of this machine's, give or take Doubt.
type Clock struct{ Ahead, Doubt time.Duration }

// ReadClock times one exchange with a command that is already running, so that the login does not count.
func ReadClock(ctx context.Context, c *remote.Conn) (Clock, error) {
	stream, err := c.Start("sh", "-c", "while read line; do date +%s%N; done")
	if err != nil {
		return Clock{}, err
	}
	defer stream.Close()
	defer context.AfterFunc(ctx, func() { stream.Close() })()
	var clock Clock
	for range 2 {
		var nanoseconds int64
		sent := time.Now()
		_, _ = fmt.Fprintln(stream) // a failure shows on reading
		if _, err := fmt.Fscanln(stream, &nanoseconds); err != nil {
			return Clock{}, fmt.Errorf("read the clock: %w", err)
		}
		half := time.Since(sent) / 2
		clock = Clock{time.Unix(0, nanoseconds).Sub(sent.Add(half)), half}
	}
	return clock, nil
}

// Account is a user as one host knows it.
type Account struct {
	Name     string
	UID, GID int
	Shell    string
}

// Accounts looks up users by name through NSS, or without names lists all that NSS will.
func Accounts(ctx context.Context, c *remote.Conn, names ...string) ([]Account, error) {
	const notFound = 123 // of xargs, when getent misses some
	output, err := c.Run(ctx, []byte(strings.Join(names, "\x00")), "xargs", "-0", "getent", "--", "passwd")
	if err != nil && !remote.HasStatus(err, notFound) {
		return nil, fmt.Errorf("look up users: %w", err)
	}
	var accounts []Account
	for line := range strings.Lines(output) {
		if fields := strings.Split(strings.TrimSpace(line), ":"); len(fields) == 7 {
			uid, _ := strconv.Atoi(fields[2])
			gid, _ := strconv.Atoi(fields[3])
			accounts = append(accounts, Account{fields[0], uid, gid, fields[6]})
		}
	}
	return accounts, nil
}

// IsPerson tells people from system accounts, by the conventions of the distributions.
func (a Account) IsPerson() bool {
	const firstUID, nobody = 1000, 65534
	return a.UID >= firstUID && a.UID != nobody && !slices.Contains([]string{"nologin", "false"}, path.Base(a.Shell))
}

// Mark is an empty file that shows whether two hosts see one folder.
type Mark struct {
	// Path is below the folder. Owner is the uid that could write it: a file server may not let root.
	Path, Owner string
}

//go:embed mark.sh
var markScript string

// PutMark writes a mark below dir, and returns how to remove it.
func PutMark(ctx context.Context, c *remote.Conn, dir string) (Mark, func(), error) {
	output, err := c.Script(ctx, markScript, dir, ".torsion-doctor-"+rand.Text())
	if err != nil {
		return Mark{}, nil, err
	}
	var m Mark
	m.Owner, m.Path, _ = strings.Cut(strings.TrimSuffix(output, "\n"), " ")
	return m, func() {
		_, _ = m.asOwner(context.WithoutCancel(ctx), c, "rm", "-f", path.Join(dir, m.Path)) // at worst an empty file stays
	}, nil
}

// SeenIn reports whether the host has the mark below dir.
func (m Mark) SeenIn(ctx context.Context, c *remote.Conn, dir string) (bool, error) {
	_, err := m.asOwner(ctx, c, "test", "-e", path.Join(dir, m.Path))
	if remote.HasStatus(err, 1) {
		return false, nil
	}
	return err == nil, err
}

func (m Mark) asOwner(ctx context.Context, c *remote.Conn, words ...string) (string, error) {
	return c.Script(ctx, `timeout -s KILL 20 setpriv --reuid "$@"`, append([]string{m.Owner}, words...)...)
}
