package accounting

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/head/internal/logfile"
)

// Which of the entries that the store holds are in no file. A file that cannot be
// read counts as lacking them: writing a record twice is better than losing it.

// gap is the entries of one day that its file lacks.
type gap struct {
	day string
	// before is those that would come before the file's first line, if a rotator has begun it anew.
	before []Entry
	rest   []Entry
}

// compare looks for entries at the end of their days' files.
func (f *Files) compare(entries []Entry) (gaps []gap) {
	for day, entries := range byDay(entries) {
		text := textOf(entries)
		// Twice the text, since some of it may have been written again after a power cut.
		tail := tailOf(filepath.Join(f.dir, day), 2*len(text))
		if bytes.HasSuffix(tail, text) {
			continue
		}
		present := map[string]int{}
		for line := range strings.Lines(string(tail)) {
			if strings.HasSuffix(line, "\n") {
				present[strings.TrimSpace(line)]++
			}
		}
		first := len(entries)
		if len(tail) > 0 {
			first = max(0, slices.IndexFunc(entries, func(e Entry) bool { return bytes.HasPrefix(tail, []byte(e.Line)) }))
		}
		gaps = append(gaps, gap{day: day, before: without(entries[:first], present), rest: without(entries[first:], present)})
	}
	return gaps
}

func tailOf(path string, n int) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	tail, _, err := readTail(file, n)
	if err != nil {
		return nil
	}
	return tail
}

// without leaves out each entry whose line is present, and counts it off.
func without(entries []Entry, present map[string]int) (absent []Entry) {
	for _, e := range entries {
		line := strings.TrimSpace(e.Line)
		if present[line] > 0 {
			present[line]--
		} else {
			absent = append(absent, e)
		}
	}
	return absent
}

// missing lists the entries of the gaps that did not go with a rotated file.
// Those up to lastWritten are known to have been written since the machine started.
func (f *Files) missing(gaps []gap, lastWritten string) (entries []Entry) {
	for _, g := range gaps {
		if len(g.before) > 0 {
			entries = append(entries, f.notRotated(g, lastWritten)...)
		}
		entries = append(entries, g.rest...)
	}
	return entries
}

func (f *Files) notRotated(g gap, lastWritten string) []Entry {
	folder := os.DirFS(f.dir)
	days, _ := Days(folder, ".")
	var rotated []string
	for _, day := range days {
		if day.Date.Format(dayLayout) == g.day {
			rotated = slices.DeleteFunc(day.paths, func(name string) bool { return name == g.day })
		}
	}
	present := map[string]int{}
	for _, e := range g.before {
		present[strings.TrimSpace(e.Line)] = 0
	}
	readable := false
	for _, name := range rotated {
		_ = readFile(folder, "", name, func(_ logfile.Position, line string) error {
			readable = true
			if _, wanted := present[line]; wanted {
				present[line]++
			}
			return nil
		})
	}
	if readable {
		return without(g.before, present)
	}
	// The file has been moved to another folder, with all that was written to it.
	return slices.DeleteFunc(g.before, func(e Entry) bool { return e.Key <= lastWritten })
}

// bootID is empty where the kernel has none.
var bootID = sync.OnceValue(func() string {
	id, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return string(id)
})

// noteFile has the boot's id and the last key that was written. It is never synced, and so
// counts only until the machine stops. It is beside the folder, out of any rotator's way.
func (f *Files) noteFile() string { return filepath.Clean(f.dir) + ".written" }

// noteWritten may fail: at worst a record is written again.
func (f *Files) noteWritten(key string) {
	file, err := os.OpenFile(f.noteFile(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return
	}
	defer file.Close()
	_, _ = file.WriteString(bootID() + key + "\n")
}

// lastWritten is the last of the held keys that an earlier process wrote, or "".
func (f *Files) lastWritten(held []Entry) string {
	note, _ := os.ReadFile(f.noteFile())
	rest, sameBoot := strings.CutPrefix(string(note), bootID())
	key, _, _ := strings.Cut(rest, "\n")
	if bootID() == "" || !sameBoot || !slices.ContainsFunc(held, func(e Entry) bool { return e.Key == key }) {
		return ""
	}
	return key
}
