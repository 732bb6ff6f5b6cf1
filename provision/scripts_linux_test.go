package provision

import (
	"os/exec"
	"strings"
	"testing"
)

// inShell runs one of the hosts' scripts between two others, in a folder of its own.
func inShell(t *testing.T, before, script, after string, args ...string) string {
	t.Helper()
	cmd := exec.Command("sh", append([]string{"-es", "--"}, args...)...)
	cmd.Dir, cmd.Stdin = t.TempDir(), strings.NewReader(before+"\n"+script+"\n"+after)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return string(output)
}

func TestAccountingIsMergedWithoutLossOrRepeat(t *testing.T) {
	const before = `mkdir other own; touch due
		echo a >other/20260101; printf 'b\nc\n' >other/20260102
		printf 'c\nd\n' >own/20260102; echo e >own/20260103
		tar -C other -czf archive .`
	if got := inShell(t, before, accountingScript, "cat own/*; ls", "own", "archive", "due"); got != "a\nb\nc\nd\ne\nother\nown\n" {
		t.Errorf("got:\n%s", got)
	}
}

func TestTheHighestNumberIsFoundInEachTrace(t *testing.T) {
	for before, want := range map[string]string{
		`true`: "0",
		`mkdir -p mom/runs/9-12345.1.ab mom/kept/10.1.ab`:                                     "10",
		`mkdir -p mom/ledger; printf '\n{"id":"31[99]","x":77}\n{"id":"4"}' >mom/ledger/page`: "31",
		`mkdir mom; echo '{"store":"99999999","number":500}' >mom/number.json; echo 7 >first`: "500",
		`echo 2000000 >first`: "2000000",
	} {
		if got := inShell(t, before, numbersScript, "", "mom", "first"); got != want+"\n" {
			t.Errorf("%s: got %s", before, got)
		}
	}
}
