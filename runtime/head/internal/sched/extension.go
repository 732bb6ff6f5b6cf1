package sched

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// access is whom a job shares its nodes with. The stricter of two is the larger.
type access int

const (
	shared access = iota
	singleUser
	singleJob
)

func parseAccess(text string) (access, error) {
	switch strings.ToLower(cmp.Or(text, spec.AccessShared)) {
	case "shared":
		return shared, nil
	case "singleuser":
		return singleUser, nil
	case "singlejob", "singletask":
		return singleJob, nil
	}
	return shared, fmt.Errorf("naccesspolicy is shared, singleuser or singlejob, not %.40s", text)
}
