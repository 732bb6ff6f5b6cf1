package resource

import (
	"fmt"
	"strings"
	"testing"
)

// gpusAsked reads a list as qsub -l does, and describes the GPUs of each chunk.
func gpusAsked(text string) (string, error) {
	var l List
	for item := range strings.FieldsSeq(text) {
		name, value, _ := strings.Cut(item, "=")
		var err error
		if name == "gres" {
			err = l.AddGres(value)
		} else {
			err = l.Set(name, value)
		}
		if err != nil {
			return "", err
		}
	}
	shape, err := l.Shape()
	if err != nil {
		return "", err
	}
	var words []string
	for _, c := range shape {
		words = append(words, fmt.Sprintf("%dx%d:%s", c.Count, c.Named.Get(GPUs), c.GPUType))
	}
	generic, err := l.Generic()
	return strings.TrimSpace(strings.Join(words, " ") + " " + generic.String()), err
}

func TestWaysToAskForATypeOfGPU(t *testing.T) {
	for text, want := range map[string]string{
		"gpus=2":                              "1x2:",
		"gpus=2:shared":                       "1x2:",
		"gpus=A100:2":                         "1x2:a100",
		"gpus=2:a100":                         "1x2:a100",
		"gpus=1g.10gb":                        "1x1:1g.10gb",
		"gputype=a100":                        "1x1:a100",
		"gputype=a100 gpus=3":                 "1x3:a100",
		"procs=4 gputype=a100":                "1x1:a100",
		"nodes=1+2:gpus=2 gputype=t4":         "1x0:t4 2x2:t4",
		"nodes=2:gpus=a100:2:ppn=4+1:gpus=t4": "2x2:a100 1x1:t4",
		"select=1:ngpus=2:gpu_model=A100":     "1x2:a100",
		"select=1:gpu_type=a100:ngpus=2":      "1x2:a100",
		"gres=gpu:a100:2":                     "1x2:a100",
		"gres=fpga:2%gpu:1g.10gb%matlab":      "1x1:1g.10gb fpga=2:matlab=1",
		"gres=gpu:a100:2 gres=fpga":           "1x2:a100 fpga=1",
		"gres=gpu:a100:2 gres=gpu:t4":         "1x1:t4",
		"gres=gpu:2":                          "1x0: gpu=2",
	} {
		if got, err := gpusAsked(text); got != want || err != nil {
			t.Errorf("%s asks for %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"gpus=a100:0", "gpus=a100:b", "gpus=2:2", "gpus=-1", "gputype=2", "gputype=a/b", "gres=gpu:a100:x", "gres=gpu:a%gpu:b"} {
		if got, err := gpusAsked(text); err == nil {
			t.Errorf("%s is read as %q", text, got)
		}
	}
}

func TestGPUsInGresCountAgainstAMaximum(t *testing.T) {
	if breaches := (List{Gres: "gpu:a100:4"}).Above(List{GPUs: 2}); len(breaches) != 1 {
		t.Errorf("the breaches are %v", breaches)
	}
}

func FuzzGPURequests(f *testing.F) {
	f.Add("nodes=2:gpus=a100:2 gres=fpga%gpu:t4:1 gputype=x")
	f.Fuzz(func(t *testing.T, text string) {
		if got, _ := gpusAsked(text); strings.Contains(got, "x-") && !strings.Contains(strings.ToLower(text), "x-") {
			t.Errorf("%q asks for %s", text, got)
		}
	})
}
