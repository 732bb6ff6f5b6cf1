// Package sim replays a workload through the scheduler in virtual time.
package sim

import (
	"bufio"
	"bytes"
	"cmp"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	maxRecords = 20_000_000
	// maxLine holds the exec_host of a job on 100,000 nodes.
	maxLine  = 8 << 20
	maxBytes = 4 << 30
	// maxSeconds keeps every sum of times far from overflow. It is over 300 years.
	maxSeconds = 10_000_000_000
)

// Workload is jobs in order of submission.
type Workload struct {
	Jobs []Job
	// Procs is the size of the machine that ran it, or 0 if that is not known.
	Procs int
	// Epoch is the Unix time from which the jobs' times count, or 0 if that is not known.
	Epoch int64
	// Dropped counts the records that describe no run.
	Dropped int
	// Damaged counts the lines that could not be read, and FirstDamaged names one.
	Damaged      int
	FirstDamaged string

	slots map[string]int // the most that each node was seen to have
}

// Job is one job of a workload. Times are in seconds. Walltime is 0 if it had none.
type Job struct {
	ID                        string
	Submit, Runtime, Walltime int64
	Procs                     int
	User, Group               string

	asked *asked // nil if the log knows no more than the above
}

// asked is the rest of a submission. Alike jobs share one.
type asked struct {
	job.Options
	host string
}

// Read reads a log in the Standard Workload Format or an accounting file, plain or gzip.
// Errors begin with name and the line.
func Read(name string, r io.Reader) (*Workload, error) {
	var log interface {
		read(at position, line string) error
		workload(name string) (*Workload, error)
	} = newSWF()
	first := true
	err := eachLine(name, r, func(at position, line string) error {
		if first && line[0] != ';' && strings.Count(line, ";") >= 3 {
			log = newBooks()
		}
		first = false
		return log.read(at, line)
	})
	if err != nil {
		return nil, err
	}
	return log.workload(name)
}

type position struct {
	file string
	line int
}

func (p position) String() string { return fmt.Sprintf("%s:%d", p.file, p.line) }

// eachLine visits the lines that are not blank.
func eachLine(name string, r io.Reader, visit func(position, string) error) error {
	text, err := uncompressed(r)
	if err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	limited := &io.LimitedReader{R: text, N: maxBytes}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	at := position{name, 1}
	for ; lines.Scan(); at.line++ {
		if line := strings.TrimSpace(lines.Text()); line == "" {
			continue
		} else if err := visit(at, line); err != nil {
			return fmt.Errorf("%s: %w", at, cmp.Or(lines.Err(), err))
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
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}
