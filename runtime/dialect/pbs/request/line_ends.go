package request

import (
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"
)

var (
	// hereDocument finds the word that ends one, with its quotes.
	hereDocument = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?:^|[^<])<<[-~]?[ \t]*((?:'[^']*'|"[^"]*"|[^\s;&|<>()'"` + "`" + `])+)`)
	})
	// lastCommand is a line after which a script has only data for itself to read.
	lastCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^((\S.*;\s*)?exit( +\S+)?|__[A-Z_]+__) *\n`) })
	unquoter    = strings.NewReplacer(`'`, "", `"`, "", `\`, "")
)

// unixLines takes the CR off the end of a script's own lines, of which any or all may have one. A CR stays where it
// is data: in a here-document, in quotes, or after the last command, if the lines that delimit it end in LF alone.
func unixLines(script string) string {
	first, _, several := strings.Cut(script, "\n")
	archive := strings.Contains(script, "\x00")
	switch {
	case !strings.Contains(script, "\r"), archive && !strings.HasSuffix(first, "\r"):
		return script
	case !several:
		return strings.ReplaceAll(script, "\r", "\n")
	}
	t := newText(script, archive)
	quote, quoteBegan := byte(0), 0
	for i := 0; i < len(t.lines); i++ {
		line, wasQuoted := t.lines[i], quote != 0
		var code string
		code, quote = scanQuotes(line, quote)
		switch unix := !hasCR(line); {
		case !wasQuoted && quote == 0 && lastCommand().MatchString(line):
			t.keep(i, len(t.lines))
			return t.String()
		case !wasQuoted:
			quoteBegan = i
		case quote == 0 && unix && strings.HasSuffix(line, "\n") && !hasCR(t.lines[0]):
			t.keep(quoteBegan, i)
		}
		for _, match := range hereDocument().FindAllStringSubmatch(code, -1) {
			i = t.skipDocument(i, match[1], !hasCR(line))
		}
	}
	return t.String()
}

func hasCR(line string) bool { return strings.HasSuffix(line, "\r\n") || strings.HasSuffix(line, "\r") }

// text is a script's lines, with their ends.
type text struct {
	lines []string
	kept  []bool
	// last is where each line, trimmed by endWord, occurs last. It spares a search for an end that never comes.
	last map[string]int
	// archive is the binary part that follows the lines.
	archive string
}

func newText(script string, hasArchive bool) *text {
	t := &text{last: map[string]int{}, archive: script}
	for line := range strings.Lines(script) {
		if hasArchive && (strings.Contains(line, "\x00") || line[0] != '#' && !utf8.ValidString(line)) {
			break
		}
		t.last[endWord(line)] = len(t.lines)
		t.lines = append(t.lines, line)
		t.archive = t.archive[len(line):]
	}
	t.kept = make([]bool, len(t.lines))
	return t
}

// endWord is a line as it is compared with the word that ends a here-document. It keeps a CR.
func endWord(line string) string { return strings.TrimLeft(strings.TrimSuffix(line, "\n"), "\t") }

func (t *text) keep(from, to int) {
	for i := from; i < to; i++ {
		t.kept[i] = true
	}
}

// skipDocument returns the last line of the here-document that follows line i,
// or i itself if there is none, as after $((1<<4)). unix says that it was announced on a line without a CR.
func (t *text) skipDocument(i int, quotedWord string, unix bool) int {
	word := unquoter.Replace(quotedWord)
	exact := t.last[word] > i
	if !exact && t.last[word+"\r"] <= i {
		return i
	}
	isData := unix && exact
	end := i + 1
	for endWord(t.lines[end]) != word && (isData || endWord(t.lines[end]) != word+"\r") {
		end++
	}
	if isData {
		t.keep(i+1, end)
	}
	return end
}

func (t *text) String() string {
	var script strings.Builder
	for i, line := range t.lines {
		if hasCR(line) && !t.kept[i] {
			line = strings.TrimRight(line, "\r\n") + "\n"
		}
		script.WriteString(line)
	}
	return script.String() + t.archive
}

// scanQuotes is a line without its comment, and the quote that is open at its end, given the one at its start.
func scanQuotes(line string, quote byte) (code string, open byte) {
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quote != '\'':
			i++
		case c == quote:
			quote = 0
		case quote != 0:
		case c == '\'' || c == '"':
			quote = c
		case c == '#' && (i == 0 || line[i-1] == ' ' || line[i-1] == '\t'):
			return line[:i], 0
		}
	}
	return line, quote
}
