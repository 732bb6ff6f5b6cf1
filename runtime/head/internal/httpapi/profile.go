package httpapi

import (
	"net/http"
	"runtime/pprof"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
)

const cpuProfileTime = 10 * time.Second

// profile answers with one of Go's profiles, such as cpu, heap or goroutine.
func profile(w http.ResponseWriter, r request, _ *api.None) error {
	if err := r.caller.Require(access.Root, "profile the server"); err != nil {
		return err
	}
	name := r.PathValue("name")
	if p := pprof.Lookup(name); p != nil {
		return p.WriteTo(w, 0)
	}
	if name != "cpu" {
		return api.Errorf(api.InvalidRequest, "there is no profile %.40q: ask for cpu, heap or goroutine", name)
	}
	if err := pprof.StartCPUProfile(w); err != nil {
		return api.Errorf(api.Busy, "%v", err)
	}
	defer pprof.StopCPUProfile()
	select {
	case <-r.Context().Done():
	case <-time.After(cpuProfileTime):
	}
	return nil
}
