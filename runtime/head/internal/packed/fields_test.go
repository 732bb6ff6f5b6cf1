package packed

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// A job's kind is stored as JSON, so a field that JSON leaves out must be kept in another way.
func TestFieldsOutsideJSONAreKept(t *testing.T) {
	j := &job.Job{
		Options:     job.Options{Extension: "QOS:hi", Scheduling: job.Scheduling{QOS: "hi"}},
		DependLists: []job.DependList{3},
	}
	loaded, err := Decode(Encode(j))
	if err != nil {
		t.Fatal(err)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[job.Job]()) {
		if field.IsExported() && field.Tag.Get("json") != "-" {
			continue
		}
		want := reflect.ValueOf(*j).FieldByIndex(field.Index)
		got := reflect.ValueOf(*loaded).FieldByIndex(field.Index)
		if want.IsZero() || !reflect.DeepEqual(got.Interface(), want.Interface()) {
			t.Errorf("%s is not in the JSON: keep it in another way, and set it in this test", field.Name)
		}
	}
}

// A time that the server sets differs from job to job, so in the kind it would keep alike jobs from sharing theirs.
func TestTimesAreParticulars(t *testing.T) {
	var asked []string
	for field := range reflect.TypeFor[job.Options]().Fields() {
		asked = append(asked, field.Name)
	}
	for _, field := range reflect.VisibleFields(reflect.TypeFor[job.Job]()) {
		if field.Type != reflect.TypeFor[time.Time]() || slices.Contains(asked, field.Name) {
			continue
		}
		j := new(job.Job)
		reflect.ValueOf(j).Elem().FieldByIndex(field.Index).Set(reflect.ValueOf(time.Date(2031, 6, 1, 0, 0, 0, 0, time.UTC)))
		if strings.Contains(string(encode(j, new(job.Job), attachments{}).kind), "2031") {
			t.Errorf("%s is not among the particulars", field.Name)
		}
	}
}
