package sim

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/logfile"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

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

// swf gathers a log in the Standard Workload Format.
type swf struct {
	Workload
	nodes int              // MaxNodes, which stands in for a missing MaxProcs
	names map[int64]string // users and groups, so that their jobs share one string
}

func newSWF() *swf { return &swf{names: map[int64]string{}} }

func (s *swf) workload(name string) (*Workload, error) {
	if len(s.Jobs) == 0 {
		return nil, fmt.Errorf("%s: no job has processors and a runtime (%d records)", name, s.Dropped)
	}
	slices.SortStableFunc(s.Jobs, func(a, b Job) int { return cmp.Compare(a.Submit, b.Submit) })
	return &s.Workload, nil
}

func (s *swf) read(_ logfile.Position, line string) error {
	if comment, isComment := strings.CutPrefix(line, ";"); isComment {
		return s.readHeader(comment)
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
	s.Procs = cmp.Or(s.Procs, s.nodes)
	procs := n[fieldRequested]
	if procs <= 0 {
		procs = n[fieldAllocated]
	}
	tooWide := max(n[fieldAllocated], n[fieldRequested]) > int64(cmp.Or(s.Procs, resource.MaxCount))
	if procs <= 0 || tooWide || n[fieldRuntime] <= 0 || n[fieldSubmit] < 0 {
		s.Dropped++
		return
	}
	walltime := max(0, n[fieldEstimate])
	s.Jobs = append(s.Jobs, Job{
		ID: strconv.FormatInt(n[fieldID], 10), Submit: n[fieldSubmit], Runtime: min(n[fieldRuntime], cmp.Or(walltime, maxSeconds)), Walltime: walltime,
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
	if !isHeader || len(words) == 0 || key != "maxprocs" && key != "maxnodes" && key != "unixstarttime" {
		return nil
	}
	n, err := strconv.ParseInt(words[0], 10, 64)
	switch {
	case key == "unixstarttime":
		if err == nil && n > 0 && n <= maxSeconds {
			s.Epoch = n
		}
	case key == "maxnodes":
		if err == nil && n > 0 && n <= resource.MaxCount {
			s.nodes = int(n)
		}
	case err != nil || n < -1 || n > resource.MaxCount:
		return fmt.Errorf("MaxProcs is %.40q, not a whole number up to %d", words[0], resource.MaxCount)
	case s.Procs == 0:
		s.Procs = int(max(0, n))
	}
	return nil
}
