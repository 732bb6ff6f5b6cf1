package loader

import (
	"fmt"
	"strings"
	"testing"
)

func TestANodeIsAwayInsideARange(t *testing.T) {
	for source, want := range map[string]string{
		`nodes: {"n[1-3]": np: 4, n2: away: "a"}`:                      "n1 4 , n2 4 a, n3 4 ",
		`nodes: {"n[1-3]": np: 4, "n[1-2]": away: "a", n2: away: "b"}`: "n1 4 a, n2 4 b, n3 4 ",
		`nodes: {"n[1-2]": {np: 4, away: "a"}, n1: away: "b"}`:         "n1 4 b, n2 4 a",
		`nodes: {n1: np: 1, n2: np: 2, "n[1-2]": away: "a"}`:           "n1 1 a, n2 2 a",
		`nodes: {[string]: np: 4, "n[1-2]": {}, n2: away: "a"}`:        "n1 4 , n2 4 a",
		`nodes: {n1: np: 4, n1: away: "a"}`:                            "n1 4 a",
		`nodes: {"n[1-2]": {}, n2: away: "a"}`:                         "n1 0 , n2 0 a",
	} {
		s := mustCompileNodes(t, source)
		var got []string
		for _, n := range s.ExpandNodes() {
			got = append(got, fmt.Sprintf("%s %d %s", n.Name, n.NP, n.Away))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("%s: got %q", source, got)
		}
		checkRoundTrips(t, s)
	}
}

func TestFindingsOfTheFleetsFields(t *testing.T) {
	for source, want := range map[string]string{
		`nodes: {"n[1-3]": np: 4, n2: {np: 2, away: "a"}}`:         "overlaps",
		`nodes: {"n[1-3]": np: 4, "n[3-4]": away: "a"}`:            "overlaps",
		`nodes: {"n[01-20]": np: 4, n7: away: "a"}`:                `n7 is not in "n[01-20]"`,
		`nodes: n1: away: ""`:                                      "one line",
		`nodes: n1: away: "a\nb"`:                                  "one line",
		`nodes: n1: away: true`:                                    "one line",
		`server: hosts: ["n1"], nodes: n1: away: "a"`:              "n1 is a head",
		`server: submitHosts: ["n1"], nodes: n1: joinable: true`:   "no effect on n1",
		`server: release: "latest"`:                                `release such as`,
		`mom: epilogue: secretFile: "token"`:                       `"~/"`,
		`mom: prologueUser: {script: "x", secretFile: "/a/token"}`: "runs as the job's owner",
	} {
		if _, findings := compileNodes(source); !strings.Contains(findings.Error(), want) {
			t.Errorf("%s: got %v, want %q", source, findings, want)
		}
	}
}
