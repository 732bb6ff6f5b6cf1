package state

import (
	"reflect"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// optionChanges has an entry for each option: a new value, whether a running job takes it,
// and whether a waiting job must be admitted again.
var optionChanges = map[string]struct {
	value               any
	running, readmitted bool
}{
	"Name":               {value: "other", running: true},
	"Queue":              {value: "small", readmitted: true},
	"Group":              {value: "lab", readmitted: true},
	"Account":            {value: "physics", readmitted: true},
	"Resources":          {value: resource.List{Walltime: 500}, running: true, readmitted: true},
	"Priority":           {value: new(5), running: true},
	"After":              {value: time.Unix(1_900_000_000, 0)},
	"NoRerun":            {value: new(true), running: true},
	"Exclusive":          {value: true, readmitted: true},
	"FaultTolerant":      {value: true},
	"LooseName":          {value: true, running: true},
	"Launch":             {value: job.Launch{NoLogin: true}},
	"OutlivesDependency": {value: true},
	"Note":               {value: "second try", running: true},
	"Tag":                {value: "fit", running: true},
	"Hosts":              {value: job.Hosts{Exclude: "n2"}, readmitted: true},
	"Warning":            {value: job.Warning{Signal: 10, Before: 60}},
	"Nice":               {value: new(5)},
	"Prologue":           {value: "/before"},
	"Epilogue":           {value: "/after"},
	"CurrentMomOnly":     {value: true},
	"X11":                {value: true},
	"Stdout":             {value: job.Path{Host: "head", Path: "/out"}, running: true},
	"Stderr":             {value: job.Path{Host: "head", Path: "/err"}, running: true},
	"Join":               {value: "oe"},
	"Keep":               {value: "o"},
	"Umask":              {value: new(0o22)},
	"StageIn":            {value: []job.Staging{{Local: "a", Remote: job.Path{Host: "head", Path: "b"}}}},
	"StageOut":           {value: []job.Staging{{Local: "a", Remote: job.Path{Host: "head", Path: "b"}}}},
	"Shell":              {value: "/bin/zsh"},
	"InitDir":            {value: "/tmp"},
	"KillDelay":          {value: new(resource.Duration(9)), running: true},
	"MailPoints":         {value: "e", running: true},
	"MailUsers":          {value: []string{"bob"}, running: true},
	"Extension":          {value: "NACCESSPOLICY:SINGLEJOB"},
	"Scheduling":         {value: job.Scheduling{NodeAccess: "singlejob"}, readmitted: true},
}

func TestAlterationsMissNoOption(t *testing.T) {
	alice := user("alice", access.Manager)
	for field := range reflect.TypeFor[job.Options]().Fields() {
		c, listed := optionChanges[field.Name]
		if !listed {
			t.Errorf("optionChanges does not say how %s is altered", field.Name)
			continue
		}
		var change api.Alteration
		reflect.ValueOf(&change.Options).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(c.value))
		w := newWorld()
		w.connect()
		submit := func(hold bool) *job.Job {
			options := job.Options{Name: "job", Resources: resource.List{Walltime: 600}}
			id, err := w.server.Submit(alice, alice.User, &api.Submission{Options: options, WorkDir: "/", Hold: hold}, nil)
			if err != nil {
				t.Fatal(err)
			}
			w.finish()
			return w.server.Job(id)
		}
		alter := func(j *job.Job) error { return w.server.alterJob(alice, j, &change, []string{"alice", "lab"}) }
		running, waiting := submit(false), submit(true)

		altered := edit(waiting)
		err := alter(altered)
		got := reflect.ValueOf(altered.Options).FieldByIndex(field.Index).Interface()
		if err != nil || !reflect.DeepEqual(got, c.value) {
			t.Errorf("%s of a waiting job becomes %v, want %v: %v", field.Name, got, c.value, err)
		}
		if err := alter(edit(running)); (err == nil) != c.running {
			t.Errorf("%s of a running job: %v, but it may change: %v", field.Name, err, c.running)
		}
		stricter := modelCluster("n[1-3]")
		stricter.Server.Max.Walltime = 60
		revise(w.server, stricter)
		if err := alter(edit(waiting)); (err != nil) != c.readmitted {
			t.Errorf("%s of a job that no longer fits: %v, but it is admitted again: %v", field.Name, err, c.readmitted)
		}
	}
}
