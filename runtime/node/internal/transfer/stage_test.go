package transfer

import (
	"fmt"
	"os"
	"slices"
	"sync"
	"testing"
)

// inScratch works in a folder with files to stage in data, and an empty one for the node.
func inScratch(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "data/a", "alpha")
	write(t, "data/sub/b", "beta")
	check(t, os.Mkdir("node", 0o700))
}

func stageIn(job, source, target string) (*Stage, error) {
	s := &Stage{User: me, Job: job}
	from, to := Local(me), s.Peer()
	defer from.Close()
	defer to.Close()
	_, err := Copy(from, source, to, target)
	return s, err
}

func mustStageIn(t *testing.T, job, source, target string) *Stage {
	t.Helper()
	s, err := stageIn(job, source, target)
	check(t, err)
	return s
}

func stageOut(t *testing.T, source, target string) []File {
	t.Helper()
	from, to := Local(me), Local(me)
	defer from.Close()
	defer to.Close()
	copied, err := Copy(from, source, to, target)
	check(t, err)
	return copied.Sources
}

// leave knows only what a mom would find in the run folder after a restart.
func leave(t *testing.T, s *Stage, spare ...File) []string {
	t.Helper()
	changed, err := (&Stage{User: me, Job: s.Job}).Leave(t.Context(), s.Joined(), spare)
	check(t, err)
	return changed
}

func nodeIsEmpty(t *testing.T) {
	t.Helper()
	if left, err := os.ReadDir("node"); err != nil || len(left) > 0 {
		t.Fatalf("left on the node: %v (%v)", left, err)
	}
}

func TestLastJobRemovesStagedFiles(t *testing.T) {
	for name, c := range map[string]struct{ source1, target1, source2, target2, file string }{
		"file":             {"data/a", "node/in", "data/a", "node/in", "node/in"},
		"folder":           {"data", "node", "data", "node", "node/data/a"},
		"pattern":          {"data/*", "node", "data/?", "node", "node/a"},
		"file in a folder": {"data", "node", "data/a", "node/data/a", "node/data/a"},
	} {
		for _, firstEndsFirst := range []bool{true, false} {
			t.Run(fmt.Sprint(name, firstEndsFirst), func(t *testing.T) {
				inScratch(t)
				jobs := []*Stage{mustStageIn(t, "1", c.source1, c.target1), mustStageIn(t, "2", c.source2, c.target2)}
				if !firstEndsFirst {
					slices.Reverse(jobs)
				}
				leave(t, jobs[0])
				leave(t, jobs[0])
				holds(t, c.file, "alpha")
				leave(t, jobs[1])
				if c.target2 == c.file {
					_ = os.Remove("node/data") // a folder stays, empty, if a job that did not stage it in is the last
				}
				nodeIsEmpty(t)
			})
		}
	}
}

func TestJobsComeAndGoAtOnce(t *testing.T) {
	inScratch(t)
	var all sync.WaitGroup
	for i := range 8 {
		all.Go(func() {
			for range 4 {
				s, err := stageIn(fmt.Sprint(i), "data", "node")
				if text, readErr := os.ReadFile("node/data/sub/b"); err != nil || string(text) != "beta" {
					t.Errorf("job %d finds %q (%v, %v)", i, text, err, readErr)
				}
				if _, err := s.Leave(t.Context(), s.Joined(), nil); err != nil {
					t.Error(err)
				}
			}
		})
	}
	all.Wait()
	nodeIsEmpty(t)
}

func TestEditedFilesStay(t *testing.T) {
	inScratch(t)
	s := mustStageIn(t, "1", "data", "node")
	before, err := os.Stat("node/data/a")
	check(t, err)
	write(t, "node/data/a", "ALPHA")
	check(t, os.Chtimes("node/data/a", before.ModTime(), before.ModTime()))
	check(t, os.Chmod("node/data/sub/b", 0o700))
	if changed := leave(t, s); !slices.Equal(changed, []string{"node/data/a"}) {
		t.Errorf("changed: %q", changed)
	}
	holds(t, "node/data/a", "ALPHA")
	check(t, os.Remove("node/data/a"))
	check(t, os.Remove("node/data"))
	nodeIsEmpty(t)
}

func TestStageOutLeavesWhatOthersUse(t *testing.T) {
	inScratch(t)
	reader := mustStageIn(t, "reader", "data/a", "node/r0")
	first, second := &Stage{User: me, Job: "1"}, &Stage{User: me, Job: "2"}
	check(t, first.Expect(t.Context(), "node/*"))
	check(t, second.Expect(t.Context(), "node/r[1-9]"))
	write(t, "node/r1", "one")
	write(t, "node/r2", "half")
	leave(t, first, stageOut(t, "node/*", "data")...)
	holds(t, "node/r0", "alpha")
	holds(t, "node/r2", "half")

	write(t, "node/r2", "whole")
	leave(t, second, stageOut(t, "node/r[1-9]", "data")...)
	leave(t, reader)
	holds(t, "data/r2", "whole")
	nodeIsEmpty(t)
}

func TestStageOutRemovesOnlyWhatItCopied(t *testing.T) {
	inScratch(t)
	write(t, "node/out/late", "copied")
	check(t, os.Symlink("../../data", "node/out/reference"))
	spare := stageOut(t, "node/out", "results")
	write(t, "node/out/late", "edited")
	leave(t, &Stage{User: me, Job: "1"}, spare...)
	holds(t, "node/out/late", "edited")
	holds(t, "results/reference/sub/b", "beta")
	holds(t, "data/sub/b", "beta")
}
