package runfolder

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestASpareLeavesAScriptThatItsJobHasLinked(t *testing.T) {
	dir := t.TempDir()
	f, saved := Folder(filepath.Join(dir, "1.1.tag")), filepath.Join(dir, "saved")
	err := errors.Join(os.Mkdir(string(f), 0o700), f.Write(Script, []byte("first"), 0o700), os.Link(f.File(Script), saved))
	if err != nil {
		t.Fatal(err)
	}
	spare, err := f.Retire()
	if err := errors.Join(err, spare.Write(Script, []byte("second"), 0o700)); err != nil {
		t.Fatal(err)
	}
	if text, err := os.ReadFile(saved); string(text) != "first" {
		t.Errorf("the first job's copy has %q, %v", text, err)
	}
}
