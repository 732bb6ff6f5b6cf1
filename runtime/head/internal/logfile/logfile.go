// Package logfile reads the lines of a log as sites keep them: plain, gzip or bzip2, and perhaps saved by an editor.
package logfile

import (
	"bufio"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// maxLine holds the exec_host of a job on 100,000 nodes.
	maxLine  = 8 << 20
	maxBytes = 4 << 30
)

// Position is a line of a file.
type Position struct {
	file string
	line int
}

// EndOf is the position of whatever a file lacks at its end.
func EndOf(name string) Position { return Position{file: name} }

func (p Position) String() string {
	if p.line == 0 {
		return "the end of " + p.file
	}
	return fmt.Sprintf("%s:%d", p.file, p.line)
}

// EachLine visits the lines that are not blank. Errors begin with name and the line.
func EachLine(name string, r io.Reader, visit func(Position, string) error) error {
	text, err := uncompressed(r)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	limited := &io.LimitedReader{R: text, N: maxBytes}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	at := Position{name, 1}
	// After an error the scanner still gives the part of a line that it has.
	for ; lines.Scan() && lines.Err() == nil; at.line++ {
		if line := strings.TrimSpace(lines.Text()); line == "" {
			continue
		} else if err := visit(at, line); err != nil {
			return fmt.Errorf("%s: %w", at, err)
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%s: the line is longer than %d MiB", at, maxLine>>20)
	case err != nil:
		return fmt.Errorf("%s: %w", at, err)
	case limited.N == 0:
		return fmt.Errorf("%s: the file holds more than %d GiB", name, maxBytes>>30)
	}
	return nil
}

func uncompressed(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	magic, _ := buffered.Peek(4)
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		return gzip.NewReader(buffered)
	case bytes.HasPrefix(magic, []byte("BZh")):
		return bzip2.NewReader(buffered), nil
	case string(magic) == "\xfd7zX", string(magic) == "\x28\xb5\x2f\xfd":
		return nil, errors.New("xz and zstd files are not read: unpack it, or compress it with gzip")
	}
	return buffered, nil
}
