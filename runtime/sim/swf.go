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
	"math"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

const (
	maxRecords = 20_000_000
	maxLine    = 64 << 10
	maxBytes   = 4 << 30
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
}

// Job is one job of a workload. Times are in seconds, and Runtime is at most Walltime.
type Job struct {
	ID                        int64
	Submit, Runtime, Walltime int64
	Procs                     int
	User, Group               string
}

// The fields of a record, from 0.
const (
	fieldID        = 0
	fieldSubmit    = 1
	fieldRuntime   = 3
	fieldAllocated = 4
	fieldRequested = 7
	fieldEstimate  = 8
	fieldUser      = 11
	fieldGroup     = 12
	fieldCount     = 18
)

// ReadSWF reads a log in the Standard Workload Format, plain or gzip. Errors begin with name and the line.
func ReadSWF(name string, r io.Reader) (*Workload, error) {
	text, err := uncompressed(r)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	limited := &io.LimitedReader{R: text, N: maxBytes}
	lines := bufio.NewScanner(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(nil, maxLine)
	log, number := swf{names: map[int64]string{}}, 1
	for ; lines.Scan(); number++ {
		if err := log.read(strings.TrimSpace(lines.Text())); err != nil {
			return nil, fmt.Errorf("%s:%d: %w", name, number, cmp.Or(lines.Err(), err))
		}
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("%s:%d: the line is longer than %d bytes", name, number, maxLine)
	case err != nil:
		return nil, fmt.Errorf("%s:%d: %w", name, number, err)
	case limited.N == 0:
		return nil, fmt.Errorf("%s: the log is larger than %d GiB", name, maxBytes>>30)
	case len(log.Jobs) == 0:
		return nil, fmt.Errorf("%s: no job has processors, a runtime and a requested time (%d records)", name, log.Dropped)
	}
	slices.SortStableFunc(log.Jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return &log.Workload, nil
}

func uncompressed(r io.Reader) (io.Reader, error) {
	buffered := bufio.NewReader(r)
	if magic, _ := buffered.Peek(2); bytes.Equal(magic, []byte{0x1f, 0x8b}) {
		return gzip.NewReader(buffered)
	}
	return buffered, nil
}

type swf struct {
	Workload
	names map[int64]string // users and groups, so that their jobs share one string
}

func (s *swf) read(line string) error {
	if comment, isComment := strings.CutPrefix(line, ";"); isComment {
		return s.readHeader(comment)
	}
	if line == "" {
		return nil
	}
	if len(s.Jobs)+s.Dropped >= maxRecords {
		return fmt.Errorf("the log has more than %d records", maxRecords)
	}
	fields := strings.Fields(line)
	if len(fields) < fieldCount {
		return fmt.Errorf("a record of the Standard Workload Format has %d fields with blanks between, and this line has %d", fieldCount, len(fields))
	}
	var n [fieldCount]int64
	for _, i := range []int{fieldID, fieldSubmit, fieldRuntime, fieldAllocated, fieldRequested, fieldEstimate, fieldUser, fieldGroup} {
		value, err := strconv.ParseFloat(fields[i], 64)
		if err != nil || value != math.Trunc(value) || math.Abs(value) > maxSeconds {
			return fmt.Errorf("field %d is %.40q, not a whole number up to %d", i+1, fields[i], int64(maxSeconds))
		}
		n[i] = int64(value)
	}
	s.keep(&n)
	return nil
}

func (s *swf) keep(n *[fieldCount]int64) {
	procs := n[fieldRequested]
	if procs <= 0 {
		procs = n[fieldAllocated]
	}
	tooWide := max(n[fieldAllocated], n[fieldRequested]) > int64(cmp.Or(s.Procs, resource.MaxCount))
	if procs <= 0 || tooWide || n[fieldRuntime] <= 0 || n[fieldEstimate] <= 0 || n[fieldSubmit] < 0 {
		s.Dropped++
		return
	}
	s.Jobs = append(s.Jobs, Job{
		ID: n[fieldID], Submit: n[fieldSubmit], Runtime: min(n[fieldRuntime], n[fieldEstimate]), Walltime: n[fieldEstimate],
		Procs: int(procs), User: s.name(n[fieldUser]), Group: s.name(n[fieldGroup]),
	})
}

func (s *swf) name(number int64) string {
	if s.names[number] == "" {
		s.names[number] = strconv.FormatInt(number, 10)
	}
	return s.names[number]
}

func (s *swf) readHeader(comment string) error {
	key, text, isHeader := strings.Cut(comment, ":")
	key, words := strings.ToLower(strings.TrimSpace(key)), strings.Fields(text)
	if !isHeader || len(words) == 0 || key != "maxprocs" && key != "unixstarttime" {
		return nil
	}
	n, err := strconv.ParseInt(words[0], 10, 64)
	switch {
	case key == "unixstarttime":
		if err == nil && n > 0 && n <= maxSeconds {
			s.Epoch = n
		}
	case err != nil || n < -1 || n > resource.MaxCount:
		return fmt.Errorf("MaxProcs is %.40q, not a whole number up to %d", words[0], resource.MaxCount)
	case s.Procs == 0:
		s.Procs = int(max(0, n))
	}
	return nil
}
