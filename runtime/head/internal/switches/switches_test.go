package switches

import (
	"testing"

	"github.com/rs/zerolog"

	"github.com/torsion-hpc/torsion/runtime/head/internal/power"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestAScriptsEndIsTold(t *testing.T) {
	for script, want := range map[spec.Hook]string{
		{Script: `test "$1 $TORSION_NODE" = "n1 n1"`, Timeout: 60}:    "",
		{Script: "echo trying; echo no BMC >&2; exit 3", Timeout: 60}: "exit status 3: no BMC",
		{Script: "sleep 600", Timeout: 1}:                             "it did not finish in 1s",
		{Path: "/no/such/script", Timeout: 60}:                        "cannot be run: stat /no/such/script: no such file or directory",
	} {
		var got []string
		r := New(t.TempDir(), func(_ power.Switch, failure string) { got = append(got, failure) }, zerolog.Nop())
		r.Start(t.Context(), power.Switch{Node: "n1", On: true, Script: script})
		r.Wait()
		if len(got) != 1 || got[0] != want {
			t.Errorf("%+v: got %q, want %q", script, got, want)
		}
	}
}
