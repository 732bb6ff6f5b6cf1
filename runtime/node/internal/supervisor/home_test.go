package supervisor

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestCheckHomeTellsOneMissingFromAll(t *testing.T) {
	homes := t.TempDir()
	if err := checkHome(filepath.Join(homes, "alice")); !errors.Is(err, errNoHomes) {
		t.Errorf("below an empty folder: %v", err)
	}
	if err := os.Mkdir(filepath.Join(homes, "bob"), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := checkHome(filepath.Join(homes, "alice")); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("beside another home: %v", err)
	}
	if err := checkHome(filepath.Join(homes, "bob")); err != nil {
		t.Error(err)
	}
}
