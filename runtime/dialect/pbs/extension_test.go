package pbs

import (
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestExtensions(t *testing.T) {
	for text, want := range map[string]job.Scheduling{
		"":                          {},
		"QOS:hi;FLAGS:ADVRES:maint": {QOS: "hi", Reservation: "maint"},
		`"qos=lo"; qos:Hi;;`:        {QOS: "Hi"},
		"PARTITION:a:b;NACCESSPOLICY:SINGLEJOB;GRES:matlab:2": {Partition: "a:b", NodeAccess: "SINGLEJOB", Gres: "matlab:2"},
	} {
		if got := ParseExtension(text); got != want {
			t.Errorf("%q gives %+v, want %+v", text, got, want)
		}
	}
	for _, item := range []string{"QOS", "QOS:", "FLAGS:PREEMPTEE", "NODESET:a", " "} {
		if flaw := ParseExtension("QOS:hi;" + item).Flaw; !strings.HasSuffix(flaw, `not "`+item+`"`) {
			t.Errorf("%q has the flaw %q", item, flaw)
		}
	}
}

func FuzzParseExtension(f *testing.F) {
	f.Add("QOS:hi;FLAGS:ADVRES:maint")
	f.Add("x;=;:")
	f.Fuzz(func(t *testing.T, text string) {
		s := ParseExtension(text)
		if s == (job.Scheduling{}) && strings.Trim(text, ";") != "" {
			t.Errorf("%q is ignored", text)
		}
		if again := ParseExtension(text + ";" + text); again != s {
			t.Errorf("%q gives %+v once and %+v twice", text, s, again)
		}
	})
}
