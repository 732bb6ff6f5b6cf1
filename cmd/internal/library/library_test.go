package library

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func FuzzMessages(f *testing.F) {
	f.Add("torque", "a\x00b", []byte("\x00\x00\x00\x02a"))
	f.Add("", "", []byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, first, second string, noise []byte) {
		_, _ = readMessage(bytes.NewReader(noise)) // must only not panic
		var wire bytes.Buffer
		if err := writeMessage(&wire, []string{first, second}); err != nil {
			t.Fatal(err)
		}
		words, err := readMessage(&wire)
		if err != nil || len(words) != 2 || words[1] != strings.ReplaceAll(second, "\x00", " ") {
			t.Errorf("%q, %v", words, err)
		}
	})
}

var noon = time.Date(2030, 6, 15, 12, 0, 0, 0, time.UTC)

func TestStartTimes(t *testing.T) {
	for text, want := range map[string]string{
		"13:05":                       "2030-06-15 13:05:00",
		"9:05:30":                     "2030-06-16 09:05:30",
		"13:05 +02:00":                "2030-06-16 11:05:00",
		"3 10:00":                     "2030-07-03 10:00:00",
		"01/03 10:00":                 "2031-01-03 10:00:00",
		"32/01/03 10:00":              "2032-01-03 10:00:00",
		"2102/09/03 16:47:27 -07:30 ": "2102-09-04 00:17:27",
		"2030/02/30 10:00":            "",
		"tomorrow":                    "",
	} {
		got, err := parseStartTime(text, noon)
		if (err != nil) != (want == "") || err == nil && got.UTC().Format(time.DateTime) != want {
			t.Errorf("%q is %v, %v", text, got, err)
		}
	}
}

func FuzzTemplates(f *testing.F) {
	f.Add(uint8(11), "2030/01/01 10:00 +01:00")
	f.Add(uint8(7), `-l "mem=1gb`)
	f.Add(uint8(5), "host:$drmaa_wd_ph$/x")
	f.Fuzz(func(t *testing.T, which uint8, value string) {
		attributes := templateAttributes()
		name := attributes[int(which)%len(attributes)].name
		template, err := readTemplate([]string{name, value})
		if err != nil && !strings.Contains(err.Error(), name) {
			t.Errorf("%s is not named in: %v", name, err)
		}
		if err == nil && template.locate() == nil && !strings.HasPrefix(template.script(true), "#!") {
			t.Error("there is no script")
		}
	})
}

func TestANativeSpecificationMakesNoArrayAndNoArguments(t *testing.T) {
	for text, refused := range map[string]bool{"-t 1-2": true, "-J 1-2": true, "-F x": true, "-N -t -l walltime=5": false} {
		if _, err := readTemplate([]string{"drmaa_native_specification", text}); (err != nil) != refused {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestOnlySuccessHasExitCodeZero(t *testing.T) {
	if got := statusOf(&job.Exit{}); got != statusExited {
		t.Errorf("success is %#x", got)
	}
	failures := []*job.Exit{nil, {Code: 255}, {Kind: job.ExitSignalled, Signal: 11}}
	for _, kind := range []job.ExitKind{job.ExitDeleted, job.ExitOverWalltime, job.ExitOutputLost, job.ExitNoShell, job.ExitLost, "later"} {
		failures = append(failures, new(kind.Exit()))
	}
	for _, exit := range failures {
		if statusOf(exit)&0xff == 0 {
			t.Errorf("%+v passes for success", exit)
		}
	}
}

func TestAttributesBecomeOptions(t *testing.T) {
	options, err := optionsOf([]entry{
		{name: "Resource_List", resource: "nodes", value: "2:ppn=8"},
		{name: "Hold_Types", value: "n"},
		{name: "fault_tolerant", value: "False"},
		{name: "Variable_List", value: `A=1,PBS_O_WORKDIR=/a\,b,B=2`},
		{name: "depend", value: "afterok:7"},
	}, submitOption)
	want := []string{"-l", "nodes=2:ppn=8", "-v", `A=1,PBS_O_WORKDIR=/a\,b,B=2`, "-w", "/a,b", "-W", "depend=afterok:7"}
	if err != nil || !slices.Equal(options, want) {
		t.Errorf("%q, %v", options, err)
	}
}
