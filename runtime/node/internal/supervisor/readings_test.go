package supervisor

import (
	"reflect"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
)

func TestReadings(t *testing.T) {
	began := time.Now()
	r := readings{since: began}
	for _, step := range []struct {
		second, cpu time.Duration
		mem         int64
		last        bool
		want        *link.Reading
	}{
		{1, 1, 900, false, nil},
		{2, 2, 100, true, nil}, // a job that ends so soon has none
		{5, 4, 200, false, &link.Reading{Span: 5 * time.Second, CPU: 4 * time.Second, Mem: 900}},
		{10, 5, 300, false, &link.Reading{Span: 5 * time.Second, CPU: time.Second, Mem: 300}},
		{11, 7, 0, true, &link.Reading{Span: time.Second, CPU: 2 * time.Second, Mem: 300, Last: true}},
	} {
		r.sawMem(step.mem)
		if got := r.take(began.Add(step.second*time.Second), step.cpu*time.Second, step.last); !reflect.DeepEqual(got, step.want) {
			t.Errorf("at %d s: %+v, want %+v", step.second, got, step.want)
		}
	}
}
