package autobackup

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/backup"
	"github.com/torsion-hpc/torsion/runtime/head/internal/statedir"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const megabyte = 1 << 20

// rig is a keeper of backups of a megabyte, on a disk of 100 of which others have taken some.
type rig struct {
	*Keeper
	t        *testing.T
	now      time.Time
	settings spec.Backups
	others   int64
	fault    error
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, now: time.Date(2026, 10, 14, 0, 0, 0, 0, time.UTC)}
	r.settings = spec.Backups{Enabled: true, Every: 3600, Keep: 3, MaxSize: resource.Bytes(50 * megabyte)}
	r.restart(statedir.Dir(t.TempDir()))
	return r
}

func (r *rig) restart(dir statedir.Dir) {
	r.Keeper = &Keeper{Dir: dir, Settings: func() spec.Backups { return r.settings }}
	r.Write = func(file backup.File) error {
		_, err := file.Write(make([]byte, megabyte))
		return errors.Join(err, r.fault)
	}
	r.measure = func(string) (disk, error) {
		return disk{100 * megabyte, (100 - r.others - int64(len(r.hours()))) * megabyte}, nil
	}
}

// after lets the time pass, and the keeper work once.
func (r *rig) after(d time.Duration) {
	r.now = r.now.Add(d)
	r.work(r.t.Context(), r.now)
}

// hours is when the backups in the folder were taken.
func (r *rig) hours() (hours []int) {
	files, _ := filepath.Glob(filepath.Join(r.Dir.Backups(), "torsion-*"))
	for _, file := range files {
		taken, _ := time.Parse(nameLayout, filepath.Base(file))
		hours = append(hours, taken.Hour())
	}
	return hours
}

func (r *rig) want(message string, hours ...int) {
	r.t.Helper()
	status := r.Status()
	if !slices.Equal(r.hours(), hours) || status.Kept != len(hours) {
		r.t.Fatalf("there are backups of %v, counted as %d; want %v", r.hours(), status.Kept, hours)
	}
	if !strings.Contains(status.Error, message) || message == "" && status.Error != "" {
		r.t.Fatalf("the error is %q, want %q", status.Error, message)
	}
	if _, err := os.Stat(filepath.Join(r.Dir.Backups(), draftName)); err == nil {
		r.t.Fatal("a draft is left")
	}
}

func TestTheNewestAreKeptWithinTheBounds(t *testing.T) {
	r := newRig(t)
	for range 8 {
		r.after(30 * time.Minute)
		r.restart(r.Dir)
		r.after(0)
	}
	r.want("", 1, 2, 3)
	r.settings.MaxSize = resource.Bytes(2 * megabyte)
	r.after(0)
	r.want("", 2, 3)
	r.settings.MaxSize = resource.Bytes(megabyte / 2)
	r.after(time.Hour)
	r.want("larger than backups.maxSize", 3)
}

func TestAFailureCostsNoBackupAndIsRetried(t *testing.T) {
	r := newRig(t)
	r.after(time.Hour)
	r.fault = errors.New("no store")
	r.after(time.Hour)
	r.want("no store", 1)
	r.fault = nil
	r.after(retryAfter)
	r.want("", 1, 2)
}

func TestTheStoreKeepsItsRoom(t *testing.T) {
	r := newRig(t)
	for range 3 {
		r.after(time.Hour)
	}
	r.others = 88
	r.after(surveyEvery)
	r.want("", 2, 3)
	r.others = 95
	r.after(time.Hour)
	r.want("kept for the store", 3)
}

func TestBackupsGoOnAfterTheClockIsSetBack(t *testing.T) {
	r := newRig(t)
	r.settings.Keep = 2
	r.after(20 * time.Hour)
	r.restart(r.Dir)
	r.after(-19 * time.Hour)
	r.want("", 1, 20)
	r.after(time.Hour)
	r.want("", 1, 2)
}

func TestEachIsCopiedOnceAndAFailedCopyAgain(t *testing.T) {
	r, away := newRig(t), filepath.Join(t.TempDir(), "away")
	r.settings.Command = `basename "$1" >>'` + away + `/list'`
	r.after(time.Hour)
	if got := r.Status().Copy; got.Error == "" || !strings.Contains(got.Output, "list") || !got.Last.IsZero() {
		t.Fatalf("got %+v", got)
	}
	if err := os.Mkdir(away, 0o700); err != nil {
		t.Fatal(err)
	}
	r.after(retryAfter)
	r.restart(r.Dir)
	r.after(retryAfter)
	list, _ := os.ReadFile(filepath.Join(away, "list"))
	if got := r.Status(); string(list) != "torsion-20261014T010000Z.tgz\n" || got.Copy.Error != "" || !got.Copy.Last.Equal(got.Last) {
		t.Fatalf("copied %q, and got %+v", list, got.Copy)
	}
}
