//go:build linux

package manual

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/torsion-hpc/torsion/cmd/internal/torsionnode"
)

// Commands is the one by which the packages and apply get the files.
func Commands() []*cobra.Command {
	return []*cobra.Command{{
		Use:    "manual SHARE",
		Short:  "Write the man pages and completions below a folder such as /usr/local/share",
		Args:   cobra.ExactArgs(1),
		Hidden: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			m := manual{share: args[0], version: cmd.Root().Version}
			return errors.Join(m.writeTorsion(cmd.Root()), m.writeTorsionNode(), m.writePage(storePage))
		},
	}}
}

type manual struct{ share, version string }

func (m manual) write(name, text string) error {
	path := filepath.Join(m.share, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

func (m manual) writePage(p page) error { return m.write("man/man1/"+p.name+".1", p.roff(m.version)) }

func (m manual) writeCompletions(name, bash, zsh, fish string) error {
	return errors.Join(
		m.write("bash-completion/completions/"+name, bash),
		m.write("zsh/site-functions/_"+name, zsh),
		m.write("fish/vendor_completions.d/"+name+".fish", fish),
	)
}

func (m manual) writeTorsion(root *cobra.Command) error {
	root.InitDefaultCompletionCmd()
	for _, p := range torsionPages(root) {
		if err := m.writePage(p); err != nil {
			return err
		}
	}
	var bash, zsh, fish strings.Builder
	if err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true)); err != nil {
		return err
	}
	return m.writeCompletions(root.Name(), bash.String(), zsh.String(), fish.String())
}

// writeTorsionNode covers the commands that have a link.
func (m manual) writeTorsionNode() error {
	index := page{
		name:    "torsion-node",
		summary: "the batch commands, the mom and the job supervisor",
		usage:   []string{"torsion-node COMMAND [arguments]"},
	}
	for _, c := range torsionnode.Commands() {
		if c.Internal {
			continue
		}
		p, err := nodePage(c)
		if err != nil {
			return err
		}
		if c.Slurm { // a page or a completion under its own name would replace a real Slurm's
			p.name = "torsion-" + p.name
			err = m.writePage(p)
		} else {
			err = errors.Join(m.writePage(p), m.writeCompletions(p.name, p.bash(), p.zsh(), p.fish()))
		}
		if err != nil {
			return err
		}
		index.commands = append(index.commands, entry{p.name, p.summary})
	}
	return m.writePage(index)
}

// storePage is written out, since making it from the commands would link etcd's server into torsion.
var storePage = page{
	name:    "torsion-store",
	summary: "a head's member of etcd",
	usage:   []string{"torsion-store [--state folder] COMMAND"},
	description: "With three or more names in server.hosts and no store.etcd, torsion apply runs this on each head, in the unit torsion-store. " +
		"The members keep the cluster's state, and reach each other on TCP port 15010.\n\n" +
		"To add, replace or mend a member, edit server.hosts if need be, and run torsion apply. torsion status and torsion doctor show which work.",
	options: []option{{long: "state", value: "folder", text: `the member's folder (default "/var/lib/torsion/store")`}},
	commands: []entry{
		{"members", "Print the members as JSON, or fail if this one has no quorum"},
		{"run", "Run the member, as the torsion-store unit does"},
	},
	related: []string{"torsion", "torsion-apply", "torsion-doctor"},
}
