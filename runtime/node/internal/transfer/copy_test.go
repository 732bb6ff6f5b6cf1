package transfer

import (
	"errors"
	"os"
	"testing"

	"golang.org/x/sys/unix"
)

func copyLocally(source, target string) error {
	from, to := Local(me), Local(me)
	defer from.Close()
	defer to.Close()
	_, err := Copy(from, source, to, target)
	return err
}

func TestCopyTakesWholeFoldersAndPatterns(t *testing.T) {
	from, to := t.TempDir(), t.TempDir()
	large := lines("line", 50_000)
	write(t, from+"/tree/deep/large", large)
	write(t, from+"/tree/empty", "")
	write(t, from+"/a.dat", "a")
	write(t, from+"/not \xff UTF-8.dat", "b")
	write(t, from+"/c.txt", "c")
	check(t, copyLocally(from+"/tree", to))
	check(t, copyLocally(from+"/*.dat", to))
	holds(t, to+"/tree/deep/large", large)
	holds(t, to+"/tree/empty", "")
	holds(t, to+"/a.dat", "a")
	holds(t, to+"/not \xff UTF-8.dat", "b")
	if _, err := os.Stat(to + "/c.txt"); err == nil {
		t.Error("a file that does not fit the pattern is copied")
	}
}

func TestFailedCopyIsARefusalAndChangesNothing(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/target", "precious")
	if err := copyLocally(dir+"/missing", dir+"/target"); !errors.As(err, new(Refusal)) {
		t.Errorf("a missing source gives %v", err)
	}
	holds(t, dir+"/target", "precious")
}

func TestCopyOntoItselfKeepsTheFile(t *testing.T) {
	dir := t.TempDir()
	write(t, dir+"/file", "precious")
	check(t, os.Symlink(dir, dir+"/same"))
	check(t, copyLocally(dir+"/file", dir+"/same/file"))
	holds(t, dir+"/file", "precious")
}

func TestOpenRegularDoesNotWaitForAPipe(t *testing.T) {
	path := t.TempDir() + "/pipe"
	check(t, unix.Mkfifo(path, 0o600))
	if f, _, err := OpenRegular(path); err == nil {
		f.Close()
		t.Error("a pipe is taken for a file")
	}
}
