// Package account finds out who users are, including those that only LDAP or SSSD know.
package account

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
)

const (
	cacheFor      = 30 * time.Second
	lookupTimeout = 20 * time.Second
)

// ErrUnknown marks a user that this host does not know.
var ErrUnknown = errors.New("unknown user")

// User is an entry of the password database, with its groups.
type User struct {
	Name   string  `json:"name"`
	UID    uint32  `json:"uid"`
	Home   string  `json:"home,omitempty"`
	Shell  string  `json:"shell,omitempty"`
	Groups []Group `json:"groups"` // the primary one first
}

// Group is a group; one without a name goes by its number.
type Group struct {
	Name string `json:"name"`
	GID  uint32 `json:"gid"`
}

// GroupNames lists the user's groups, the primary one first.
func (u User) GroupNames() []string {
	names := make([]string, len(u.Groups))
	for i, g := range u.Groups {
		names[i] = g.Name
	}
	return names
}

// Directory looks users up and remembers them briefly. Its zero value is ready.
type Directory struct {
	// Known are found by name without a lookup.
	Known map[string]User

	mu      sync.Mutex
	entries map[string]*entry
}

type entry struct {
	expires time.Time
	result  func() (User, error)
}

// ByUID finds the user with a number.
func (d *Directory) ByUID(uid uint32) (User, error) {
	return d.find(strconv.FormatUint(uint64(uid), 10))
}

// ByName finds the user with a name.
func (d *Directory) ByName(name string) (User, error) {
	if u, ok := d.Known[name]; ok {
		return u, nil
	}
	u, err := d.find(name)
	if err == nil && u.Name != name { // getent reads "0" as a number
		return User{}, fmt.Errorf("%w %s", ErrUnknown, name)
	}
	return u, err
}

func (d *Directory) find(key string) (User, error) {
	d.mu.Lock()
	e := d.entries[key]
	if now := time.Now(); e == nil || now.After(e.expires) {
		if d.entries == nil {
			d.entries = map[string]*entry{}
		}
		e = &entry{now.Add(cacheFor), sync.OnceValues(func() (User, error) { return lookUp(key) })}
		d.entries[key] = e
	}
	d.mu.Unlock()

	u, err := e.result()
	if err != nil { // a user who is added next must be found at once
		d.mu.Lock()
		delete(d.entries, key)
		d.mu.Unlock()
	}
	return u, err
}

// lookUp asks getent and id, because a static program sees only the files in /etc.
func lookUp(key string) (User, error) {
	line, err := output(context.Background(), "getent", "passwd", "--", key)
	if notFound(err) {
		return User{}, fmt.Errorf("%w %s", ErrUnknown, key)
	} else if err != nil {
		return User{}, fmt.Errorf("look up user %s: %w", key, err)
	}
	fields := strings.Split(line, ":")
	if len(fields) != 7 {
		return User{}, fmt.Errorf("look up user %s: getent printed %q", key, line)
	}
	uid, err := strconv.ParseUint(fields[2], 10, 32)
	if err != nil {
		return User{}, fmt.Errorf("look up user %s: %w", key, err)
	}
	u := User{Name: fields[0], UID: uint32(uid), Home: fields[5], Shell: fields[6]}
	if home := os.Getenv(api.HomeVariable); home != "" && int(u.UID) == os.Geteuid() {
		u.Home = home
		if slices.Contains([]string{"nologin", "false"}, path.Base(u.Shell)) { // a service account, as in CI
			u.Shell = "/bin/sh"
		}
	}
	if u.Groups, err = groupsOf(u.Name); err != nil {
		return User{}, fmt.Errorf("look up the groups of %s: %w", u.Name, err)
	}
	return u, nil
}

func groupsOf(user string) ([]Group, error) {
	line, err := output(context.Background(), "id", "-G", "--", user)
	if err != nil {
		return nil, err
	}
	gids := strings.Fields(line)
	// Not id -Gn: its output is ambiguous when names have blanks, as Active Directory's do.
	entries, err := output(context.Background(), "getent", append([]string{"group"}, gids...)...)
	if err != nil && !notFound(err) {
		return nil, err
	}
	names := map[string]string{}
	for entry := range strings.Lines(entries) {
		if fields := strings.SplitN(entry, ":", 4); len(fields) == 4 {
			names[fields[2]] = fields[0]
		}
	}
	groups := make([]Group, len(gids))
	for i, text := range gids {
		gid, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		groups[i] = Group{text, uint32(gid)}
		if name, ok := names[text]; ok {
			groups[i].Name = name
		}
	}
	return groups, nil
}

// LookUpGroup finds a group by its name or number.
func LookUpGroup(ctx context.Context, name string) (Group, error) {
	line, err := output(ctx, "getent", "group", "--", name)
	if notFound(err) {
		return Group{}, fmt.Errorf("group %q is unknown", name)
	} else if err != nil {
		return Group{}, fmt.Errorf("look up group %q: %w", name, err)
	}
	fields := strings.SplitN(line, ":", 4)
	if len(fields) != 4 {
		return Group{}, fmt.Errorf("look up group %q: getent printed %.200q", name, line)
	}
	gid, err := strconv.ParseUint(fields[2], 10, 32)
	if err != nil {
		return Group{}, fmt.Errorf("look up group %q: %w", name, err)
	}
	return Group{fields[0], uint32(gid)}, nil
}

func output(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.WaitDelay = time.Second // a helper of the lookup may keep the pipe open
	out, err := cmd.Output()
	if err != nil && ctx.Err() != nil {
		return "", fmt.Errorf("%s gave no answer in %s", program, lookupTimeout)
	}
	return strings.TrimSuffix(string(out), "\n"), err
}

func notFound(err error) bool {
	var exit *exec.ExitError
	return errors.As(err, &exit) && exit.ExitCode() == 2
}
