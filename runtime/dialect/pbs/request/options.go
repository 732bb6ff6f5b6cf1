package request

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// option is one letter of qsub or qalter. It takes a value if its help names one in backquotes.
type option struct {
	letter, name, help string
	apply              func(r *Request, text string) error
}

// sharedOptions are those of both qsub and qalter.
func sharedOptions() []option {
	return []option{
		{"N", "name", "the job's `NAME`", func(r *Request, s string) error { r.given.Name = cmp.Or(s, "none"); return nil }},
		{"l", "resources", "a `LIST` such as nodes=2:ppn=8,walltime=1:00:00,mem=4gb", (*Request).addResources},
		{"o", "output", "the file or folder for standard output, `[HOST:]PATH`", func(r *Request, s string) error { return need(&r.stdout, s) }},
		{"e", "error", "the same for standard error, `[HOST:]PATH`", func(r *Request, s string) error { return need(&r.stderr, s) }},
		{"j", "join", "`oe|eo|n`: put both streams in the output file, or in the error file", func(r *Request, s string) error { return need(&r.given.Join, s) }},
		{"k", "keep", "`o|e|oe|n`: write these streams straight to the home folder", (*Request).setKeep},
		{"a", "after", "start no earlier than `TIME`, [[[[CC]YY]MM]DD]hhmm[.SS]", func(r *Request, s string) (err error) {
			r.given.After, err = ParseTime(s, r.now)
			return err
		}},
		{"A", "account", "the `ACCOUNT` to charge", func(r *Request, s string) error { r.given.Account = s; return nil }},
		{"p", "priority", "a `NUMBER` from -1024 to 1023", (*Request).setPriority},
		{"r", "rerun", "`y|n`: whether the job may be started again", (*Request).setRerun},
		{"m", "mail", "`POINTS` at which to send mail: a abort, b begin, e end, f failure, j for each element too; or n", (*Request).setMailPoints},
		{"M", "mail-to", "a `LIST` of mail addresses", (*Request).setMailUsers},
		{"S", "shell", "the `PATH` of the login shell", (*Request).setShell},
		{"K", "kill-delay", "`SECONDS` between TERM and KILL", func(r *Request, s string) error {
			delay, err := resource.ParseDuration(s)
			r.given.KillDelay = &delay
			return err
		}},
		{"n", "exclusive", "take whole nodes", func(r *Request, _ string) error { r.given.Exclusive = true; return nil }},
		{"f", "fault-tolerant", "survive the loss of a node other than the first", func(r *Request, _ string) error { r.given.FaultTolerant = true; return nil }},
		{"W", "attribute", "`NAME=VALUE`: depend, stagein, stageout, group_list, umask, x or block", (*Request).addAttributes},
		{"c", "checkpoint", "`OPTIONS`, with no effect: jobs are never checkpointed", (*Request).acceptCheckpoint},
	}
}

func submitOptions() []option {
	return append(sharedOptions(), []option{
		{"q", "queue", "the `QUEUE[@SERVER]`", func(r *Request, s string) error {
			r.given.Queue, r.Server, _ = strings.Cut(s, "@")
			return nil
		}},
		{"t", "array", "make an array of these `INDICES`, such as 1-100,200; %N lets N run at once", (*Request).setArray},
		{"J", "range", "make an array of this `RANGE`, such as 1-99 or, with a step, 1-99:2", (*Request).setProArray},
		{"h", "hold", "submit with a user hold", func(r *Request, _ string) error { r.Hold = true; return nil }},
		{"d", "directory", "start in `DIR`, which is also PBS_O_WORKDIR", func(r *Request, s string) error { return need(&r.initDir, s) }},
		{"w", "workdir", "make `DIR` PBS_O_WORKDIR, but start in the home folder", func(r *Request, s string) error { return need(&r.workDir, s) }},
		{"v", "variables", "a `LIST` of NAME=VALUE, or NAME to copy one", (*Request).addVariables},
		{"V", "environment", "copy the whole environment", func(r *Request, _ string) error { r.exportAll = true; return nil }},
		{"F", "arguments", "the script's `ARGUMENTS`, quoted as for a shell", (*Request).setArguments},
		{"I", "interactive", "run a shell on this terminal", func(r *Request, _ string) error { r.Interactive = true; return nil }},
		{"x", "command", "with -I, run the operand instead of a shell", func(r *Request, _ string) error { r.Command = true; return nil }},
		{"z", "quiet", "do not print the job's id", func(r *Request, _ string) error { r.Quiet = true; return nil }},
		{"C", "prefix", "directives begin with `PREFIX` instead of #PBS; '' ignores them", func(*Request, string) error { return nil }}, // read with Last
		{"u", "user", "submit as `USER` (managers only)", func(r *Request, s string) error {
			user := s // only the server can tell user@host from user@domain
			if first, _, _ := strings.Cut(s, ","); strings.Contains(first, "@") {
				user = first
			}
			r.OrAccount = false
			return need(&r.As, user)
		}},
		{"P", "proxy", "from a manager the user to submit as, from others the account: `NAME`", (*Request).setProxy},
		{"b", "retry", "keep trying an absent server for `SECONDS`; if negative, for ever", func(r *Request, s string) error {
			patience, err := ParsePatience(s)
			r.Patience = &patience
			return err
		}},
		{"i", "idle-limit", "a `NUMBER`, with no effect: waiting elements cost nothing", func(_ *Request, s string) error {
			_, err := parseNumber(s)
			return err
		}},
		{"X", "x11", "with -I, let the job's programs use this X11 display", func(r *Request, _ string) error { r.given.X11 = true; return nil }},
		{"E", "node-exclusive", "the same as -n", func(r *Request, _ string) error { r.given.Exclusive = true; return nil }},
		absent("L", "numa", "a NUMA request (use -l nodes=N:ppn=M)"),
		absent("D", "root", "changing the root folder"),
		absent("T", "prologue", "choosing one of the site's prologues (for your own, use -l prologue=)"),
		absent("R", "remove", "removing the output of a job that succeeds"),
	}...)
}

func alterOptions() []option {
	return append(sharedOptions(), []option{
		{"t", "array", "only these `INDICES` of an array; %N changes its slot limit", (*Request).setElements},
		{"h", "hold", "the job's `HOLDS`: letters of u, o and s, or n", func(r *Request, s string) error {
			holds, err := job.ParseHolds(s)
			r.Holds = &holds
			return err
		}},
		absent("u", "user", "changing a job's owner"),
		absent("v", "variables", "changing a job's variables"),
		absent("x", "exec-host", "setting exec_host (use -l hostlist=, or qrun -H)"),
		absent("L", "numa", "a NUMA request"),
	}...)
}

// absent is an option that is refused by name, and left out of the help.
func absent(letter, name, what string) option {
	return option{letter, name, "`X`", func(*Request, string) error {
		return &Misuse{2, "-" + letter + " is not supported", what + " is not available in Torsion"}
	}}
}

// DeclareSubmit adds qsub's options to flags. Parsing appends to the result.
func DeclareSubmit(flags *pflag.FlagSet) *[]Setting { return declare(flags, submitOptions()) }

// DeclareAlter adds qalter's options to flags. Parsing appends to the result.
func DeclareAlter(flags *pflag.FlagSet) *[]Setting { return declare(flags, alterOptions()) }

func declare(flags *pflag.FlagSet, options []option) *[]Setting {
	settings := new([]Setting)
	for i := range options {
		o := &options[i]
		if strings.Contains(o.help, "`") {
			flags.FuncP(o.name, o.letter, o.help, func(text string) error {
				*settings = append(*settings, Setting{option: o, text: text})
				return nil
			})
		} else {
			flags.BoolFuncP(o.name, o.letter, o.help, func(text string) error {
				if text != "true" {
					return errors.New("it takes no value")
				}
				*settings = append(*settings, Setting{option: o})
				return nil
			})
		}
		flags.Lookup(o.name).Hidden = !strings.Contains(o.help, " ")
	}
	return settings
}

// Last is the value of the last use of an option, for those that decide how the script is read.
func Last(settings []Setting, letter string) (text string, given bool) {
	for _, s := range slices.Backward(settings) {
		if s.option.letter == letter {
			return s.text, true
		}
	}
	return "", false
}

func need(field *string, text string) error {
	*field = text
	if text == "" {
		return errors.New("it is empty")
	}
	return nil
}

func parseNumber(text string) (int, error) {
	n, err := strconv.ParseInt(strings.Map(plainDash, text), 10, 32)
	if err != nil {
		return 0, fmt.Errorf("%.40q is not a whole number", text)
	}
	return int(n), nil
}

// ParsePatience reads the seconds of -b, of which a negative number is for ever.
func ParsePatience(text string) (time.Duration, error) {
	if n, err := parseNumber(text); err == nil && n < 0 {
		return resource.MaxDuration.Std(), nil
	}
	seconds, err := resource.ParseDuration(text)
	return seconds.Std(), err
}

// ParseYesNo reads the ways in which TORQUE spells a truth value.
func ParseYesNo(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "y", "yes", "t", "true", "1":
		return true, nil
	case "n", "no", "f", "false", "0":
		return false, nil
	}
	return false, fmt.Errorf("%.40q is neither y nor n", text)
}

func (r *Request) setPriority(text string) error {
	n, err := parseNumber(text)
	r.given.Priority = &n
	return err
}

func (r *Request) setRerun(text string) error {
	yes, err := ParseYesNo(text)
	r.given.NoRerun = new(!yes)
	return err
}

// setMailUsers takes $USER, which scripts that are handed round often have, for what its author meant.
func (r *Request) setMailUsers(text string) error {
	if strings.Contains(text, "$") {
		user := job.Mailbox(r.caller().User)
		local, _, _ := strings.Cut(user, "@")
		text = strings.NewReplacer("$USER@", local+"@", "${USER}@", local+"@", "$USER", user, "${USER}", user).Replace(text)
	}
	for address := range strings.SplitSeq(strings.ReplaceAll(text, ";", ","), ",") {
		address = strings.Trim(address, " <>")
		if address != "" {
			r.given.MailUsers = append(r.given.MailUsers, address)
		}
	}
	if r.given.MailUsers == nil {
		return errors.New("it has no address")
	}
	return nil
}

func (r *Request) setShell(text string) error {
	if strings.ContainsAny(text, "@,") {
		return errors.New("a shell for each host is not supported: give one path")
	}
	if !strings.HasPrefix(text, "/") {
		return fmt.Errorf("the shell %.80q is not an absolute path", text)
	}
	r.given.Shell = text
	return nil
}

func (r *Request) setProxy(text string) error {
	user, group, _ := strings.Cut(text, ":")
	r.given.Group, r.OrAccount = group, true
	return need(&r.As, user)
}
