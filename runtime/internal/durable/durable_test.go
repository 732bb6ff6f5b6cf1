package durable

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestAFileGetsItsContentAndModeAndLeavesNoDraft(t *testing.T) {
	for _, name := range []string{"short", strings.Repeat("n", longestDraftedName), strings.Repeat("n", 255)} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		for _, mode := range []fs.FileMode{0o666, 0o600} {
			if err := WriteFile(path, []byte(mode.String()), mode); err != nil {
				t.Fatal(err)
			}
			content, _ := os.ReadFile(path)
			info, err := os.Stat(path)
			if err != nil || info.Mode() != mode || string(content) != mode.String() {
				t.Errorf("after a write with mode %v: %q, %v, %v", mode, content, info, err)
			}
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("the folder has %v", entries)
		}
	}
}

func TestAFailedWriteLeavesNoDraft(t *testing.T) {
	for _, name := range []string{"short", strings.Repeat("n", 255)} {
		dir := t.TempDir()
		path := filepath.Join(dir, name)
		if err := os.Mkdir(path, 0o700); err != nil {
			t.Fatal(err)
		}
		err := WriteFile(path, nil, 0o600)
		if entries, _ := os.ReadDir(dir); err == nil || len(entries) != 1 {
			t.Errorf("a write over a folder gives %v, and leaves %v", err, entries)
		}
	}
}
