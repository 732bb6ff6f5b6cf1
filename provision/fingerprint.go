package provision

import (
	"encoding/json"
	"fmt"
)

// Fingerprint changes with whatever a compute node of that role gets from apply.
func Fingerprint(role Role, r *Release) string {
	text, _ := json.Marshal(role) // plain values
	return digest(fmt.Appendln(text, r.ID, role.unitText(Mom), role.unitText(Jobs)))[:16]
}
