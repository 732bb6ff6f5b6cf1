package access

import (
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// UserIn is the user whom the caller means by the user@host or name@domain of qsub -u. It drops
// only what is certainly a host, so that no job runs as the local namesake of a directory's user.
func (c Caller) UserIn(text string, config *spec.Spec) string {
	name, host, qualified := spec.CutHost(text)
	if !qualified || text == c.Name {
		return text
	}
	onlyOneself := c.Role < Manager && name == c.Name
	if onlyOneself || strings.Contains(name, "@") || strings.EqualFold(host, c.Host) || config.HasHost(host) {
		return name
	}
	return text
}
