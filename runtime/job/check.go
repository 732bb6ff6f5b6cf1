package job

import (
	"bytes"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Limits on what one job may carry.
const (
	MaxScript       = 8 << 20
	MaxVariables    = 1 << 20     // all of them together
	MaxVariable     = 128<<10 - 1 // the kernel's limit on one string
	MaxArguments    = 64 << 10
	MaxName         = 256
	MaxPath         = 4095
	MaxMessage      = 4096 // for a job's output
	MaxListEntries  = 64   // mail addresses; files to stage
	MaxDependencies = 10_000
)

// Check says what is wrong with the options. A client calls it too, since JSON
// would quietly replace bytes that are not UTF-8.
func (o Options) Check() error {
	problems := []error{
		o.checkName(), checkWord("queue", o.Queue), checkText("group", o.Group, MaxName),
		checkText("account", o.Account, MaxName), checkText("-W x", o.Extension, MaxPath),
		o.Stdout.check("output path"), o.Stderr.check("error path"),
		CheckPath("shell", o.Shell), CheckPath("working directory", o.InitDir),
		checkChoice("join", o.Join, "oe", "eo", "n"), checkChoice("keep", o.Keep, "o", "e", "oe", "eo", "n"),
		checkRange("priority", o.Priority, -1024, 1023), checkRange("umask", o.Umask, 0, 0o777),
		o.Resources.Check(), o.Hosts.check(), o.Warning.check(), checkRange("nice", o.Nice, 0, 19),
		CheckPath("prologue", o.Prologue), CheckPath("epilogue", o.Epilogue),
		o.Launch.check(), checkText("comment", o.Note, MaxMessage), checkText("tag", o.Tag, MaxName),
	}
	if o.MailPoints != "n" && (strings.Trim(o.MailPoints, "abefpj589") != "" || len(o.MailPoints) > MaxName) {
		problems = append(problems, fmt.Errorf("mail points %.40q are not n alone, or letters of abef", o.MailPoints))
	}
	if max(len(o.MailUsers), len(o.StageIn), len(o.StageOut)) > MaxListEntries {
		return fmt.Errorf("more than %d mail addresses or files to stage", MaxListEntries)
	}
	for _, address := range o.MailUsers {
		problems = append(problems, CheckAddress(address))
	}
	for _, s := range slices.Concat(o.StageIn, o.StageOut) {
		problems = append(problems, checkText("file to stage", s.Local, MaxPath),
			checkWord("host", s.Remote.Host), checkText("file to stage", s.Remote.Path, MaxPath))
	}
	return errors.Join(problems...)
}

// Check says what is wrong with the payload.
func (p Payload) Check() error {
	if len(p.Script) > MaxScript {
		return fmt.Errorf("the script is larger than %d MiB", MaxScript>>20)
	}
	if len(p.Arguments) > MaxArguments || bytes.IndexByte(p.Arguments, 0) >= 0 {
		return fmt.Errorf("the script's arguments have a NUL byte or are longer than %d KiB", MaxArguments>>10)
	}
	if len(p.EarlierOutput) > MaxFileStates {
		return fmt.Errorf("more than %d earlier output files are described", MaxFileStates)
	}
	size := len(p.SubmitArgs)
	for _, v := range p.Variables {
		name, _, ok := bytes.Cut(v, []byte("="))
		if !ok || len(name) == 0 || bytes.IndexByte(v, 0) >= 0 {
			return fmt.Errorf("variable %.40q is not NAME=value without NUL bytes", name)
		}
		if len(v) > MaxVariable {
			return fmt.Errorf("variable %.40q is longer than 128 KiB", name)
		}
		size += len(v)
	}
	if size > MaxVariables {
		return fmt.Errorf("the environment and command line are larger than %d MiB", MaxVariables>>20)
	}
	return nil
}

// CheckPath says what is wrong with an absolute path, which may be empty.
func CheckPath(what, text string) error {
	if text != "" && !path.IsAbs(text) && !strings.HasPrefix(text, "$") {
		return fmt.Errorf("%s %.80q is not absolute", what, text)
	}
	return checkText(what, text, MaxPath)
}

// CheckAddress says what is wrong with a mail address, or a user's name in its
// place. It admits nothing that a mailer could take for a program, a file or an option.
func CheckAddress(text string) error {
	odd := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("._-+='", c)
	}
	user, domain, full := strings.Cut(text, "@")
	if user == "" || user[0] == '-' || full && domain == "" || len(text) > MaxName || strings.ContainsFunc(user+domain, odd) {
		return fmt.Errorf("%.80q is not a mail address such as alice or alice@example.org", text)
	}
	return nil
}

func (o Options) checkName() error {
	if o.LooseName {
		return checkText("job name", o.Name, MaxName)
	}
	return checkWord("job name", o.Name)
}

func (p Path) check(what string) error {
	return errors.Join(checkWord("host", p.Host), CheckPath(what, p.Path))
}

func checkText(what, text string, limit int) error {
	switch {
	case len(text) > limit:
		return fmt.Errorf("%s is longer than %d bytes", what, limit)
	case !utf8.ValidString(text):
		return fmt.Errorf("%s %.80q is not valid UTF-8", what, text)
	case strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%s %.80q has a control character", what, text)
	}
	return nil
}

func checkWord(what, text string) error {
	if err := checkText(what, text, MaxName); err != nil {
		return err
	}
	if strings.ContainsFunc(text, unicode.IsSpace) {
		return fmt.Errorf("%s %.80q has a blank", what, text)
	}
	return nil
}

func checkChoice(what, text string, choices ...string) error {
	if text != "" && !slices.Contains(choices, text) {
		return fmt.Errorf("%s %.40q is not one of %s", what, text, strings.Join(choices, ", "))
	}
	return nil
}

func checkRange(what string, n *int, low, high int) error {
	if n != nil && (*n < low || *n > high) {
		return fmt.Errorf("%s %d is not between %d and %d", what, *n, low, high)
	}
	return nil
}
