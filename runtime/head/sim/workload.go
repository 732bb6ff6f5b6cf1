// Package sim replays a workload through the scheduler in virtual time.
package sim

import (
	"io"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/accounting"
	"github.com/torsion-hpc/torsion/runtime/head/internal/logfile"
)

const (
	maxRecords = 20_000_000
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

	slots   map[string]int      // the most that each node was seen to have
	assumed map[string][]string // by user, groups that no record names
	members map[string][]string // by user, the groups that a group file or an account has shown them to be in
}

// Job is one job of a workload. Times are in seconds. Walltime is 0 if it had none.
type Job struct {
	ID                        string
	Submit, Runtime, Walltime int64
	Procs                     int
	User, Group               string

	asked     *accounting.Request // nil if the log knows no more than the above
	arraySize int                 // the elements of its array that the log has, or 0
}

// Read reads a log in the Standard Workload Format or an accounting file, plain or gzip.
// Errors begin with name and the line.
func Read(name string, r io.Reader) (*Workload, error) {
	var log interface {
		read(at logfile.Position, line string) error
		workload(name string) (*Workload, error)
	} = newSWF()
	first := true
	err := logfile.EachLine(name, r, func(at logfile.Position, line string) error {
		if first && line[0] != ';' && strings.Count(line, ";") >= 3 {
			log = newBooks()
		}
		first = false
		if books, ok := log.(*books); ok {
			return accounting.Unglued(books.read)(at, line)
		}
		return log.read(at, line)
	})
	if err != nil {
		return nil, err
	}
	return log.workload(name)
}
