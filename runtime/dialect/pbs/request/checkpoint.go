package request

import (
	"fmt"
	"strings"
)

// acceptCheckpoint reads -c. As on a TORQUE host that cannot checkpoint, the job runs all the same.
func (r *Request) acceptCheckpoint(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		switch name, value, assigned := strings.Cut(strings.TrimSpace(item), "="); {
		case !assigned && (name == "n" || name == "none" || name == "u"):
			continue
		case !isCheckpointOption(name, value, assigned):
			return fmt.Errorf("%.40q is not none, enabled, shutdown, periodic, interval=MINUTES, depth=NUMBER, dir=PATH, s, c or c=MINUTES", item)
		}
		r.Advise("-c has no effect: jobs are never checkpointed, and one that is rerun starts from the beginning")
	}
	return nil
}

func isCheckpointOption(name, value string, assigned bool) bool {
	n, err := parseNumber(value)
	isCount := err == nil && n >= 0
	switch name {
	case "s", "enabled", "shutdown", "periodic":
		return !assigned
	case "c", "w":
		return !assigned || isCount
	case "interval", "depth":
		return isCount
	case "dir":
		return value != ""
	}
	return false
}
