package config

import (
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

func TestHistoryOutlivesASlowSaveOfKeepHistory(t *testing.T) {
	long := &spec.Spec{Server: spec.Server{KeepHistory: 36_000}}
	short := &spec.Spec{Server: spec.Server{KeepHistory: 3600}}
	now := time.Now()
	c := state.ConfigView{Source: api.Source{Files: spec.Files{"a.cue": []byte("whole")}, Spec: long}, Overlay: state.Overlay{InForce: long}}
	for saved, want := range map[string]state.Retention{
		"who":   {Keep: long.Server.KeepHistory.Std(), Until: now.Add(spec.ShortAbsence)},
		"other": {},
	} {
		overlay, _ := new(Keeper).rebase(c, spec.Version{Files: spec.Files{"a.cue": []byte(saved)}, Spec: short}, now)
		if overlay.Retention != want {
			t.Errorf("after saving %q: %+v", saved, overlay.Retention)
		}
	}
}
