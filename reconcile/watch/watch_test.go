package watch

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

func shell(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", script, err, out)
	}
}

// contents watches root/c, and yields what its files hold at each call.
func contents(t *testing.T, root string, sweep time.Duration) <-chan string {
	ctx, stop := context.WithCancel(t.Context())
	seen, done := make(chan string, 100), make(chan error)
	go func() {
		done <- folder(ctx, filepath.Join(root, "c"), sweep, func() {
			var all []byte
			for _, name := range fileNames(filepath.Join(root, "c")) {
				data, _ := os.ReadFile(filepath.Join(root, "c", name))
				all = append(all, data...)
			}
			seen <- string(all)
		})
	}()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return seen
}

func await(t *testing.T, seen <-chan string, want string) {
	t.Helper()
	for timeout := time.After(30 * time.Second); ; {
		select {
		case got := <-seen:
			if got == want {
				return
			}
		case <-timeout:
			t.Fatalf("no call saw %q", want)
		}
	}
}

func TestEveryWayOfSavingIsSeen(t *testing.T) {
	const plain = `mkdir c; printf 0 >c/a.cue`
	// Each case is a set-up that gives "0", then pairs of an edit and what the files hold after it.
	for name, steps := range map[string][]string{
		"in place":        {plain, `printf 1 >c/a.cue`, "1", `printf 2 >>c/a.cue`, "12"},
		"by rename":       {plain, `printf 1 >c/.tmp; mv c/.tmp c/a.cue`, "1", `mv c/a.cue c/a.cue~; printf 2 >c/a.cue`, "2"},
		"new and removed": {plain, `printf 1 >c/b.cue`, "01", `rm c/a.cue`, "1"},
		"folder replaced": {plain, `mkdir n; printf 1 >n/a.cue; mv c old; mv n c`, "1", `printf 2 >c/a.cue`, "2"},
		"folder remade":   {plain, `rm -r c`, "", `mkdir c; printf 1 >c/a.cue`, "1", `printf 2 >c/a.cue`, "2"},
		"link to a file": {
			`mkdir c x y; printf 0 >x/f; printf 2 >y/f; ln -s ../x/f c/a.cue`,
			`printf 1 >x/f`, "1", `ln -sf "$PWD/y/f" c/a.cue`, "2", `printf 3 >y/g; mv y/g y/f`, "3",
		},
		"link to the folder": {
			`mkdir x y; printf 0 >x/a.cue; printf 1 >y/a.cue; ln -s x c`,
			`ln -sfn y c`, "1", `printf 2 >y/b.cue`, "12",
		},
		"Kubernetes volume": {
			`mkdir -p c/..1; printf 0 >c/..1/a.cue; ln -s ..1 c/..data; ln -s ..data/a.cue c/a.cue`,
			`mkdir c/..2; printf 1 >c/..2/a.cue; ln -sfn ..2 c/..data; rm -r c/..1`, "1",
			`mkdir c/..3; printf 2 >c/..3/a.cue; ln -sfn ..3 c/..data`, "2",
		},
		"link to itself": {plain, `ln -s b.cue c/b.cue; printf 1 >c/a.cue`, "1", `printf 2 >c/a.cue`, "2"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			root := t.TempDir()
			shell(t, root, steps[0])
			seen := contents(t, root, time.Hour)
			await(t, seen, "0")
			for i := 1; i < len(steps); i += 2 {
				shell(t, root, steps[i])
				await(t, seen, steps[i+1])
			}
		})
	}
}

func TestSweepSeesAChangeThatSendsNoEvent(t *testing.T) {
	root := t.TempDir()
	shell(t, root, `mkdir c far; printf 0 >c/a.cue; ln c/a.cue far/same`)
	seen := contents(t, root, 20*time.Millisecond)
	await(t, seen, "0")
	shell(t, root, `printf 11 >far/same`)
	await(t, seen, "11")
}
