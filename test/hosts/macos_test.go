//go:build hosts

package hosts

import (
	"os"
	"testing"

	"golang.org/x/tools/go/packages"
)

// An administrator's laptop may be a Mac. Checking the types takes a tenth of the time of a first build for it.
func TestTorsionTypeChecksForMacOS(t *testing.T) {
	t.Parallel()
	config := &packages.Config{Mode: packages.LoadAllSyntax, Env: append(os.Environ(), "GOOS=darwin", "GOARCH=arm64", "CGO_ENABLED=0")}
	loaded, err := packages.Load(config, "../../cmd/torsion")
	if err != nil || len(loaded) != 1 {
		t.Fatalf("loaded %v: %v", loaded, err)
	}
	for p := range packages.Postorder(loaded) {
		for _, err := range p.Errors {
			t.Error(err)
		}
	}
}
