package runfolder

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
)

// run describes the part to jobenv.
func (o *Order) run() jobenv.Run {
	return jobenv.Run{
		Placement: jobenv.Placement{
			Job:      o.Job,
			Rank:     o.Rank,
			Server:   o.Server,
			Cookie:   o.Cookie,
			NodeFile: o.Folder.File(NodeFile),
			GPUFile:  o.Folder.File(GPUFile),
			TmpDir:   o.TmpDir,
		},
		User:         o.User.User,
		GID:          o.User.GID,
		Shell:        o.Shell(),
		Site:         o.Site.Environment,
		Submitted:    o.Payload.Variables,
		Bin:          o.Bin,
		Commands:     jobenv.Commands{AddToPath: o.AddBinToPath, BashEnv: o.BashEnv, Socket: o.Socket},
		GPUVariables: o.GPUVariables,
	}
}

// Environment is the job's on this node. Variables given here come over the user's.
func (o *Order) Environment(more ...[]byte) jobenv.Environment {
	run := o.run()
	run.TmpDir = cmp.Or(o.TmpLink, o.TmpDir)
	return run.Environment(slices.DeleteFunc(slices.Clone(more), o.isFirstNodeOnly)...)
}

// isFirstNodeOnly reports whether a NAME=value that a task brings along is a setting of the first node, and not of this one.
func (o *Order) isFirstNodeOnly(variable []byte) bool {
	name, value, _ := strings.Cut(string(variable), "=")
	there, set := o.FirstNodeOnly[name]
	return set && there == value
}

// Shell is the login shell: the job's entry for this node, else its entry for any node, else the user's own.
func (o *Order) Shell() string {
	shell := o.User.Shell
	name := filepath.Base(shell)
	if shell == "" || o.ReplaceNologin && (name == "nologin" || name == "false") {
		shell = "/bin/sh"
	}
	for entry := range strings.SplitSeq(o.Job.Shell, ",") {
		path, host, _ := strings.Cut(entry, "@")
		if host == o.Share().Node {
			return path
		}
		if host == "" && path != "" {
			shell = path
		}
	}
	return shell
}
