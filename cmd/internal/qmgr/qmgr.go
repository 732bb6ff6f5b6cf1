package qmgr

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"slices"
	"strings"

	"golang.org/x/term"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
)

const usage = `Show or change the server's, the queues' and the nodes' settings. Without -c, commands are read
from standard input. A change takes effect at once, and is kept as an override of the
configuration's files. "qmgr -c help" lists the commands and attributes.

  qmgr -c 'print server'
  qmgr -c 'create queue long queue_type = execution, enabled = true, started = true'
  qmgr -c 'set queue long resources_max.walltime = 72:00:00'`

const (
	// failed is the status after any error in a command.
	failed = 2
	// maxScript bounds the bytes on standard input.
	maxScript = 16 << 20
)

// interpreter runs commands.
type interpreter struct {
	*session
	abort, echo, checkOnly, silent bool

	failures int
	done     bool
	// ahead is the queues that the script has yet to create, and early those created before their turn.
	ahead, early map[string]bool
}

func runQmgr(ctx context.Context, c *cli.Call) error {
	in := &interpreter{ahead: map[string]bool{}, early: map[string]bool{}}
	c.Flags.SetInterspersed(false)
	commands := c.Flags.StringArrayP("command", "c", nil, "run this `command` instead of reading standard input")
	c.Flags.BoolVarP(&in.abort, "abort", "a", false, "stop at the first error")
	c.Flags.BoolVarP(&in.echo, "echo", "e", false, "print each command")
	c.Flags.BoolVarP(&in.checkOnly, "no-execute", "n", false, "only check the syntax")
	c.Flags.BoolVarP(&in.silent, "silent", "z", false, "print no errors")
	operands, err := c.Parse()
	if err != nil {
		return err
	}
	if in.session, err = connect(c); err != nil {
		return err
	}
	script := strings.Join(*commands, "\n")
	// Guides print "qmgr -c set server ..." without its quotes, or with ones that a shell does not know.
	if len(*commands) == 1 && len(operands) > 0 && !strings.ContainsAny(script, " \t") {
		script, operands = strings.Join(append(*commands, operands...), " "), nil
	}
	if len(operands) > 1 {
		return c.Misuse("put the whole command in quotes, and options before the server")
	}
	if len(operands) == 1 {
		if err := in.checkServer(ctx, operands[0]); err != nil {
			return err
		}
	}
	if len(*commands) > 0 {
		err = in.runScript(ctx, unquote(script))
	} else {
		err = in.runInput(ctx)
	}
	if err == nil && in.failures > 0 {
		return &cli.Exit{Status: failed}
	}
	return err
}

func unquote(script string) string {
	if strings.IndexAny(script, "‘’“”") == 0 {
		return strings.Trim(script, "‘’“”")
	}
	return script
}

func (in *interpreter) runInput(ctx context.Context) error {
	fmt.Fprintln(in.Stdout, "Max open servers: 9") // scripts that read TORQUE's qmgr skip this line
	if term.IsTerminal(int(os.Stdin.Fd())) {
		return in.run(ctx, attribute.Lines(prompter{in.Call}))
	}
	script, err := io.ReadAll(io.LimitReader(os.Stdin, maxScript+1))
	if err != nil {
		return err
	}
	if len(script) > maxScript {
		return in.Failf(failed, "the script is larger than %d MiB", maxScript>>20)
	}
	in.echo = true
	return in.runScript(ctx, string(script))
}

// prompter asks for each line that it reads from the terminal.
type prompter struct{ *cli.Call }

func (p prompter) Read(line []byte) (int, error) {
	fmt.Fprint(p.Stdout, "Qmgr: ")
	if err := p.Stdout.Flush(); err != nil {
		return 0, err
	}
	return os.Stdin.Read(line)
}

func (in *interpreter) runScript(ctx context.Context, script string) error {
	for line, err := range attribute.Lines(strings.NewReader(script)) {
		if err != nil {
			return in.Failf(failed, "%v", err)
		}
		statements, _ := attribute.Parse(line.Text) // an error is reported in its turn
		for _, st := range statements {
			if st.Verb == attribute.Create && st.Object == attribute.Queue && len(st.Names) == 1 {
				in.ahead[st.Names[0]] = true
			}
		}
	}
	return in.run(ctx, attribute.Lines(strings.NewReader(script)))
}

func (in *interpreter) run(ctx context.Context, lines iter.Seq2[attribute.Line, error]) error {
	for line, err := range lines {
		if err != nil {
			return in.Failf(failed, "%v", err)
		}
		if in.echo && line.Text != "" {
			fmt.Fprintln(in.Stdout, line.Text)
		}
		statements, err := attribute.Parse(line.Text)
		if err != nil {
			in.fail("qmgr: %v", err)
		}
		for _, st := range statements {
			if err := in.executeEach(ctx, st); err != nil {
				return err
			}
			if in.done {
				break
			}
		}
		if in.done {
			break
		}
	}
	return nil
}

func (in *interpreter) fail(format string, args ...any) {
	in.failures++
	in.done = in.abort
	in.warn(format, args...)
}

func (in *interpreter) warn(format string, args ...any) {
	if !in.silent {
		_ = in.Stdout.Flush() // so that it follows its command; a failure shows again at the end
		fmt.Fprintf(in.Stderr, format+"\n", args...)
	}
}

func (in *interpreter) execute(ctx context.Context, st attribute.Statement) error {
	switch {
	case st.Verb == attribute.Quit:
		in.done = true
	case st.Verb == attribute.Help:
		printHelp(in.Stdout)
	case in.checkOnly:
	case st.Verb == attribute.Active:
		return in.activate(ctx, st)
	case st.Verb == attribute.List || st.Verb == attribute.Print:
		return in.show(ctx, st)
	default:
		if err := in.createNamedQueues(ctx, st); err != nil {
			return err
		}
		return in.change(ctx, st)
	}
	return nil
}

// createNamedQueues lets a script route to a queue that it creates further down, as TORQUE's dumps do.
func (in *interpreter) createNamedQueues(ctx context.Context, st attribute.Statement) error {
	if st.Verb == attribute.Create && st.Object == attribute.Queue {
		delete(in.ahead, st.Names[0])
	}
	for _, as := range st.Attributes {
		if !slices.Contains([]string{"route_destinations", "default_queue"}, strings.ToLower(as.Name)) {
			continue
		}
		for name := range strings.SplitSeq(as.Value, ",") {
			if name, _, _ = strings.Cut(strings.TrimSpace(name), "@"); !in.ahead[name] {
				continue
			}
			delete(in.ahead, name)
			_, err := in.client.Edit(ctx, attribute.Queue.Creation(name)...)
			if refusal, ok := errors.AsType[*api.Error](err); err != nil && (!ok || refusal.Code != api.QueueExists) {
				return err
			}
			in.early[name] = err == nil
		}
	}
	return nil
}

func printHelp(w io.Writer) {
	fmt.Fprint(w, `create  queue|node NAME [ATTRIBUTE = VALUE, ...]
delete  queue|node NAME
set     server|queue|node [NAME] ATTRIBUTE =|+=|-= VALUE, ...
unset   server|queue|node [NAME] ATTRIBUTE, ...
list    server|queue|node [NAME] [ATTRIBUTE, ...]
print   server|queue|node [NAME]     the same, as commands
active  queue|node NAME              the one meant where no NAME is given
quit

Words may be cut to their first letter. NAME may be a list, or @default for all.
`)
	for _, o := range []attribute.Object{attribute.Server, attribute.Queue, attribute.Node} {
		names := o.Names()
		if o == attribute.Node {
			names = append(names, "state", "note")
		}
		fmt.Fprintf(w, "\nAttributes of a %s:\n", o)
		for row := range slices.Chunk(names, 4) {
			fmt.Fprintf(w, "  %s\n", strings.Join(row, ", "))
		}
	}
}
