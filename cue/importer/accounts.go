package importer

import (
	"slices"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// admitAnyAccount keeps the accounts that have no settings usable, as they are in Maui.
// It goes before the steps so far, since a default account among them may be such a one.
func (im *importer) admitAnyAccount() {
	setsAccount := func(s step) bool {
		return slices.ContainsFunc(s.edits, func(e spec.Edit) bool { return e.Path[0] == "accounts" })
	}
	if slices.ContainsFunc(im.steps, setsAccount) {
		im.steps = slices.Insert(im.steps, 0, step{edits: []spec.Edit{set(struct{}{}, "accounts", spec.Each)}})
	}
}

// keepOneGroup leaves a job with the one group that TORQUE and Maui give it.
func (im *importer) keepOneGroup() {
	byGroup := len(im.spec.Groups) > 0
	for _, q := range im.spec.Queues {
		byGroup = byGroup || q.MaxGroupRun > 0
	}
	if byGroup {
		im.carry(nil, set(true, "scheduler", "jobGroupOnly"))
		im.note("As before, a job counts only against the group that it runs in. Remove scheduler.jobGroupOnly to count its owner's other groups too.")
	}
}
