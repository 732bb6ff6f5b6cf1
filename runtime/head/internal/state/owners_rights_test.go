package state

import (
	"errors"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestOnlyWhoMaySubmitForAnOwnerChoosesTheirProgramsAndFiles(t *testing.T) {
	w := newWorld()
	alices, roots := submitAs(t, w, "alice", job.Options{}), submitAs(t, w, "root", job.Options{})
	file := job.Path{Host: "head", Path: "/file"}
	staging := []job.Staging{{Local: "a", Remote: file}}
	for _, options := range []job.Options{
		{Prologue: "/p"}, {Epilogue: "/e"}, {Shell: "/s"}, {InitDir: "/d"}, {Stdout: file}, {Stderr: file},
		{StageIn: staging}, {StageOut: staging}, {Launch: job.Launch{Stdin: "/in"}},
	} {
		for _, c := range []struct {
			caller  access.Caller
			id      job.ID
			allowed bool
		}{
			{user("alice", access.User), alices, true},
			{user("op", access.Operator), alices, false},
			{user("boss", access.Manager), alices, true},
			{user("boss", access.Manager), roots, false},
		} {
			err := w.server.Alter(c.caller, c.id, &api.Alteration{Options: options}, nil, nil)
			if (err == nil) != c.allowed {
				t.Errorf("%s changes job %s by %+v: %v", c.caller.Name, c.id, options, err)
			}
		}
	}
	if err := w.server.Alter(user("op", access.Operator), roots, &api.Alteration{Options: job.Options{Name: "other"}}, nil, nil); err != nil {
		t.Errorf("an operator renames a job: %v", err)
	}
}

func TestOnlyTheCredentialOfALocalClustersStarterChoosesWhatRootRuns(t *testing.T) {
	root := user("root", access.Manager)
	root.UID = 0
	for _, c := range []struct {
		caller         access.Caller
		local, allowed bool
	}{{root, true, true}, {root, false, false}, {user("boss", access.Manager), true, false}} {
		w := newWorld()
		roots := submitAs(t, w, "root", job.Options{})
		w.server.Site.RootIsOrdinary = c.local
		caller := c.caller.Through(api.Token{}, c.caller.GroupNames(), nil)
		_, submitErr := w.server.Submit(caller, root.User, &api.Submission{Options: job.Options{Name: "job"}, WorkDir: "/"}, nil)
		alterErr := w.server.Alter(caller, roots, &api.Alteration{Options: job.Options{Name: "other"}}, nil, nil)
		for _, err := range []error{submitErr, alterErr} {
			if c.allowed && err != nil || !c.allowed && !errors.Is(err, errRootByToken) {
				t.Errorf("a token of %s, local %t: %v", caller.Name, c.local, err)
			}
		}
	}
}
