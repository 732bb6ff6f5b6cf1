package slurm

import (
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

const refused = "refused"

func orRefused(text string, err error) string {
	if err != nil {
		return refused
	}
	return text
}

func TestLimits(t *testing.T) {
	for text, want := range map[string]string{
		"90": "1:30:00", "20:00": "20:00", "1:30": "2:00", "0:90": "2:00", "2:30:00": "2:30:00", "1-12": "1-12:00:00",
		"1-2:3": "1-02:03:00", "2-03:04:01": "2-03:05:00", "0": "0:00", "UNLIMITED": "0:00", "-1": "0:00",
		"": refused, "1h": refused, "1:2:3:4": refused, "1-": refused, "-5": refused, "1.5": refused, "99999-0": refused,
	} {
		d, err := ParseLimit(text)
		if got := orRefused(FormatShortDuration(d), err); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]string{
		"700": "700M", "2048": "2G", "1GB": "1G", "3g": "3G", "1500K": "2M", "2048T": "2048T", "0": "0",
		"": refused, "G": refused, "1.5G": refused, "-1": refused, "1GiB": refused, "99999999999T": refused,
	} {
		n, err := ParseSize(text)
		if got := orRefused(FormatSize(n), err); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
}

func TestTimes(t *testing.T) {
	now := time.Date(2030, 6, 15, 14, 0, 0, 0, time.UTC)
	for text, want := range map[string]string{
		"now": "2030-06-15T14:00:00", "now+60": "2030-06-15T14:01:00", "now+1hour": "2030-06-15T15:00:00", "now-2days": "2030-06-13T14:00:00",
		"16:00": "2030-06-15T16:00:00", "9:30": "2030-06-16T09:30:00", "4:00PM": "2030-06-15T16:00:00", "noon": "2030-06-16T12:00:00",
		"tomorrow": "2030-06-16T00:00:00", "2031-01-20": "2031-01-20T00:00:00", "2031-01-20T12:34:56": "2031-01-20T12:34:56",
		"01/20": "2031-01-20T00:00:00", "07/01/32-08:15": "2032-07-01T08:15:00", "0701": "2030-07-01T00:00:00",
		"": refused, "now+": refused, "now5": refused, "now+1year": refused, "25:00": refused, "2031-02-30": refused,
	} {
		at, err := ParseTime(text, now, false)
		if got := orRefused(at.Format(TimeLayout), err); got != want {
			t.Errorf("%q is %s, want %s", text, got, want)
		}
	}
	if at, _ := ParseTime("9:30", now, true); at.Day() != 15 {
		t.Errorf("a past 9:30 is %v", at)
	}
}

func TestWhatIsShownReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 5000 {
		id := job.NewID(random.Int64N(elementStride) >> random.IntN(30))
		if random.IntN(2) == 0 {
			id = id.Element(random.IntN(idset.MaxID+1) >> random.IntN(32))
		}
		for _, text := range []string{FormatID(id), strconv.FormatInt(RawID(id), 10)} {
			if got, err := ParseID(text); got != id || err != nil {
				t.Fatalf("%s reads as %s (%v), want %s", text, got, err, id)
			}
		}
		d := minute * resource.Duration(random.Int64N(1<<random.IntN(24)))
		for _, text := range []string{FormatDuration(d), FormatShortDuration(d)} {
			if got, err := ParseLimit(text); got != d || err != nil {
				t.Fatalf("%s reads as %d (%v), want %d", text, got, err, d)
			}
		}
		size := random.Int64N(5000) * Megabyte << random.IntN(22)
		if got, err := ParseSize(FormatSize(size)); got != size || err != nil {
			t.Fatalf("%s reads as %d (%v), want %d", FormatSize(size), got, err, size)
		}
	}
}

func TestUsualElementsHaveIDsOf32Bits(t *testing.T) {
	for _, number := range []int64{0, 12, 1_000_000, compactArrays - 1} {
		for _, index := range []int{0, 3, 1000, compactIndices - 1} {
			if raw := RawID(job.NewID(number).Element(index)); raw >= 1<<31 {
				t.Errorf("%d_%d is %d", number, index, raw)
			}
		}
	}
}

func TestListsOfElements(t *testing.T) {
	for text, want := range map[string]string{
		"12": "12 ", "12_3": "12[3] ", "12_*": "12[] ", "12_[1-3,7%2]": "12[] 1-3,7",
		"12_": refused, "_3": refused, "12_[": refused, "12_[]": refused, "12.0": refused, "2000000026_1": refused,
		"2500000000": refused, "3000000033": refused,
	} {
		id, indices, err := ParseIDs(text)
		if got := orRefused(id.String()+" "+indices.String(), err); got != want {
			t.Errorf("%q is %q, want %q", text, got, want)
		}
	}
}

func TestPatterns(t *testing.T) {
	j := &job.Job{ID: job.NewID(36), Owner: "ann", Dialect: job.Slurm, Attempt: &job.Attempt{Parts: []job.Part{{Share: job.Share{Node: "n2"}}}}}
	j.Name = "fit"
	j.InitDir = "/100%juice"
	for pattern, want := range map[string]string{
		"/f.%A.%a.%J.%j.%N.%n.%s.%t.%u.%x.%5j.%%.%z.%": "/f.36.4294967294.36.36.n2.0.batch.0.ann.fit.00036.%.%z.%",
		`/g.\%j.%j`: "/g.%j.%j", "/100%juice/%j$HOME": "/100%juice/36$HOME", "/%99j": "/0000000036",
	} {
		if got := (Conventions{}).ExpandPath(j, pattern, nil); got != want {
			t.Errorf("%s is %s, want %s", pattern, got, want)
		}
	}
}

func TestNodesKeepTheirOrder(t *testing.T) {
	var a job.Attempt
	for _, node := range []string{"n3", "n4", "n1", "n2", "n10"} {
		a.Parts = append(a.Parts, job.Part{Share: job.Share{Node: node}})
	}
	if got := NodeList(&a) + " " + FormatCounts([]int{2, 2, 2, 1, 2}); got != "n[3-4],n[1-2,10] 2(x3),1,2" {
		t.Error(got)
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"1-2:3", "4G", "12_[1-9:2]", "now+3weeks", "1/2/30-4:00pm", "%4j%"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseLimit(text); err == nil && (d < 0 || d%minute != 0) {
			t.Errorf("limit %d", d)
		}
		if n, err := ParseSize(text); err == nil && (n < 0 || n%Megabyte != 0) {
			t.Errorf("size %d", n)
		}
		if id, indices, err := ParseIDs(text); err == nil && !indices.IsZero() && !id.IsArray() {
			t.Errorf("%s has indices", id)
		}
		if at, err := ParseTime(text, time.Unix(1_900_000_000, 0), false); err != nil && !at.IsZero() {
			t.Errorf("a time with %v", err)
		}
		if name := (Writer{Job: &job.Job{}, Step: BatchStep}).Expand(text); len(name) > maxPadding*len(text) {
			t.Errorf("the pattern grows to %d bytes", len(name))
		}
	})
}
