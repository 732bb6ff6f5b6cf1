// Command manual writes man pages and shell completions from the built programs' own help.
package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

func main() {
	if len(os.Args) != 4 {
		fmt.Fprintln(os.Stderr, "usage: manual BIN SHARE VERSION")
		os.Exit(2)
	}
	m := manual{bin: os.Args[1], share: os.Args[2], version: os.Args[3]}
	if err := errors.Join(m.torsion(), m.links()); err != nil {
		fmt.Fprintln(os.Stderr, "manual:", err)
		os.Exit(1)
	}
}

type manual struct{ bin, share, version string }

// shells gives the place of a command's completions below share.
var shells = map[string]string{
	"bash": "bash-completion/completions/%s",
	"zsh":  "zsh/site-functions/_%s",
	"fish": "fish/vendor_completions.d/%s.fish",
}

func (m manual) run(program string, args ...string) (string, error) {
	out, err := exec.Command(filepath.Join(m.bin, program), args...).Output()
	if err != nil {
		err = fmt.Errorf("%s %s: %w", program, strings.Join(args, " "), err)
	}
	return string(out), err
}

func (m manual) write(name, text string) error {
	path := filepath.Join(m.share, name)
	return errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
}

func (m manual) writePage(h help) error { return m.write("man/man1/"+h.name+".1", h.roff(m.version)) }

func (m manual) torsion() error {
	for shell, place := range shells {
		script, err := m.run("torsion", "completion", shell)
		if err = errors.Join(err, m.write(fmt.Sprintf(place, "torsion"), script)); err != nil {
			return err
		}
	}
	return m.subcommand("")
}

// subcommand writes the page of a command of torsion, and those of the commands below it.
func (m manual) subcommand(summary string, path ...string) error {
	text, err := m.run("torsion", append(path, "--help")...)
	if err != nil {
		return err
	}
	h := parseHelp(strings.Join(append([]string{"torsion"}, path...), "-"), text)
	if summary != "" {
		h.summary, h.related = summary, []string{"torsion"}
	}
	for _, c := range h.commands {
		if c.term == "help" || c.term == "completion" {
			continue
		}
		if err := m.subcommand(c.text, append(path, c.term)...); err != nil {
			return err
		}
		h.related = append(h.related, h.name+"-"+c.term)
	}
	return m.writePage(h)
}

// links writes the pages and completions of the commands that torsion-node answers to.
func (m manual) links() error {
	names, err := m.run("torsion-node", "--links")
	if err != nil {
		return err
	}
	index := help{name: "torsion-node", summary: "the batch commands, the mom and the job supervisor", usage: []string{"torsion-node COMMAND [arguments]"}}
	for name := range strings.FieldsSeq(names) {
		text, err := m.run("torsion-node", name, "--help")
		if err != nil {
			return err
		}
		h := parseHelp(name, text)
		h.related, index.commands = []string{"torsion-node", "torsion"}, append(index.commands, entry{name, h.summary})
		for shell, place := range shells {
			err = errors.Join(err, m.write(fmt.Sprintf(place, name), h.completions(shell)))
		}
		if err = errors.Join(err, m.writePage(h)); err != nil {
			return err
		}
	}
	return m.writePage(index)
}
