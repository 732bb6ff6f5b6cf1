package sched

import "testing"

const mixedGPUsConfig = `'scheduler': {'policy': 'easy'}, 'nodes': {'g': {'np': 8, 'gpus': 4, 'gpuType': ['a100', 'a100', 't4', 't4']}}`

func TestTypesOfGPUAreCountedApart(t *testing.T) {
	r := newRig(t, mixedGPUsConfig)
	r.submit("gpus=a100:2 walltime=100", "nodes=1:gpus=1:A100 walltime=10", "gres=gpu:t4:1 walltime=10", "gpus=1 walltime=10")
	r.wantStarts(0, 100, 0, 0)
}

func TestAJobForAnyGPULeavesAPromisedType(t *testing.T) {
	r := newRig(t, mixedGPUsConfig)
	r.submit("gpus=a100 walltime=100", "gpus=t4:2 walltime=100", "gpus=a100:2 walltime=10", "gpus=1 walltime=500")
	r.wantStarts(0, 0, 100, 100)

	r = newRig(t, mixedGPUsConfig)
	r.submit("gpus=a100 walltime=100", "gpus=a100:2 walltime=10", "gpus=1 walltime=500")
	r.wantStarts(0, 100, 0)
}

func TestAnUnknownTypeOfGPUIsAFlaw(t *testing.T) {
	r := newRig(t, mixedGPUsConfig)
	for text, want := range map[string]string{
		"gpus=h100:1":         "no node has GPUs of type h100; the types are: a100, t4",
		"nodes=1:gpus=1:h100": "h100 is neither a property nor a type of GPU; the types are: a100, t4",
		"gres=gpu:2":          "ask for GPUs with gpus=2, not with gres",
	} {
		if flaw := r.job(text).Flaw; flaw == nil || flaw.Error() != want {
			t.Errorf("%s has the flaw %v, want %s", text, flaw, want)
		}
	}
}
