package request

import (
	"errors"
	"fmt"
	"iter"
	"strings"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/getopt"
)

// maxDirectives bounds the options in one script.
const maxDirectives = 20_000

// header yields the number and the rest of each line that begins with the prefix, above the first command.
func header(script, prefix string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := 0
		for line := range strings.Lines(script) {
			number++
			if trimmed := strings.TrimSpace(line); trimmed != "" && trimmed[0] != '#' {
				return
			}
			text, found := strings.CutPrefix(line, prefix)
			words := strings.TrimLeftFunc(text, unicode.IsSpace)
			// "#SBATCH_X is set" is a comment.
			if found && words != "" && (words != text || text[0] == '-') && !yield(number, words) {
				return
			}
		}
	}
}

// HasDirectives reports whether a script has #SBATCH lines that count.
func HasDirectives(script string) bool {
	for _, text := range header(script, "#SBATCH") {
		if text[0] == '-' {
			return true
		}
	}
	return false
}

// ApplyDirectives applies the #SBATCH lines at the top of a script. The name is for messages.
func (r *Request) ApplyDirectives(options []getopt.Option, name, script string) error {
	r.memoryOption = ""
	count := 0
	for number, text := range header(script, "#SBATCH") {
		uses, err := scanDirective(options, text)
		count += len(uses)
		if count > maxDirectives {
			err = fmt.Errorf("the script has more than %d options", maxDirectives)
		}
		if err == nil {
			err = getopt.Apply(uses...)
		}
		if err != nil {
			return fmt.Errorf("%w (%s:%d)", err, name, number)
		}
	}
	return nil
}

func scanDirective(options []getopt.Option, text string) ([]getopt.Use, error) {
	words, err := splitWords(text)
	if err != nil {
		return nil, err
	}
	uses, operands, err := getopt.Scan(options, words, getopt.BeforeOperands)
	switch {
	case err != nil || len(operands) == 0:
		return uses, err
	case operands[0] == "hetjob" || operands[0] == "packjob":
		return nil, errors.New("heterogeneous jobs (hetjob) are not supported")
	}
	return nil, fmt.Errorf("%s: %.80s", "Invalid directive found in batch script", operands[0])
}

// splitWords splits as Slurm does: it knows quotes and backslashes, and a # begins a comment even inside a word.
func splitWords(text string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	begun, escaped := false, false
	finish := func() {
		if begun {
			words = append(words, word.String())
		}
		word.Reset()
		begun = false
	}
	for _, c := range strings.TrimRight(text, "\n") {
		switch {
		case escaped:
			word.WriteRune(c)
			begun, escaped = true, false
		case c == '\\':
			escaped = true
		case quote != 0 && c == quote:
			quote = 0
		case quote != 0:
			word.WriteRune(c)
		case c == '"' || c == '\'':
			begun, quote = true, c
		case c == '#':
			finish()
			return words, nil
		case unicode.IsSpace(c):
			finish()
		default:
			word.WriteRune(c)
			begun = true
		}
	}
	if quote != 0 {
		return nil, fmt.Errorf("unmatched %c", quote)
	}
	finish()
	return words, nil
}
