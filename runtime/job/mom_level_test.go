package job

import (
	"strings"
	"testing"
)

func TestNeedsCurrentMom(t *testing.T) {
	tagged := "/out." + IndexTag
	for _, o := range []Options{
		{Warning: Warning{Signal: 10}}, {Nice: new(3)}, {Prologue: "/p"}, {Epilogue: "/e"}, {X11: true}, {CurrentMomOnly: true},
		{Launch: Launch{NoLogin: true}}, {InitDir: InTmpDir}, {Name: strings.Repeat("x", MaxName)},
		{Stderr: Path{Path: tagged}}, {StageOut: []Staging{{Local: tagged}}},
	} {
		if j := (Job{Options: o}); !j.NeedsCurrentMom() {
			t.Errorf("any mom may run %+v", o)
		}
	}
	if j := (Job{Dialect: Slurm}); !j.NeedsCurrentMom() {
		t.Error("any mom may run a Slurm job")
	}
	if j := (Job{Options: Options{Name: "a", InitDir: "/tmp", Hosts: Hosts{Only: "n1"}}}); j.NeedsCurrentMom() {
		t.Error("a job that asks nothing new of its node needs a current mom")
	}
}
