package request

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// MaxDirectives bounds the options in one script.
const MaxDirectives = 20_000

// ApplyDirectives applies the directives at the top of a script. The name is for messages.
func (r *Request) ApplyDirectives(name, script, prefix string) error {
	if prefix == "" || !strings.Contains(script, prefix) {
		return nil
	}
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	settings := DeclareSubmit(flags)
	lines := lineReader{rest: script}
	for firstCommand := 0; lines.rest != ""; {
		line := lines.next()
		text, isDirective := cutPrefix(line, prefix)
		if !isDirective {
			if firstCommand == 0 && isCommand(line) {
				firstCommand = lines.number
			}
			continue
		}
		place := Printable(name) + ":" + strconv.Itoa(lines.number)
		if firstCommand != 0 {
			r.Advise("%s: directives from here on are ignored, because a command comes before them on line %d", place, firstCommand)
			break
		}
		if err := r.readDirective(flags, settings, place, lines.continued(text, prefix)); err != nil {
			return &Misuse{2, "illegal directive", place + ": " + Printable(err.Error())}
		}
	}
	r.hasDirectives = len(*settings) > 0
	return r.Apply(*settings)
}

func isCommand(line string) bool { return line != "" && line[0] != '#' && line[0] != ':' }

func (r *Request) readDirective(flags *pflag.FlagSet, settings *[]Setting, place, text string) error {
	before := len(*settings)
	words, err := splitWords(text)
	if err == nil {
		err = flags.Parse(PlainDashes(flags, words))
	}
	if first, _ := utf8.DecodeRuneInString(strings.TrimSpace(text)); err != nil && plainDash(first) != '-' {
		*settings = (*settings)[:before]
		r.Advise("%s: ignored, because it does not begin with an option", place)
		return nil
	} else if err != nil {
		return err
	}
	if len(*settings) > MaxDirectives {
		return fmt.Errorf("the script has more than %d options", MaxDirectives)
	}
	for i := before; i < len(*settings); i++ {
		(*settings)[i].place = place
	}
	if flags.NArg() > 0 {
		r.Advise("%s: ignored %.80q, which belongs to no option", place, strings.Join(flags.Args(), " "))
	}
	return nil
}

// cutPrefix tells "#PBS -N x" and "#PBS-N x" from a comment such as "#PBS_NP is set".
func cutPrefix(line, prefix string) (string, bool) {
	text, found := strings.CutPrefix(line, prefix)
	next, _ := utf8.DecodeRuneInString(text)
	return text, found && (unicode.IsSpace(next) || plainDash(next) == '-')
}

type lineReader struct {
	rest   string
	number int
}

func (l *lineReader) next() (line string) {
	line, l.rest, _ = strings.Cut(l.rest, "\n")
	l.number++
	return strings.TrimSpace(line)
}

// continued is text with the lines that its final backslashes join to it. They may repeat the prefix.
func (l *lineReader) continued(text, prefix string) string {
	var whole strings.Builder
	for {
		part, more := strings.CutSuffix(text, `\`)
		if !more || strings.Contains(text, " #") { // a comment's backslash must not swallow a command
			return whole.String() + text
		}
		whole.WriteString(part)
		text = l.next()
		if rest, repeated := cutPrefix(text, prefix); repeated {
			text = rest
		}
		// A list that ends in a comma goes on; anything else is followed by a new word.
		text = strings.TrimSpace(text)
		if !strings.HasSuffix(part, ",") && strings.HasPrefix(text, "-") {
			whole.WriteByte(' ')
		}
	}
}
