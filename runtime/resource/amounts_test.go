package resource

import (
	"encoding/json"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func TestAmountsAgreeWithMaps(t *testing.T) {
	random, names := rand.New(rand.NewPCG(1, 2)), []string{"a", "ab", "fpga", GPUs, strings.Repeat("z", MaxName)}
	draw := func() map[string]Quantity {
		m := map[string]Quantity{}
		for i, name := range names {
			m[name] = Quantity{random.Int64N(3) << (10 * i), i%2 == 1}
		}
		return m
	}
	for range 1000 {
		x, y := draw(), draw()
		a, b := AmountsOf(x), AmountsOf(y)
		each := func(f func(x, y int64) int64) Amounts {
			m := map[string]Quantity{}
			for name, q := range x {
				m[name] = Quantity{f(q.Value, y[name].Value), q.IsSize}
			}
			return AmountsOf(m)
		}
		least := each(func(x, y int64) int64 { return min(x, y) })
		for operation, pair := range map[string][2]Amounts{
			"Plus":  {a.Plus(b), each(func(x, y int64) int64 { return x + y })},
			"Minus": {a.Minus(b), each(func(x, y int64) int64 { return x - y })},
			"Times": {a.Times(-3), each(func(x, _ int64) int64 { return -3 * x })},
			"Most":  {a.Most(b), each(func(x, y int64) int64 { return max(x, y) })},
			"Least": {a.Least(b), least},
		} {
			if pair[0] != pair[1] {
				t.Fatalf("%s of %s and %s is %s, want %s", operation, a, b, pair[0], pair[1])
			}
		}
		if a.Covers(b) != (least == b) || a.Get("fpga") != x["fpga"].Value || a.Without("ab").Get("ab") != 0 {
			t.Fatalf("Covers, Get or Without is wrong for %s and %s", a, b)
		}
		var back Amounts
		data, _ := json.Marshal(a)
		if err := json.Unmarshal(data, &back); err != nil || back != a {
			t.Fatalf("%s reads back as %s, %v", data, back, err)
		}
	}
}

func TestGeneric(t *testing.T) {
	for gres, want := range map[string]string{
		"matlab":                 "matlab=1",
		"matlab+2%stata,matlab":  "matlab=3:stata=1",
		"scratch:1.5GB%fpga:2":   "fpga=2:scratch=1536mb",
		"fpga:0":                 `"fpga:0" is not a list`,
		"fpga:1.5":               `"fpga:1.5" is not a list`,
		"fpga:1:2":               `"fpga:1:2" is not a list`,
		"scratch:1gb%scratch":    "the amounts of scratch cannot be added up",
		"a:1024pb%a:1024pb":      "the amounts of a cannot be added up",
		strings.Repeat("a%", 65): "gres and software name more than 64",
	} {
		all, err := List{Gres: gres}.Generic()
		if got := all.String(); err == nil && got != want || err != nil && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%s is %s, %v; want %s", gres, got, err, want)
		}
	}
}

func TestRepeatedGresAddsUp(t *testing.T) {
	var l List
	for _, text := range []string{"fpga:2", "scratch:10gb%matlab", "fpga:1"} {
		if err := l.AddGres(text); err != nil {
			t.Fatal(err)
		}
	}
	if want := "matlab:1%scratch:10gb%fpga:1"; l.Gres != want {
		t.Errorf("got %s, want %s", l.Gres, want)
	}
}

func TestNamedResourcesInChunks(t *testing.T) {
	for _, c := range []struct {
		list List
		want string
	}{
		{List{Select: "2:ncpus=4:fpga=1:scratch=100gb+1:ngpus=1"}, "fpga=2:gpus=1:scratch=200gb"},
		{List{Nodes: "2:ppn=2:fpga=3:fpga=1", GPUs: 2}, "fpga=2:gpus=4"},
		{List{Nodes: "1:fpga=0"}, ""},
		{List{Nodes: "1:fpga=x"}, `fpga: "x" is not a size`},
		{List{Nodes: "1:walltime=10"}, `"walltime=" does not belong`},
		{List{Select: "1000:scratch=1000pb"}, "the request adds up to more than 1024pb of scratch"},
	} {
		shape, err := c.list.Shape()
		if got := shape.Named().String(); err == nil && got != c.want || err != nil && (c.want == "" || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("%v asks for %s, %v; want %s", c.list, got, err, c.want)
		}
	}
}

// This fails when a field is added to List but not to fields or to Over.
func TestEveryFieldOfAListIsNamedAndMerged(t *testing.T) {
	for field := range reflect.TypeFor[List]().Fields() {
		var l List
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		value := "2"
		if name == "gputype" {
			value = "t4"
		}
		if name == "place" {
			value = "pack"
		}
		if err := l.Set(name, value); err != nil || reflect.ValueOf(l).FieldByIndex(field.Index).IsZero() {
			t.Errorf("Set misses %s: %v", name, err)
		}
		if (List{}).Over(l) != l {
			t.Errorf("Over misses %s", name)
		}
	}
}

func FuzzGeneric(f *testing.F) {
	f.Add("fpga:2%scratch:1.5gb,matlab+2")
	f.Fuzz(func(t *testing.T, text string) {
		all, err := List{Gres: text}.Generic()
		if err != nil {
			return
		}
		for a := range all.All() {
			if a.Value <= 0 || a.Value > MaxBytes || !isName(a.Name) {
				t.Fatalf("%q asks for %s", text, a)
			}
		}
	})
}
