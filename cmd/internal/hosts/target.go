package hosts

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/config"
	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// target is the flags that say which cluster a command is about, and how to reach it.
type target struct {
	reconcile.Options
	dir      string
	programs string
	json     bool
	person   person
}

func newTarget(cmd *cobra.Command) *target {
	t := &target{Options: reconcile.Options{Author: author(), Batch: 10, Patience: 30 * time.Second}, person: person{cmd: cmd}}
	cmd.Flags().StringVarP(&t.dir, "config", "c", ".", "the folder of the configuration")
	cmd.Flags().BoolVar(&t.json, "json", false, "report as JSON")
	cmd.Flags().BoolVar(&t.person.acceptNewKeys, "accept-new-host-keys", false, "trust and record SSH host keys that are not yet known")
	return t
}

// planning adds the flags that change what a plan says.
func (t *target) planning(cmd *cobra.Command) {
	t.withPrograms(cmd)
	cmd.Flags().BoolVar(&t.Prune, "prune", false, "drop all qmgr overrides")
	cmd.Flags().BoolVar(&t.Adopt, "adopt", false, "take over hosts that are installed under another name or for another server")
	t.forgetting(cmd)
}

func (t *target) withPrograms(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.programs, "programs", "", "the `folder` of the hosts' programs (default: that of this program)")
}

func (t *target) forgetting(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&t.Forget, "forget", nil, "give up on uninstalling these `hosts`")
}

func author() string {
	name := os.Getenv("USER")
	if me, err := user.Current(); err == nil {
		name = me.Username
	}
	host, _ := os.Hostname()
	return cmp.Or(os.Getenv("SUDO_USER"), name, "someone") + "@" + host
}

func (t *target) dialer(block spec.SSH) (*remote.Dialer, error) {
	return remote.NewDialer(block, t.dir, &t.person)
}

func (t *target) options() (reconcile.Options, error) {
	o := t.Options
	o.Folder = t.dir
	if o.Programs = t.programs; o.Programs != "" {
		return o, nil
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	o.Programs = filepath.Dir(self)
	return o, err
}

func (t *target) load() (*spec.Spec, spec.Files, error) { return config.Load(t.dir) }

// open loads the configuration. The session must be closed.
func (t *target) open() (*reconcile.Session, error) {
	config, files, err := t.load()
	if err != nil {
		return nil, err
	}
	dialer, err := t.dialer(config.SSH)
	if err != nil {
		return nil, err
	}
	o, err := t.options()
	if err != nil {
		return nil, err
	}
	return reconcile.Open(config, files, dialer, o)
}

// hostConfig is a server host's copy of the files.
const hostConfig = "/etc/torsion"

// nearby reports whether to ask a socket on this machine instead of going through SSH.
func (t *target) nearby(cmd *cobra.Command) bool {
	if os.Getenv(api.SocketVariable) != "" {
		return true
	}
	if dir, _ := filepath.Abs(t.dir); dir != hostConfig {
		if files, err := loader.Read(t.dir); len(files) > 0 || cmd.Flags().Changed("config") || err != nil && !errors.Is(err, os.ErrPermission) {
			return false
		}
	}
	_, serverErr := os.Stat(api.ServerSocket)
	_, momErr := os.Stat(api.MomSocket)
	return serverErr == nil || momErr == nil
}

// withServer runs use with the cluster's server. The session is nil if that is nearby.
func (t *target) withServer(cmd *cobra.Command, use func(*api.Client, *reconcile.Session) error) error {
	if t.nearby(cmd) {
		client, err := api.FromEnvironment()
		if err != nil {
			return err
		}
		return use(client, nil)
	}
	session, err := t.open()
	if errors.Is(err, loader.ErrNoFiles) {
		return fmt.Errorf("no cluster runs on this machine, %s is not set, and %w", api.SocketVariable, err)
	}
	if err != nil {
		return err
	}
	defer session.Close()
	client, err := session.Server(cmd.Context())
	if err != nil {
		return err
	}
	err = use(client, session)
	if refusal := new(api.Error); errors.As(err, &refusal) && refusal.Code == api.Unreachable {
		return fmt.Errorf("the server does not answer; torsion plan shows what its host lacks (%s)", oneLine(refusal.Cause))
	}
	return err
}

// Plainly leaves TORQUE's phrase out of a refusal that has a cause of its own.
func Plainly(err error) error {
	refusal, refused := errors.AsType[*api.Error](err)
	if refused && refusal.Code != api.Unreachable && refusal.Cause != "" {
		return errors.New(refusal.Cause)
	}
	return err
}

// Asking makes cmd a command that puts a question to the cluster's server, which it finds as torsion status does.
func Asking(cmd *cobra.Command, use func(client *api.Client, json bool) error) {
	t := newTarget(cmd)
	cmd.Long += whichServer
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return t.withServer(cmd, func(client *api.Client, _ *reconcile.Session) error { return use(client, t.json) })
	}
}

// oneLine makes what a host said safe for a line of a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ReplaceAll(strings.TrimSpace(text), "\n", "; "))
}
