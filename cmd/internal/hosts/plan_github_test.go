package hosts

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/torsion-hpc/torsion/reconcile"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestACommentKeepsTextInItsFenceAndWithinTheLimit(t *testing.T) {
	const markup = "@all <img src=x>\n`````\n# title"
	for _, changes := range []int{1, 5000} {
		p := &reconcile.Plan{ID: "abc", Config: &api.Outcome{NewRevision: true}, Git: &api.GitCommit{Message: markup}, Warnings: []string{markup}}
		for range changes {
			value := markup + strings.Repeat("`", 3000) + strings.Repeat("é", 3000)
			p.Config.Changes = append(p.Config.Changes, spec.Change{Path: spec.Path{"x"}, New: []byte(value)})
		}
		var out strings.Builder
		printPlanForGitHub(&out, p)
		frame, rest, _ := strings.Cut(out.String(), "diff\n")
		fence := frame[strings.LastIndexByte(frame, '\n')+1:]
		body, after, _ := strings.Cut(rest, fence)
		if frame != commentMark+"\n### Torsion plan: changes to apply\n\n"+fence || after != "\n" {
			t.Errorf("outside the fence: %.200q and %.200q", frame, after)
		}
		if !strings.Contains(body, "\n+   x: @all") || !strings.Contains(body, "\nPlan abc:") || strings.Contains(body, "more lines") != (changes > 1) {
			t.Errorf("inside: %.300q", body)
		}
		if out.Len() > 65536 || !utf8.ValidString(out.String()) {
			t.Errorf("it has %d bytes", out.Len())
		}
	}
}
