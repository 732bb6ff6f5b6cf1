package runfolder

import "testing"

func TestAnOrderOfTheFirstReleaseKeepsItsGPUs(t *testing.T) {
	o, err := parseOrder([]byte(`{"nodeGPUs": 4, "job": {"attempt": {"parts": [{"node": "g1", "slots": "0", "gpus": "2-3"}]}}}`))
	if err != nil {
		t.Fatal(err)
	}
	if got := o.Environment()["CUDA_VISIBLE_DEVICES"]; got != "2,3" {
		t.Errorf("CUDA_VISIBLE_DEVICES is %q", got)
	}
}
