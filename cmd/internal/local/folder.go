package local

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/torsion-hpc/torsion/runtime/api"
)

const defaultConfig = `package cluster

server: defaultQueue: "batch"
nodes: %q: np: "auto"
queues: batch: {}
usecp: [{host: "*", from: "/", to: "/"}]
`

// maxSocketPath is a little under the kernel's limit.
const maxSocketPath = 100

// folder is the state folder, locked, with the paths that the daemons are given.
type folder struct {
	state, config, socket, bin string
	torsion, torsionNode       string

	lock      *os.File
	temporary []string
	// stateIsTemporary is whether no later run will find the state folder.
	stateIsTemporary bool
}

func prepare(o Options) (_ *folder, err error) {
	f := new(folder)
	defer func() {
		if err != nil {
			err = errors.Join(err, f.release())
		}
	}()
	if err := f.claimState(o.State); err != nil {
		return nil, err
	}
	if f.socket = filepath.Join(f.state, "torsion.sock"); len(f.socket) > maxSocketPath {
		short, err := f.makeTemporary("/tmp")
		if err != nil {
			return nil, err
		}
		f.socket = filepath.Join(short, "torsion.sock")
	}
	return f, errors.Join(f.chooseConfig(o.Config), f.lendHome(), f.linkCommands())
}

// makeTemporary makes a folder that other users can enter, since root runs their jobs too.
func (f *folder) makeTemporary(parent string) (string, error) {
	dir, err := os.MkdirTemp(parent, "torsion-")
	if err != nil {
		return "", err
	}
	f.temporary = append(f.temporary, dir)
	return dir, os.Chmod(dir, 0o755)
}

func (f *folder) claimState(dir string) (err error) {
	if dir == "" {
		f.stateIsTemporary = true
		dir, err = f.makeTemporary("")
	} else {
		err = os.MkdirAll(dir, 0o755)
	}
	if err != nil {
		return err
	}
	if f.state, err = filepath.Abs(dir); err != nil {
		return err
	}
	if f.lock, err = os.OpenFile(filepath.Join(f.state, "lock"), os.O_CREATE|os.O_RDWR, 0o600); err != nil {
		return err
	}
	if err := syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		return fmt.Errorf("%s is in use by another torsion local: %w", f.state, err)
	}
	return nil
}

func (f *folder) chooseConfig(dir string) (err error) {
	if dir != "" {
		f.config, err = filepath.Abs(dir)
		return err
	}
	f.config = filepath.Join(f.state, "config")
	return errors.Join(os.MkdirAll(f.config, 0o755),
		os.WriteFile(filepath.Join(f.config, "cluster.cue"), fmt.Appendf(nil, defaultConfig, HostName()), 0o644))
}

// lendHome gives jobs somewhere to start if their user has no home, as a container's may not.
func (f *folder) lendHome() error {
	me, err := user.LookupId(strconv.Itoa(os.Geteuid()))
	if err != nil || os.Getenv(api.HomeVariable) != "" {
		return nil // a user of LDAP is not in the file that this reads
	}
	if _, err := os.Stat(me.HomeDir); err == nil {
		return nil
	}
	home := filepath.Join(f.state, "home")
	return errors.Join(os.MkdirAll(home, 0o700), os.Setenv(api.HomeVariable, home))
}

// linkCommands makes the folder that goes on PATH, since go install makes no links.
func (f *folder) linkCommands() (err error) {
	if f.torsion, err = os.Executable(); err != nil {
		return err
	}
	program := filepath.Join(filepath.Dir(f.torsion), "torsion-node")
	names, err := exec.Command(program, "--links", "--slurm-links").Output()
	if err != nil {
		return fmt.Errorf("torsion-node must be installed beside torsion: %w", err)
	}
	f.bin = filepath.Join(f.state, "bin")
	f.torsionNode = filepath.Join(f.bin, "torsion-node")
	if err := os.MkdirAll(f.bin, 0o755); err != nil {
		return err
	}
	if filepath.Dir(f.torsion) == f.bin {
		return fmt.Errorf("the state folder %s holds the programs themselves: choose another", f.state)
	}
	place := link
	if os.Geteuid() == 0 { // other users must be able to run it, even if it is in root's home
		place = copyProgram
	}
	err = errors.Join(place(program, f.torsionNode), link(f.torsion, filepath.Join(f.bin, "torsion")))
	for name := range strings.FieldsSeq(string(names)) {
		err = errors.Join(err, link("torsion-node", filepath.Join(f.bin, name)))
	}
	return err
}

func link(target, path string) error {
	_ = os.Remove(path) // left by an earlier run, if at all
	return os.Symlink(target, path)
}

func copyProgram(source, path string) error {
	program, err := os.ReadFile(source)
	if err != nil {
		return err
	}
	_ = os.Remove(path) // an earlier run's supervisor may still be running it
	return os.WriteFile(path, program, 0o755)
}

// keepState spares a temporary state folder, which is the first one made, from release.
func (f *folder) keepState() { f.temporary = f.temporary[1:] }

func (f *folder) release() (err error) {
	if f.socket != "" { // clients then fail at once, instead of waiting for a restart
		_ = os.Remove(f.socket)
	}
	for _, dir := range f.temporary {
		err = errors.Join(err, os.RemoveAll(dir))
	}
	if f.lock != nil {
		f.lock.Close()
	}
	return err
}
