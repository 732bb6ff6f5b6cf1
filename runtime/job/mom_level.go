package job

import (
	"slices"
	"strings"
)

// MomLevel rises with each release whose moms do something for a job that earlier ones would ignore.
// Those of the first release report none, which is 0.
const MomLevel = 1

// IndexTag in a path stands for an element's index.
const IndexTag = "^array_index^"

// firstMaxName is the longest name from which a mom of the first release can make a file's.
const firstMaxName = 230

// NeedsCurrentMom reports whether a mom below MomLevel would ignore part of the job. Its tasks are not looked at.
func (j *Job) NeedsCurrentMom() bool {
	options := j.Warning.Signal != 0 || j.Nice != nil || j.Prologue != "" || j.Epilogue != "" || j.X11
	start := j.Dialect != PBS || j.Launch != Launch{} || j.InitDir == InTmpDir
	return options || start || j.CurrentMomOnly || len(j.BaseName()) > firstMaxName || j.hasIndexTag()
}

func (o *Options) hasIndexTag() bool {
	tagged := func(path string) bool { return strings.Contains(path, IndexTag) }
	staged := func(s Staging) bool { return tagged(s.Local) || tagged(s.Remote.Path) }
	return tagged(o.Stdout.Path) || tagged(o.Stderr.Path) || slices.ContainsFunc(o.StageIn, staged) || slices.ContainsFunc(o.StageOut, staged)
}
