package serve

import (
	"context"
	"strings"

	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/server"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func configOptions(folder string) server.ConfigOptions {
	return server.ConfigOptions{
		Load: func() (*spec.Spec, []string) {
			config, _, err := loader.Load(folder)
			if err != nil {
				return nil, strings.Split(err.Error(), "\n")
			}
			return config, nil
		},
		Watch: func(context.Context, func()) error { return nil },
	}
}
