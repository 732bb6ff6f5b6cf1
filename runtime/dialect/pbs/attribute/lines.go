package attribute

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"
)

// Line is a line of a script, with those that a final backslash joins to it.
type Line struct {
	Number int // of the first
	Text   string
}

// Lines reads a script. An error ends it.
func Lines(r io.Reader) iter.Seq2[Line, error] {
	return func(yield func(Line, error) bool) {
		scanner := bufio.NewScanner(r)
		scanner.Buffer(nil, maxStatement)
		line, number := Line{Number: 1}, 0
		for len(line.Text) <= maxStatement && scanner.Scan() {
			number++
			text := strings.TrimSpace(scanner.Text())
			start, continued := strings.CutSuffix(text, `\`)
			if continued && !strings.HasPrefix(text, "#") {
				line.Text += start + " "
				continue
			}
			if line.Text += text; !yield(line, nil) {
				return
			}
			line = Line{Number: number + 1}
		}
		switch err := scanner.Err(); {
		case len(line.Text) > maxStatement || errors.Is(err, bufio.ErrTooLong):
			yield(line, fmt.Errorf("line %d is longer than %d bytes", line.Number, maxStatement))
		case err != nil || line.Text != "":
			yield(line, err)
		}
	}
}
