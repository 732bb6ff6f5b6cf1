//go:build linux

package manual

import (
	"slices"
	"testing"

	"github.com/torsion-hpc/torsion/cmd/internal/torsionstore"
)

func TestTheStoresPageHasItsCommandsAndFlags(t *testing.T) {
	root := torsionstore.Root()
	if got := optionsOf(root.PersistentFlags()); !slices.Equal(got, storePage.options) {
		t.Errorf("the program has the flags %v", got)
	}
	pages := torsionPages(root)
	if got := pages[len(pages)-1].commands; !slices.Equal(got, storePage.commands) {
		t.Errorf("the program has the commands %v", got)
	}
}
