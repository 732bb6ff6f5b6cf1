package accounting

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/head/internal/logfile"
)

const today = "20261225"

func entries(n int) (list []Entry) {
	for i := range n {
		list = append(list, Entry{fmt.Sprint(i), Record{today, fmt.Sprintf("12/25/2026 10:00:00;Q;%d.lab;queue=batch\n", i)}})
	}
	return list
}

func openFiles(t *testing.T, dir string, held []Entry) *Files {
	files, err := Open(dir, held)
	must(t, err)
	return files
}

func TestATornLineIsNotGluedToTheNextRecord(t *testing.T) {
	all := entries(2)
	first, text := all[0].Line, string(textOf(all))
	for _, c := range []struct{ before, want string }{
		{"12/24/2026 23:00:00;E;7.lab;user=al", "12/24/2026 23:00:00;E;7.lab;user=al\n" + text},
		{"older\n\x00\x00\x00", "older\n" + text},
		{"older\n" + first[:30] + "\x00\x00", "older\n" + text},
	} {
		for _, held := range []int{0, 1, 2} {
			dir := t.TempDir()
			path := filepath.Join(dir, today)
			must(t, os.WriteFile(path, []byte(c.before), 0o600))
			must(t, openFiles(t, dir, slices.Clone(all[:held])).Append(all[held:]))
			if got, _ := os.ReadFile(path); string(got) != c.want {
				t.Errorf("with %d held, %q became %q", held, c.before, got)
			}
		}
	}
}

// rotators take the content that they have read, which may lack the last records.
var rotators = map[string]func(t *testing.T, path, archive string, content []byte){
	"gzip": func(t *testing.T, path, _ string, content []byte) {
		var zipped bytes.Buffer
		w := gzip.NewWriter(&zipped)
		_, err := w.Write(content)
		must(t, err)
		must(t, w.Close())
		must(t, os.WriteFile(path+".gz", zipped.Bytes(), 0o600))
		must(t, os.Remove(path))
	},
	"rename": func(t *testing.T, path, _ string, _ []byte) { must(t, os.Rename(path, path+".1")) },
	"copy and truncate": func(t *testing.T, path, _ string, content []byte) {
		must(t, os.WriteFile(path+"-20261226", content, 0o600))
		must(t, os.Truncate(path, 0))
	},
	"move away": func(t *testing.T, path, archive string, _ []byte) {
		must(t, os.Rename(path, filepath.Join(archive, today)))
	},
}

// everyLine reads each file by itself, as other programs do.
func everyLine(t *testing.T, dirs ...string) string {
	var lines []string
	for _, dir := range dirs {
		files, err := os.ReadDir(dir)
		must(t, err)
		for _, file := range files {
			must(t, readFile(os.DirFS(dir), "", file.Name(), func(_ logfile.Position, line string) error {
				lines = append(lines, line+"\n")
				return nil
			}))
		}
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func TestRotationNeitherLosesNorDoublesARecord(t *testing.T) {
	all := entries(5)
	for name, rotate := range rotators {
		for _, restart := range []bool{false, true} {
			for _, appended := range []int{3, 4} {
				if restart && name == "move away" && bootID() == "" {
					continue
				}
				dir, archive := t.TempDir(), t.TempDir()
				files := openFiles(t, dir, nil)
				must(t, files.Append(all[:3]))
				rotate(t, filepath.Join(dir, today), archive, textOf(all[:2]))
				must(t, files.Append(all[3:appended]))
				if restart {
					files = openFiles(t, dir, slices.Clone(all))
				} else {
					must(t, files.Append(all[appended:]))
				}
				key, err := files.Sync()
				if got := everyLine(t, dir, archive); err != nil || key != "4" || got != string(textOf(all)) {
					t.Errorf("%s, restart %v after %d: key %q, error %v, records:\n%s", name, restart, appended, key, err, got)
				}
			}
		}
	}
}

func TestAFileThatAPowerCutTookIsWrittenAgain(t *testing.T) {
	dir, all := t.TempDir(), entries(2)
	files := openFiles(t, dir, nil)
	must(t, files.Append(all))
	must(t, os.Remove(filepath.Join(dir, today)))
	must(t, os.WriteFile(files.noteFile(), []byte("an earlier boot\n1\n"), 0o600))
	_, err := openFiles(t, dir, all).Sync()
	if got := everyLine(t, dir); err != nil || got != string(textOf(all)) {
		t.Error(got, err)
	}
}

func FuzzUnglued(f *testing.F) {
	f.Add("12/25/2026 10:00:00;Q;1.lab;que12/25/2026 10:00:01;E;1.lab;user=a")
	f.Fuzz(func(t *testing.T, line string) {
		joined := ""
		must(t, Unglued(func(_ logfile.Position, part string) error {
			joined += part
			return nil
		})(logfile.Position{}, line))
		if joined != line {
			t.Errorf("%q became %q", line, joined)
		}
	})
}
