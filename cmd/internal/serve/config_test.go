package serve

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/cue/loader"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const firstFile = "package cluster\nserver: hosts: [\"head\"]\nnodes: \"n[1-4]\": np: 1\nqueues: batch: {}\n"

// site is a server as a provisioned host runs it, without moms.
type site struct {
	*testing.T
	*api.Client
	root, folder string
	local        bool
	stop         func()
}

func newSite(t *testing.T) *site {
	root, err := os.MkdirTemp("", "site") // short enough for a socket
	if err != nil {
		t.Fatal(err)
	}
	s := &site{T: t, Client: api.NewClient(filepath.Join(root, "sock")), root: root, folder: filepath.Join(root, "etc")}
	s.must(os.Mkdir(s.folder, 0o755))
	s.save(firstFile)
	s.start()
	t.Cleanup(func() { s.stop(); s.must(os.RemoveAll(root)) })
	return s
}

func (s *site) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *site) save(text string) {
	s.must(os.WriteFile(filepath.Join(s.root, "new"), []byte(text), 0o644))
	s.must(os.Rename(filepath.Join(s.root, "new"), filepath.Join(s.folder, "a.cue")))
}

func (s *site) start() {
	ctx, cancel := context.WithCancel(context.Background())
	ready, done := make(chan struct{}), make(chan error, 1)
	o := head.Options{
		StateDir: filepath.Join(s.root, "state"), Socket: filepath.Join(s.root, "sock"), Listen: "127.0.0.1:0", Host: "head",
		Ready: func() { close(ready) }, Alive: func() {}, ConfigOptions: configOptions(s.folder),
	}
	if s.local {
		o.Mode = localMode()
	}
	o.Compile = o.CompileData // a test program cannot run itself as torsion
	go func() { done <- head.Run(ctx, o) }()
	s.stop = func() { cancel(); s.must(<-done) }
	select {
	case <-ready:
	case err := <-done:
		s.Fatal(err)
	}
}

func (s *site) await(what string, holds func(api.Config) bool) api.Config {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		c, err := s.Config(s.Context())
		if s.must(err); holds(c) {
			return c
		}
		if time.Now().After(deadline) {
			s.Fatalf("never %s: revision %d, refused %v", what, c.Number, c.Refused)
		}
	}
}

func (s *site) config() api.Config { return s.await("answered", func(api.Config) bool { return true }) }

func (s *site) refuses(c api.Commit, code api.Code, cause string) {
	s.Helper()
	_, err := s.Commit(s.Context(), c)
	if refusal, ok := errors.AsType[*api.Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Cause, cause) {
		s.Errorf("got %v, want %v with %q", err, code, cause)
	}
}

func (s *site) folderHolds(want spec.Files) {
	s.Helper()
	if got, err := loader.Read(s.folder); err != nil || !got.Equal(want) {
		s.Errorf("the folder has %q, %v", got, err)
	}
}

func (s *site) submit(queue string, nodes resource.NodeSpec) {
	options := job.Options{Name: "j", Queue: queue, Resources: resource.List{Nodes: nodes}}
	_, err := s.Submit(s.Context(), &api.Submission{Options: options, Payload: job.Payload{Script: []byte("true")}, WorkDir: "/", Hold: true})
	s.must(err)
}

func filesWith(more string) spec.Files { return spec.Files{"b.cue": []byte(firstFile + more)} }

func TestACommitRewritesTheFolderAndStalesOtherPlans(t *testing.T) {
	s := newSite(t)
	commit := api.Commit{Files: filesWith("queues: long: {}"), DryRun: true, Author: "ann\n@laptop"}
	plan, err := s.Commit(t.Context(), commit)
	if s.must(err); len(plan.Changes) != 1 || s.config().Number != 1 {
		t.Fatalf("the dry run gave %v", plan.Changes)
	}
	commit.DryRun, commit.Base = false, plan.Base
	for range 2 { // the second is the repeat after a lost answer
		done, err := s.Commit(t.Context(), commit)
		if s.must(err); done.Base.Revision != 2 {
			t.Errorf("the commit made %+v", done.Base)
		}
	}
	s.folderHolds(commit.Files)
	s.refuses(api.Commit{Files: filesWith("queues: other: {}"), Base: plan.Base}, api.StaleRevision, "revision 2 by ann @laptop as ")
	s.refuses(api.Commit{Files: filesWith("queue: x: {}"), Base: s.config().Base}, api.BadConfiguration, "b.cue:5:1: ")
	s.refuses(api.Commit{Files: spec.Files{"../x.cue": []byte(firstFile)}, Base: s.config().Base}, api.BadConfiguration, "not the name")

	s.stop()
	s.start()
	history, err := s.History(t.Context())
	if s.must(err); len(history) != 2 || len(history[1].Changes) != 1 {
		t.Errorf("the history is %+v", history)
	}
	first, err := s.Source(t.Context(), 1)
	if s.must(err); string(first.Files["a.cue"]) != firstFile {
		t.Errorf("revision 1 has %q", first.Files)
	}
	if _, err := s.Source(t.Context(), 3); err == nil {
		t.Error("there is a revision 3")
	}
}

func TestRemovalsAndMovesNeedApply(t *testing.T) {
	s := newSite(t)
	refusedFor := func(cause string) func(api.Config) bool {
		return func(c api.Config) bool {
			return c.Number == 1 && c.Refused != nil && strings.Contains(c.Refused.Findings[0], cause)
		}
	}
	s.save(firstFile + "server: port: 15002")
	s.await("refused the port", refusedFor("server.port"))
	half := strings.Replace(firstFile, "[1-4]", "1", 1)
	s.save(half)
	s.await("refused the removal", refusedFor("a.cue:1:1: this edit removes 3 of 4 nodes"))
	s.stop()
	s.start()
	c := s.await("kept the refusal", refusedFor("3 of 4 nodes"))

	commit := api.Commit{Files: spec.Files{"a.cue": []byte(half)}, Base: c.Base}
	s.refuses(commit, api.BadConfiguration, "--allow-removal")
	commit.AllowRemoval = true
	_, err := s.Commit(t.Context(), commit)
	if c = s.config(); err != nil || c.Number != 2 || c.Refused != nil {
		t.Errorf("%v; revision %d, refused %v", err, c.Number, c.Refused)
	}
}

func TestAFolderThatWasNotRewrittenUndoesNothing(t *testing.T) {
	s := newSite(t)
	obstacle := filepath.Join(s.folder, "b.cue", "x")
	s.must(os.MkdirAll(obstacle, 0o755))
	files := filesWith("queues: long: {}")
	_, err := s.Commit(t.Context(), api.Commit{Files: files, Base: s.config().Base})
	s.must(err)
	s.stop()
	s.start()
	if c := s.config(); c.Number != 2 || c.Refused == nil || !strings.Contains(c.Refused.Findings[0], "out of date") {
		t.Fatalf("revision %d, refused %v", c.Number, c.Refused)
	}
	s.must(os.RemoveAll(filepath.Dir(obstacle)))
	s.await("rewrote the folder", func(c api.Config) bool { return c.Refused == nil && c.Number == 2 })
	s.folderHolds(files)
}

func TestOverridesLastUntilPruned(t *testing.T) {
	s := newSite(t)
	before := s.config()
	_, err := s.Edit(t.Context(), spec.NewEdit(spec.Set, spec.Path{"queues", "batch", "started"}, false))
	s.must(err)
	if _, err := s.Edit(t.Context(), spec.Edit{Op: spec.Set, Path: spec.Path{"server", "submitFilter"}, Value: []byte(`"/x"`)}); err == nil {
		t.Error("an edit named a program")
	}
	s.refuses(api.Commit{Files: before.Files, Base: before.Base, Prune: true}, api.StaleRevision, "qmgr has been used")
	s.stop()
	s.start()
	c := s.config()
	if len(c.Overrides) != 1 || c.InForce.Queues["batch"].Started || !c.Spec.Queues["batch"].Started {
		t.Fatalf("after a restart: %v", c.Overrides)
	}
	done, err := s.Commit(t.Context(), api.Commit{Files: c.Files, Base: c.Base, Prune: true})
	if c = s.config(); err != nil || len(done.Dropped) != 1 || c.Overrides != nil || !c.InForce.Queues["batch"].Started || c.Number != 1 {
		t.Errorf("after pruning: %v, %v", err, c.Overrides)
	}
}

func TestADryRunNamesTheJobsThatItAffects(t *testing.T) {
	s := newSite(t)
	s.stop()
	s.save(firstFile + "queues: old: {}\nnodes: fat: np: 8")
	s.local = true // where root may submit too
	s.start()
	s.submit("batch", "1:ppn=8")
	s.submit("batch", "1")
	s.submit("old", "1")
	plan, err := s.Commit(t.Context(), api.Commit{Files: filesWith(""), DryRun: true})
	if s.must(err); len(plan.Stranded) != 1 || plan.Stranded[0].ID != "0.head" || len(plan.Draining) != 1 || plan.Draining[0].ID != "2.head" {
		t.Errorf("stranded %+v, draining %+v", plan.Stranded, plan.Draining)
	}
}
