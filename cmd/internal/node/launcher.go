package node

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
)

// statusNoLaunch is rsh's and ssh's for a failure of their own.
const statusNoLaunch = 255

func launcher() cli.Command {
	return cli.Command{Name: api.Launcher, Usage: "[-n] HOST COMMAND...", Run: runLauncher,
		Help: `Runs a shell command on one of the job's nodes, as rsh would, but inside the job and with
the caller's environment. mpirun calls it by itself. Options of rsh and ssh are skipped.

  pbs_tmrsh n02 'df -h $TMPDIR'`}
}

func runLauncher(ctx context.Context, c *cli.Call) error {
	if len(c.Args) == 1 && (c.Args[0] == "--help" || c.Args[0] == "--version") {
		_, err := c.Parse()
		return err
	}
	words, quietBefore := skipOptions(c.Args)
	if len(words) == 0 {
		return c.Misuse("no host named")
	}
	host := words[0][strings.LastIndexByte(words[0], '@')+1:]
	words, quietAfter := skipOptions(words[1:]) // rsh takes options after the host too
	if len(words) == 0 {
		return c.Misuse("no command")
	}
	var stdin io.Reader = os.Stdin
	if quietBefore || quietAfter {
		stdin = nil
	}
	status, err := launch(ctx, host, strings.Join(words, " "), stdin)
	if err != nil {
		return c.Failf(statusNoLaunch, "%v", err)
	}
	return &cli.Exit{Status: status}
}

func launch(ctx context.Context, host, line string, stdin io.Reader) (int, error) {
	a, err := thisJob()
	if err != nil {
		return 0, err
	}
	// A script may have pointed PBS_NODEFILE at a file of its own, so the server has the last word.
	if slot, err := a.slotOn(host); err == nil {
		host = a.slots[slot]
	}
	// The environment goes along because the script has loaded modules that the far daemon needs too.
	task := api.Task{Node: host, Words: asBytes([]string{line}), Shell: true, Variables: asBytes(os.Environ())}
	return a.run(ctx, task, stdin, os.Stdout, os.Stderr)
}

// skipOptions drops leading options, and reports whether -n was among them.
func skipOptions(words []string) (rest []string, noInput bool) {
	for len(words) > 0 && strings.HasPrefix(words[0], "-") {
		option := words[0]
		words, noInput = words[1:], noInput || option == "-n"
		if option == "--" {
			break
		}
		if slices.Contains([]string{"-l", "-o", "-p", "-i", "-F"}, option) && len(words) > 0 {
			words = words[1:]
		}
	}
	return words, noInput
}
