package report

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// run is what an end record says.
type run struct {
	names       names
	failed      bool
	procs, gpus int
	wall, cpu   resource.Duration
	wait        time.Duration
}

var errDamaged = errors.New("not an accounting record")

// parse gives nil for a blank line, and for a record of another kind.
func parse(line []byte) (*run, error) {
	parts := bytes.SplitN(line, []byte(";"), 4)
	switch {
	case len(bytes.TrimSpace(line)) == 0, len(parts) == 4 && string(parts[1]) != "E":
		return nil, nil
	case len(parts) < 4:
		return nil, errDamaged
	}
	r := new(run)
	var asked resource.List
	var eligible, start int64
	var ended bool
	for field := range strings.FieldsSeq(string(parts[3])) {
		var err error
		switch name, value, _ := strings.Cut(field, "="); name {
		case "user", "group", "account", "queue":
			r.names[slices.Index(groupings[:], name)] = value
		case "etime":
			eligible, err = strconv.ParseInt(value, 10, 64)
		case "start":
			start, err = strconv.ParseInt(value, 10, 64)
		case "total_execution_slots":
			r.procs, err = strconv.Atoi(value)
		case "Exit_status":
			r.failed, ended = value != "0", true
		case "resources_used.walltime":
			r.wall, err = resource.ParseDuration(value)
		case "resources_used.cput":
			r.cpu, err = resource.ParseDuration(value)
		case "Resource_List.nodes", "Resource_List.select", "Resource_List.procs", "Resource_List.ncpus", "Resource_List.gpus":
			_ = asked.Set(strings.TrimPrefix(name, "Resource_List."), value) // TORQUE took requests that we do not
		}
		if err != nil {
			return nil, err
		}
	}
	if !ended || r.names[0] == "" {
		return nil, errDamaged
	}
	shape, _ := asked.Shape() // without one, a run has the slots that the record counts
	r.procs, r.gpus = cmp.Or(r.procs, shape.Procs(), 1), shape.GPUs()
	if eligible > 0 && start > eligible {
		r.wait = time.Duration(start-eligible) * time.Second
	}
	return r, nil
}
