package provision

import (
	"net"
	"os/exec"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/porttest"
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

func TestPruningSparesWhatIsUsedAndWhatIsTheSites(t *testing.T) {
	const before = `mkdir -p bin new/aaaaaaaaaaaa/bin new/bbbbbbbbbbbb old/cccccccccccc; touch new/filter
		ln -s new/aaaaaaaaaaaa/bin/torsion bin/torsion`
	if got := inShell(t, before, pruneScript, "echo * new/*", "bin", "new", "old"); got != "bin new new/aaaaaaaaaaaa new/filter\n" {
		t.Errorf("got %s", got)
	}
}

func TestUninstallingTakesBothLayoutsAndSparesTheSites(t *testing.T) {
	const before = `mkdir -p bin new/aaaaaaaaaaaa/bin old/cccccccccccc state; touch new/filter
		ln -s new/aaaaaaaaaaaa/bin/torsion bin/torsion; ln -s old/cccccccccccc/torsion-node bin/torsion-node
		ln -s new/aaaaaaaaaaaa/bin/torsion-node bin/torsion-node.before-torsion`
	if got := inShell(t, before, uninstallScript, "find * | xargs", "bin", "new", "old", "state"); got != "bin new new/filter\n" {
		t.Errorf("got %s", got)
	}
}

func TestLabelsMatterOnlyIfEnforced(t *testing.T) {
	for mode, want := range map[string]string{"Enforcing": "1\n", "Permissive": "0\n"} {
		before := "restorecon() { false; }; getenforce() { echo " + mode + "; }; set +e"
		if got := inShell(t, before, labelsScript, "echo $?", "file"); got != want {
			t.Errorf("%s: got %s", mode, got)
		}
	}
}

func TestAnOpenPortIsToldFromAClosedOne(t *testing.T) {
	if _, err := exec.LookPath("bash"); err != nil {
		t.Skip("there is no bash")
	}
	address := porttest.Reserve(t)
	_, port, _ := net.SplitHostPort(address)
	closed := inShell(t, "", connectScript, "", "127.0.0.1", port)
	defer porttest.Listen(t, address).Close()
	open := inShell(t, "", connectScript, "", "127.0.0.1", port)
	if open != "open\n" || closed != "refused\n" {
		t.Errorf("got %q and %q", open, closed)
	}
}

func TestTheFirewallIsNamed(t *testing.T) {
	const chains = `{"nftables": [{"metainfo": {}}, {"chain": {"family": "inet", "table": "filter", "name": "out", "type": "filter", "hook": "output"}},
		{"chain": {"family": "inet", "table": "filter", "name": "in", "type": "filter", "hook": "input"}}]}`
	for output, want := range map[string]string{
		"firewalld\n":        "firewall-cmd --permanent --add-port=7/tcp && firewall-cmd --reload",
		"nftables " + chains: "nft insert rule inet filter in tcp dport 7 accept",
		`nftables {}`:        "",
	} {
		if got := parseFirewall(output, 7); got.Open != want || (got.Name == "") != (want == "") {
			t.Errorf("%s: got %+v", output, got)
		}
	}
}

func TestAnSSHDThatWouldIgnoreTheRulesIsToldWhatToDo(t *testing.T) {
	for settings, want := range map[string]string{
		`usepam no`:                        "set UsePAM yes",
		`usepam yes\npamservicename other`: "remove that setting",
		`usepam yes\npamservicename sshd`:  "fit",
	} {
		before := `touch sshd; sshd() { printf '` + settings + `\n'; }; (`
		if got := inShell(t, before, sshdScript, ") && echo fit || true", "./sshd"); !strings.Contains(got, want) {
			t.Errorf("%s: got %s", settings, got)
		}
	}
}
