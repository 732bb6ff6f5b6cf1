package qmgr

import (
	"context"
	"errors"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// executeEach treats each name of a list by itself: a failure is reported under its name, and the others go ahead.
// It returns only an error that ends qmgr.
func (in *interpreter) executeEach(ctx context.Context, st attribute.Statement) error {
	// One request, and so one revision, serves a list without a fault. A refused request has changed nothing.
	err := in.execute(ctx, st)
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code == api.Unreachable {
		return err
	}
	names := in.listedNames(st)
	if len(names) < 2 || st.Verb == attribute.Active {
		in.fail("qmgr obj=%s svr=default: %v", strings.Join(st.Names, ","), err)
		return nil
	}
	// Halves find one bad name among thousands in a few requests.
	for _, half := range [][]string{names[:len(names)/2], names[len(names)/2:]} {
		st.Names = half
		if err := in.executeEach(ctx, st); err != nil || in.done {
			return err
		}
	}
	return nil
}

// listedNames are those that a statement gives or that are active, with ranges of nodes spelled out.
func (in *interpreter) listedNames(st attribute.Statement) []string {
	if st.Names == nil {
		return in.active[st.Object]
	}
	if st.Object != attribute.Node {
		return st.Names
	}
	var names []string
	for _, text := range st.Names {
		more, err := hostlist.Expand(text)
		if err != nil {
			more = []string{text}
		}
		names = append(names, more...)
		if len(names) > hostlist.MaxHosts {
			return nil
		}
	}
	return names
}
