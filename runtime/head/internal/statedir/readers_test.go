package statedir

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

func TestReadersGetTheAccountingAndNothingElse(t *testing.T) {
	dir := Dir(t.TempDir())
	create := func(name string, mode fs.FileMode) {
		t.Helper()
		file, err := os.OpenFile(filepath.Join(string(dir), name), os.O_CREATE|os.O_WRONLY, 0o600)
		if err != nil {
			t.Fatal(err)
		}
		defer file.Close()
		if err := file.Chmod(mode); err != nil {
			t.Fatal(err)
		}
		ShareIfNew(file)
	}
	want := func(modes map[string]fs.FileMode) {
		t.Helper()
		for name, mode := range modes {
			info, err := os.Stat(filepath.Join(string(dir), name))
			if err != nil {
				t.Fatal(err)
			}
			if info.Mode().Perm() != mode {
				t.Errorf("%s has mode %o, want %o", name, info.Mode().Perm(), mode)
			}
		}
	}
	if err := os.Mkdir(dir.Accounting(), 0o700); err != nil {
		t.Fatal(err)
	}
	create("copy.db", 0o644)
	create("accounting/20260101", 0o600)
	create("accounting/20251231.gz", 0o644)
	readers := &Readers{Dir: dir}
	readers.Admit(t.Context(), "")
	want(map[string]fs.FileMode{"accounting/20260101": 0o600, "accounting/20251231.gz": 0o644})

	readers.Admit(t.Context(), strconv.Itoa(os.Getegid()))
	if strings.Contains(readers.Trouble(), "is unknown") {
		t.Skip("this user's group has no entry")
	}
	create("accounting/20260102", 0o600)
	want(map[string]fs.FileMode{".": 0o710, "copy.db": 0o600, "accounting": 0o750, "accounting/20260101": 0o640, "accounting/20260102": 0o640})

	restarted := &Readers{Dir: dir}
	restarted.Admit(t.Context(), "no such group")
	if !strings.Contains(restarted.Trouble(), `group "no such group" is unknown`) {
		t.Errorf("the trouble is %q", restarted.Trouble())
	}
	want(map[string]fs.FileMode{".": 0o700, "accounting": 0o700, "accounting/20260102": 0o600})
	restarted.Admit(t.Context(), "")
	if restarted.Trouble() != "" {
		t.Errorf("the trouble stays: %s", restarted.Trouble())
	}
}
