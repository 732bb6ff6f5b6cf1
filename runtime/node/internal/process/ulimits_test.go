package process

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"
)

// TestMain lets the test program be a supervisor that starts one child.
func TestMain(m *testing.M) {
	if len(os.Args) < 2 || os.Args[1] != "show-limits" {
		os.Exit(m.Run())
	}
	err := RaiseToDefaults()
	if err == nil {
		child := exec.Command("sh", "-c", "echo $(ulimit -Sn) $(ulimit -Ss) $(ulimit -Sl)")
		child.Stdout = os.Stdout
		err = child.Run()
	}
	if err != nil {
		fmt.Println(err)
	}
}

func TestChildrenInheritTheDefaults(t *testing.T) {
	hard := func(resource int) uint64 {
		var limit syscall.Rlimit
		if err := syscall.Getrlimit(resource, &limit); err != nil {
			t.Fatal(err)
		}
		return limit.Max
	}
	files, stack, locked := hard(resources["nofile"]), hard(resources["stack"])>>10, min(hard(resources["memlock"])>>10, 64)
	for _, test := range []struct {
		limits       string
		files, stack uint64
	}{
		{"ulimit -Sn 256; ulimit -Ss 1024", min(files, 32768), min(stack, 12288)},
		{"ulimit -n 300; ulimit -Sn 256; ulimit -s 2048; ulimit -Ss 1024", 300, 2048},
		{fmt.Sprintf("ulimit -Sn %d; ulimit -Ss %d", min(files, 40000), min(stack, 65536)), min(files, 40000), min(stack, 65536)},
	} {
		script := fmt.Sprintf(`%s; ulimit -l %d; ulimit -Sl 0; exec "$0" show-limits`, test.limits, locked)
		got, err := exec.Command("sh", "-ec", script, os.Args[0]).CombinedOutput()
		if want := fmt.Sprintln(test.files, test.stack, locked); err != nil || string(got) != want {
			t.Errorf("after %s: got %q, %v; want %q", test.limits, got, err, want)
		}
	}
}
