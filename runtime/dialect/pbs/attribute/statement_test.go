package attribute

import (
	"fmt"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestParse(t *testing.T) {
	for line, want := range map[string]string{
		"  # only a comment":                      "[]",
		"p s; Q":                                  "[{print server [] []} {quit  [] []}]",
		"s s scheduling=t":                        "[{set server [] [{scheduling = t}]}]",
		"set server head managers+=a@b,c@*":       "[{set server [head] [{managers += a@b,c@*}]}]",
		"set queue a-1,b.q x=1:ppn=2,y -= 3 z=4#": "[{set queue [a-1 b.q] [{x = 1:ppn=2} {y -= 3} {z = 4}]}]",
		"create node n1 np=4,properties=a, b":     "[{create node [n1] [{np = 4} {properties = a,b}]}]",
		"set node n[1,3-4] np=1":                  "[{set node [n[1,3-4]] [{np = 1}]}]",
		"set node n1 note = “disk; #2, it's bad”": "[{set node [n1] [{note = disk; #2, it's bad}]}]",
		"\ufeffCreate\tQUEUE\u00a0x\r":            "[{create queue [x] []}]",
		"unset server a,b":                        "[{unset server [] [{a  } {b  }]}]",
		"unset queue x a":                         "[{unset queue [x] [{a  }]}]",
		"list server head":                        "[{list server [head] []}]",
		"list server total_jobs":                  "[{list server [] [{total_jobs  }]}]",
		"l queues @default":                       "[{list queue [@default] []}]",
	} {
		if got, err := Parse(line); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q: %v, %v", line, got, err)
		}
	}
}

func TestParseNamesTheCause(t *testing.T) {
	for line, want := range map[string]string{
		"frob":                              "Illegal operation: frob",
		"set job 1 a=b":                     "Illegal object type: job",
		"set queue a":                       "needs ATTRIBUTE = VALUE",
		"set queue a enabled true":          `at "enabled true"`,
		"set queue a enabled =":             "enabled = needs a value",
		"set node a note = two words":       `at "words"`,
		"set node a note = 'open":           "not closed",
		"unset queue a enabled = true":      `at "enabled = true"`,
		"create queue":                      "needs the name of a queue",
		"delete queue a b":                  "commas between names",
		"delete server":                     "cannot be created or deleted",
		strings.Repeat(";", 1+maxStatement): "longer than",
	} {
		if _, err := Parse(line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: %v", line, err)
		}
	}
}

func TestLines(t *testing.T) {
	var got []string
	for line, err := range Lines(strings.NewReader("a \\\r\n b\r\n# c \\\n\nd\\\n" + strings.Repeat("x\\\n", maxStatement))) {
		got = append(got, fmt.Sprintf("%d %.5q %v", line.Number, line.Text, err))
	}
	if want := `[1 "a  b" <nil> 3 "# c \\" <nil> 4 "" <nil> 5 "d x x" line 5 is longer than 65536 bytes]`; fmt.Sprint(got) != want {
		t.Error(got)
	}
}

func TestOnlyQmgrsSettingsAreEditable(t *testing.T) {
	for _, path := range []string{"server.submitFilter", "server.qmgrEdits", "server.managerHosts", "server", "mom.prologue.script", "nodes.n1.address", "mail.sendmail", "queues.a.acl", "queues.a", "nodes"} {
		if Editable(set(strings.Split(path, "."), "x")) {
			t.Errorf("%s is editable", path)
		}
	}
	if Editable(spec.Edit{Op: spec.Create, Path: Node.Path("n1"), Value: []byte(`{"address":"x"}`)}) || Editable(spec.Edit{}) {
		t.Error("a create may carry any field")
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"set queue a resources_max.mem += 1gb, acl_users = 'a,b', acl_user_enable=t; unset queue a resources_max",
		"c n n[1-2] np=auto ntype=cluster", "s s mail_domain=never,resources_default.neednodes=a:b,keep_completed-=1",
		"u s mail_domain,log_events", "s q a queue_type=e,features_required+=x",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		statements, _ := Parse(line)
		for _, s := range statements {
			for _, as := range s.Attributes {
				edits, err := s.Object.Edits("x", as, nil)
				if err == nil && len(edits) == 0 {
					t.Errorf("%v is accepted and does nothing", as)
				}
				for _, e := range edits {
					if !Editable(e) {
						t.Errorf("%v makes %v, which the server refuses", as, e)
					}
				}
				again, err := Parse("set server a = " + Quote(as.Value))
				if both := strings.Contains(as.Value, `"`) && strings.Contains(as.Value, "'"); !both && len(line) < 1000 && (err != nil || again[0].Attributes[0].Value != as.Value) {
					t.Errorf("%q is read back as %v, %v", as.Value, again, err)
				}
			}
		}
	})
}
