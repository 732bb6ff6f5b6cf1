//go:build linux

package manual_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/cmd/internal/torsion"
)

func TestPagesAndCompletionsHaveTheFlags(t *testing.T) {
	share, root := t.TempDir(), torsion.Root()
	root.SetArgs([]string{"manual", share})
	if err := root.Execute(); err != nil {
		t.Fatal(err)
	}
	for name, wants := range map[string][]string{
		"man/man1/qsub.1":                     {`\&qsub \- Submit a job and print its id` + "\n", `\&\-N, \-\-name NAME` + "\n", `\&\-h, \-\-hold` + "\n"},
		"man/man1/torsion-sbatch.1":           {`\&\-J, \-\-job\-name NAME` + "\n"},
		"man/man1/qsig.1":                     {`(default "TERM")`},
		"man/man1/torsion-node.1":             {"\\&qstat\n"},
		"man/man1/torsion-store.1":            {"members"},
		"man/man1/torsion.1":                  {".SH COMMANDS", `torsion\-plan(1)`},
		"man/man1/torsion-plan.1":             {`\&\-\-forget hosts`, ".SH EXAMPLES\n.nf\n"},
		"bash-completion/completions/qsub":    {" -l --resources "},
		"bash-completion/completions/torsion": {"__start_torsion"},
		"zsh/site-functions/_qdel":            {"--array[only these INDICES of an array]:value:_files"},
		"fish/vendor_completions.d/qdel.fish": {" -s t -r\n", " -s p\n"},
	} {
		text, err := os.ReadFile(filepath.Join(share, name))
		if err != nil {
			t.Fatal(err)
		}
		for _, want := range wants {
			if !strings.Contains(string(text), want) {
				t.Errorf("%s lacks %q", name, want)
			}
		}
		if strings.Contains(string(text), "numa") {
			t.Errorf("%s has an option that is only there to be refused", name)
		}
	}
}
