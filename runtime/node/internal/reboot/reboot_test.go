package reboot

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

func TestOnlyTheMomsUnitHasAHost(t *testing.T) {
	for cgroups, want := range map[string]bool{
		"0::/system.slice/torsion-mom.service\n":                                   true,
		"3:cpu:/\n1:name=systemd:/system.slice/torsion-mom.service\n":              true,
		"0::/system.slice/torsion-jobs.service/job-1\n":                            false,
		"0::/user.slice/user-0.slice/user@0.service/app.slice/torsion-mom.service": false,
		"0::/\n": false,
	} {
		if got := inMomUnit(cgroups); got != want {
			t.Errorf("%q: got %v", cgroups, got)
		}
	}
	if m := Host(); m.restart != nil || m.runsCommands || m.Boot != "" {
		t.Errorf("a test may reboot its machine: %+v", m)
	}
}

func TestAMomThatSharesItsHostRunsNoCommand(t *testing.T) {
	dir := t.TempDir()
	for _, m := range []Machine{{}, Pretend(dir, func() {})} {
		a := Agent{Machine: m, Dir: dir}
		outcome := a.Obey(link.Reboot{ID: 1, Boot: m.Boot, Command: "echo >" + dir + "/ran"}, nil)
		if _, err := os.Stat(dir + "/ran"); err == nil || outcome.Failure == "" {
			t.Errorf("the command was not refused: %+v", outcome)
		}
	}
}

func TestARepeatedOrderRebootsOnce(t *testing.T) {
	dir, reboots := t.TempDir(), 0
	start := func() *Agent { return &Agent{Machine: Pretend(dir, func() { reboots++ })} }
	a := start()
	order := link.Reboot{ID: 1, Boot: a.Boot}
	a.Obey(order, nil)
	a.Obey(order, nil)
	next := start()
	next.Obey(order, nil)
	if reboots != 1 || next.Boot == a.Boot {
		t.Errorf("%d reboots, from %q to %q", reboots, a.Boot, next.Boot)
	}
}

func TestACommandRunsOnceAndItsEndOutlivesTheMom(t *testing.T) {
	dir := t.TempDir()
	runs := filepath.Join(dir, "runs")
	obey := func(boot string, id int64, command string) link.RebootOutcome {
		a := Agent{Machine: Machine{Boot: boot, runsCommands: true}, Dir: dir}
		return *a.Obey(link.Reboot{ID: id, Boot: "first", Command: command}, os.Environ())
	}
	for _, boot := range []string{"first", "first", "second"} {
		got := obey(boot, 1, "echo x >>"+runs+"; seq 5000; echo no such kernel >&2; exit 3")
		if got.Failure != "the command ended with status 3" || !strings.HasSuffix(got.Output, "5000\nno such kernel\n") || len(got.Output) > link.MaxRebootOutput {
			t.Errorf("got %+v", got)
		}
	}
	if got := obey("second", 2, "echo x >>"+runs); got.Failure == "" || got.Output != "" {
		t.Errorf("after a restart, got %+v", got)
	}
	if text, _ := os.ReadFile(runs); string(text) != "x\n" {
		t.Errorf("the runs are %q", text)
	}
	if got := obey("first", 3, "kill -KILL $PPID"); got.Failure != "the command was interrupted" {
		t.Errorf("got %+v", got)
	}
	if got := obey("first", 4, "echo fine"); got != (link.RebootOutcome{ID: 4}) {
		t.Errorf("got %+v", got)
	}
}

func TestNoOrderWaitsForAnEarlierCommand(t *testing.T) {
	dir, reboots := t.TempDir(), 0
	a := &Agent{Machine: Pretend(dir, func() { reboots++ }), Dir: dir}
	a.runsCommands = true
	slow := link.Reboot{ID: 1, Boot: a.Boot, Command: "until [ -e " + dir + "/go ]; do sleep 0.01; done"}
	if err := a.startOnce(slow, os.Environ()); err != nil {
		t.Fatal(err)
	}
	if got := a.Obey(link.Reboot{ID: 2, Boot: a.Boot, Command: "true"}, nil); !strings.Contains(got.Failure, "still running") {
		t.Errorf("got %+v", got)
	}
	if a.Obey(link.Reboot{ID: 3, Boot: a.Boot}, nil) != nil || reboots != 1 {
		t.Errorf("%d reboots", reboots)
	}
	if err := os.WriteFile(dir+"/go", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if got := a.Obey(slow, nil); got.Failure != "" {
		t.Errorf("got %+v", got)
	}
}
