package config

import (
	"path/filepath"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// plainGrounds is a refusal in the server's own words, which quote nothing from the files.
func plainGrounds(line string) state.Grounds {
	return state.Grounds{Full: []string{line}, Public: []string{line}}
}

// groundsOf is the first errors among the findings about the files in dir. Whoever needs more can run torsion lint.
func groundsOf(dir string, findings []spec.Finding) state.Grounds {
	const most = 50
	var g state.Grounds
	for _, f := range findings {
		if f.Severity != spec.Error || len(g.Full) == most {
			continue
		}
		f.File = filepath.Join(dir, f.File)
		g.Full = append(g.Full, f.String())
		g.Public = append(g.Public, public(f).String())
	}
	return g
}

// publicBlocks are the parts of the configuration that hold no secrets.
var publicBlocks = []string{
	"server", "queues", "nodes", "scheduler", "qos", "users", "groups", "accounts", "gres", "reservations", "usecp", "web",
}

// public keeps only the place and the setting of a finding outside the public blocks, whose message may quote a hook or a password.
func public(f spec.Finding) spec.Finding {
	const withheld = " (a manager sees the rest in torsion status)"
	switch {
	case slices.Contains(publicBlocks, f.Block):
	case f.Setting != "":
		f.Message = f.Setting + withheld
	default:
		f.Message = "there is an error here" + withheld
	}
	return f
}
