package provision

import (
	"bytes"
	"context"
	"debug/elf"
	_ "embed" // the script
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/torsion-hpc/torsion/provision/remote"
)

//go:embed libraries.sh
var librariesScript string

const (
	// librariesDir is outside any release's folder. The libraries work with every later torsion-node,
	// so a host keeps them through an upgrade that brings none.
	librariesDir = releasesDir + "/libraries"
	localPrefix  = "/usr/local"
	// theLibraries is the object of the step.
	theLibraries = "libtorque.so and libdrmaa.so"
)

// libraryFiles are in the order in which observe.sh reads them. Each library has a link without its version.
var libraryFiles = []string{"lib/libtorque.so.2", "lib/libdrmaa.so.1", "include/pbs_ifl.h", "include/pbs_error.h", "include/drmaa.h"}

// libraries is what make libs built. The zero value is none.
type libraries struct {
	content [][]byte // of libraryFiles
	digest  string
}

// findLibraries looks near the programs: where make dist, make libs and a package put them.
func findLibraries(programs string, machine elf.Machine) libraries {
	above := filepath.Join(programs, "..")
	for _, place := range []struct{ prefix, own string }{{programs, ""}, {above, ""}, {above, "torsion"}} {
		if found, ok := readLibraries(place.prefix, place.own, machine); ok {
			return found
		}
	}
	return libraries{}
}

func readLibraries(prefix, own string, machine elf.Machine) (found libraries, ok bool) {
	for _, file := range libraryFiles {
		content, err := os.ReadFile(filepath.Join(prefix, path.Dir(file), own, path.Base(file)))
		if err != nil || path.Dir(file) == "lib" && !isOwnLibrary(content, machine) {
			return libraries{}, false
		}
		found.content = append(found.content, content)
	}
	found.digest = digest(bytes.Join(found.content, nil))
	return found, true
}

// isOwnLibrary is false for TORQUE's, which have the same names and often the same place.
func isOwnLibrary(content []byte, machine elf.Machine) bool {
	f, err := elf.NewFile(bytes.NewReader(content))
	return err == nil && f.Machine == machine && bytes.Contains(content, []byte(Node))
}

// compareLibraries gives them, if they were built, to the hosts on which people submit.
func (c *Change) compareLibraries() {
	want, have := c.release.libraries.digest, c.before.libraries
	switch {
	case want == "" || want == have:
	case have != "":
		c.add(Install, theLibraries, "they differ")
	case c.role.Server || c.role.Submit:
		c.add(Install, theLibraries, "")
	}
}

// installLibraries comes once the mom is up, so that no library is newer than the torsion-node of a host that was rolled back.
func (m *maker) installLibraries(ctx context.Context) error {
	if !m.has(Install, theLibraries) {
		return nil
	}
	for i, file := range libraryFiles {
		// By rename, since programs have the old ones mapped.
		if err := m.files.write(path.Join(librariesDir, file), m.release.libraries.content[i]); err != nil {
			return err
		}
	}
	written, err := m.conn.Script(ctx, librariesScript, localPrefix, librariesDir, "link")
	if err != nil {
		return fmt.Errorf("install %s: %w", theLibraries, err)
	}
	m.files.noteWritten(strings.Fields(written)...)
	return nil
}

func removeLibraries(ctx context.Context, c *remote.Conn) error {
	_, err := c.Script(ctx, librariesScript, localPrefix, librariesDir, "remove")
	return err
}
