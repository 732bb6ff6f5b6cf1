package capture

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

func TestOutputWaitsForRoomInTheSpool(t *testing.T) {
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer full.Close()
	roomy, err := os.Create(filepath.Join(t.TempDir(), "stdout"))
	if err != nil {
		t.Fatal(err)
	}
	defer roomy.Close()
	u := &pump{pipe: &Pipe{Source: Source{Name: runfolder.Script}, to: &Sink{file: full, regular: true, spooled: true}}}

	u.fullSince = time.Now().Add(-roomWait - time.Second)
	_, err = u.write([]byte("lost"))
	if err == nil {
		t.Error("a spool that stays full takes output")
	}

	u.fullSince = time.Time{}
	from, to := int(roomy.Fd()), int(full.Fd())
	time.AfterFunc(20*time.Millisecond, func() { _ = unix.Dup3(from, to, 0) })
	_, err = u.write([]byte("kept"))
	got, _ := os.ReadFile(roomy.Name())
	if err != nil || string(got) != "kept" {
		t.Errorf("the spool has %q: %v", got, err)
	}
}
