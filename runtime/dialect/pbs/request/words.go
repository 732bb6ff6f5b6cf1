package request

import (
	"errors"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// splitWords splits as a shell would, up to a comment, but expands nothing. It
// also takes the blanks and quotes of a word processor.
func splitWords(text string) (words []string, err error) {
	for {
		text = strings.TrimLeftFunc(text, unicode.IsSpace)
		if text == "" || text[0] == '#' {
			return words, nil
		}
		variables := strings.HasPrefix(text, "-v") || len(words) > 0 && words[len(words)-1] == "-v"
		var word string
		if word, text, err = cutWord(text, variables); err != nil {
			return nil, err
		}
		words = append(words, word)
	}
}

// cutWord takes one word off the front of text. In a list of variables, what
// shields a comma stays in the word, for -v to see.
func cutWord(text string, variables bool) (word, rest string, err error) {
	var b []byte
	for text != "" {
		c, size := utf8.DecodeRuneInString(text)
		if unicode.IsSpace(c) {
			break
		}
		if closers := closingQuotes(c); closers != "" {
			end := strings.IndexAny(text[size:], closers)
			if end < 0 {
				return "", "", errors.New("unmatched " + string(c))
			}
			quoted := text[size : size+end]
			if variables && len(b) > 0 && b[len(b)-1] == '=' {
				quoted = strings.ReplaceAll(quoted, ",", `\,`)
			}
			_, closer := utf8.DecodeRuneInString(text[size+end:])
			b, text = append(b, quoted...), text[size+end+closer:]
			continue
		}
		if c == '\\' && len(text) > 1 && (!variables || text[1] != ',') {
			text = text[1:]
		}
		b, text = append(b, text[:size]...), text[size:]
	}
	return string(b), text, nil
}

func closingQuotes(c rune) string {
	switch c {
	case '"', '\'':
		return string(c)
	case '“', '”', '„':
		return "“”"
	case '‘':
		return "’"
	}
	return ""
}

func plainDash(c rune) rune {
	if c >= '‐' && c <= '―' || c == '−' {
		return '-'
	}
	return c
}

// PlainDashes undoes a word processor's dash before each option. An option's value stays as it is.
func PlainDashes(flags *pflag.FlagSet, words []string) []string {
	plain := slices.Clone(words)
	for i := 0; i < len(plain); i++ {
		c, size := utf8.DecodeRuneInString(plain[i])
		if plainDash(c) != '-' {
			continue
		}
		letters := plain[i][size:]
		plain[i] = "-" + letters
		if wantsNextWord(flags, letters) {
			i++
		}
	}
	return plain
}

func wantsNextWord(flags *pflag.FlagSet, letters string) bool {
	if name, long := strings.CutPrefix(letters, "-"); long {
		f := flags.Lookup(name)
		return f != nil && f.NoOptDefVal == ""
	}
	for i := range len(letters) {
		if f := flags.ShorthandLookup(letters[i : i+1]); f != nil && f.NoOptDefVal == "" {
			return i == len(letters)-1
		}
	}
	return false
}
