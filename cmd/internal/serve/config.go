package serve

import (
	"github.com/torsion-hpc/torsion/cmd/internal/config"
	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/reconcile/watch"
	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func configOptions(folder string) head.ConfigOptions {
	return head.ConfigOptions{
		Folder: folder, Read: loader.Read, Watch: watch.Folder, Compile: config.CompileApart,
		CompileData: func(files spec.Files) (*spec.Spec, []spec.Finding) { return loader.Compile(files) },
	}
}
