package spec

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// Limits on the files of one configuration.
const (
	MaxFiles     = 1000
	MaxFileBytes = 4 << 20 // of all files together
)

// Files is the source of a configuration: the contents of each file, by its name in the folder.
type Files map[string][]byte

// Names lists the files in order.
func (f Files) Names() []string { return slices.Sorted(maps.Keys(f)) }

// Equal reports whether both have the same names and contents.
func (f Files) Equal(other Files) bool { return maps.EqualFunc(f, other, bytes.Equal) }

// Digest differs for any two sets of files that do.
func (f Files) Digest() string {
	h := sha256.New()
	for _, name := range f.Names() {
		fmt.Fprintf(h, "%q %d\n%s", name, len(f[name]), f[name])
	}
	return hex.EncodeToString(h.Sum(nil))
}

// IsFileName reports whether a file of that name in the folder is part of the configuration.
func IsFileName(name string) bool {
	return strings.HasSuffix(name, ".cue") && name[0] != '.' && len(name) <= 255 && !strings.ContainsAny(name, "/\x00")
}
