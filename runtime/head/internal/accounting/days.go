package accounting

import (
	"errors"
	"hash/maphash"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/logfile"
	"github.com/torsion-hpc/torsion/runtime/job"
)

const (
	dayLayout   = "20060102"
	stampLayout = "01/02/2006 15:04:05"
)

var (
	// dayName matches a day's file, and what log rotators make of it: 20261014.gz, 20261014.1, 20261014-20261015.gz.
	dayName     = regexp.MustCompile(`^(\d{8})(?:[.-]\d+|\.gz|\.bz2|\.xz|\.zst)*$`)
	recordStart = regexp.MustCompile(`\d\d/\d\d/\d{4} \d\d:\d\d:\d\d;[A-Za-z];`)
)

// Day is the files in one folder that hold a day's records. There are several if it was rotated while it was written.
type Day struct {
	Date  time.Time
	paths []string
}

// Visit is given each record, or what is left of a damaged one.
type Visit func(at logfile.Position, line string) error

// Days lists the days that have files in a folder of fsys, in order.
func Days(fsys fs.FS, dir string) ([]Day, error) {
	files, err := fs.ReadDir(fsys, dir)
	var days []Day
	for _, file := range files {
		match := dayName.FindStringSubmatch(file.Name())
		if match == nil || file.IsDir() {
			continue
		}
		date, err := time.Parse(dayLayout, match[1])
		if err != nil {
			continue
		}
		if len(days) == 0 || !days[len(days)-1].Date.Equal(date) {
			days = append(days, Day{Date: date})
		}
		day := &days[len(days)-1]
		day.paths = append(day.paths, path.Join(dir, file.Name()))
	}
	return days, err
}

// Read visits the day's records. One that is in several of its files, as while
// one is being compressed or copied, is visited once. Positions begin with name.
func (d Day) Read(fsys fs.FS, name string, visit Visit) error {
	seed := maphash.MakeSeed()
	visited := map[uint64]int{}
	for _, file := range d.paths {
		inFile := map[uint64]int{}
		once := func(at logfile.Position, line string) error {
			hash := maphash.String(seed, line)
			inFile[hash]++
			if inFile[hash] <= visited[hash] {
				return nil
			}
			visited[hash]++
			return visit(at, line)
		}
		if len(d.paths) == 1 {
			once = visit
		}
		err := readFile(fsys, name, file, once)
		// An archive that ends early beside its original may be unfinished. It counts as one damaged line.
		if errors.Is(err, io.ErrUnexpectedEOF) && slices.Contains(d.paths, strings.TrimSuffix(file, path.Ext(file))) {
			err = visit(logfile.EndOf(path.Join(name, file)), "")
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func readFile(fsys fs.FS, name, file string, visit Visit) error {
	f, err := fsys.Open(file)
	if err != nil {
		return err
	}
	defer f.Close()
	return logfile.EachLine(path.Join(name, file), f, Unglued(visit))
}

// Unglued splits a line in which a record follows a torn one, as TORQUE and earlier releases wrote after a crash.
func Unglued(visit Visit) Visit {
	return func(at logfile.Position, line string) error {
		if strings.IndexByte(line, ';') == len(stampLayout) && strings.Count(line, ";") == 3 {
			return visit(at, line)
		}
		from := 0
		for _, match := range recordStart.FindAllStringIndex(line, -1) {
			if match[0] == 0 {
				continue
			}
			if err := visit(at, line[from:match[0]]); err != nil {
				return err
			}
			from = match[0]
		}
		return visit(at, line[from:])
	}
}

// DeletedSince finds the jobs whose deletion the files record from the given second on.
func DeletedSince(dir string, since time.Time) (map[job.ID]bool, error) {
	folder := os.DirFS(dir)
	days, err := Days(folder, ".")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	deleted := map[job.ID]bool{}
	note := func(_ logfile.Position, line string) error {
		parts := strings.SplitN(line, ";", 4)
		if len(parts) < 4 || parts[1] != "D" {
			return nil
		}
		stamp, stampErr := time.ParseInLocation(stampLayout, parts[0], time.Local)
		id, idErr := parseID(parts[2])
		if stampErr == nil && idErr == nil && stamp.Unix() >= since.Unix() {
			deleted[id] = true
		}
		return nil
	}
	for _, day := range days {
		if day.Date.Format(dayLayout) < since.Local().Format(dayLayout) {
			continue
		}
		if err := day.Read(folder, dir, note); err != nil {
			return nil, err
		}
	}
	return deleted, nil
}
