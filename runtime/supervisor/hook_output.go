package supervisor

import (
	"io"
	"os"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/runfolder"
)

// spoolFor is the file that a hook writes a stream to. If the job's own is not in the run folder
// (-k, /dev/null, a terminal), lastWords needs one there, which done then passes on.
func (a *attempt) spoolFor(stream string, own *os.File) (f *os.File, done func()) {
	f, err := a.create(stream, 0o600)
	if err != nil { // as a rule because it is the job's own
		return own, func() {}
	}
	return f, func() {
		passed := false
		said, err := os.Open(f.Name())
		_ = os.Remove(f.Name()) // it goes with the folder at the latest
		if f.Close(); err != nil {
			return
		}
		go func() {
			defer said.Close()
			_, _ = io.Copy(own, said) // the job would meet the same failure
			a.call(func() { passed = true })
		}()
		a.await(5*time.Second, func() bool { return passed })
	}
}

// lastWords returns a function that gives the last line spooled since, after a colon.
func (a *attempt) lastWords() func() string {
	names := []string{a.Folder.File(runfolder.Stderr), a.Folder.File(runfolder.Stdout)}
	var before [2]int64
	for i, name := range names {
		if info, err := os.Stat(name); err == nil {
			before[i] = info.Size()
		}
	}
	return func() string {
		for i, name := range names {
			if line := lastLine(name, before[i]); line != "" {
				return ": " + line
			}
		}
		return ""
	}
}

func lastLine(path string, from int64) string {
	f, err := os.Open(path)
	if err != nil {
		return ""
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return ""
	}
	tail := make([]byte, 256)
	n, _ := f.ReadAt(tail, max(from, info.Size()-int64(len(tail))))
	text := strings.TrimSpace(string(tail[:n]))
	return text[strings.LastIndexByte(text, '\n')+1:]
}
