package dialect

import (
	"encoding/json"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestAJobThatNamesNoDialectHasPBSFileNames(t *testing.T) {
	for record, want := range map[string]string{
		`{"id":"7","name":"a"}`:      "a.e7",
		`{"id":"7","name":"a-2"}`:    "a-2.e7",
		`{"id":"7[]","name":"x/a/"}`: "a.e7",
		`{"id":"7[2]","name":"a-2"}`: "a.e7-2",
		`{"id":"7[2]","name":"own"}`: "own.e7-2",
		`{"id":"7","name":"/"}`:      "..e7",
	} {
		j := new(job.Job)
		if err := json.Unmarshal([]byte(record), j); err != nil {
			t.Fatal(err)
		}
		if got := Of(j).OutputName(j, job.StandardError) + Of(j).OutputSuffix(j, ""); got != want {
			t.Errorf("%s writes to %s, want %s", record, got, want)
		}
	}
}

func TestPathsOfPBSHaveVariables(t *testing.T) {
	j := &job.Job{WorkDir: "/w/$A"}
	variables := func() map[string]string { return map[string]string{"A": "1", "PBS_JOBID": "7.lab"} }
	for path, want := range map[string]string{
		"/w/$A/$PBS_JOBID.log": "/w/$A/7.lab.log",
		"/x/${A}b$Ab${A$":      "/x/1b$Ab${A$",
	} {
		if got := Of(j).ExpandPath(j, path, variables); got != want {
			t.Errorf("%s becomes %s, want %s", path, got, want)
		}
	}
}

func TestAnUnknownDialectIsRefused(t *testing.T) {
	if known, unknown := Check(job.PBS), Check("lsf"); known != nil || unknown == nil {
		t.Errorf("PBS gives %v, and lsf %v", known, unknown)
	}
}
