package resource

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"
)

func parse(list string) (l List, err error) {
	for item := range strings.SplitSeq(list, ",") {
		name, text, _ := strings.Cut(item, "=")
		if err := l.Set(name, text); err != nil {
			return l, err
		}
	}
	return l, nil
}

func mustParse(t *testing.T, list string) List {
	t.Helper()
	l, err := parse(list)
	if err != nil {
		t.Fatalf("%s: %v", list, err)
	}
	return l
}

func show(l List) string {
	var items []string
	for name, text := range l.All() {
		items = append(items, name+"="+text)
	}
	return strings.Join(items, ",")
}

func TestValuesAsDisplayed(t *testing.T) {
	for list, want := range map[string]string{
		"walltime=90": "walltime=00:01:30", "walltime=1:30": "walltime=00:01:30", "walltime=1:2:3": "walltime=01:02:03",
		"walltime=2:03:04:05": "walltime=51:04:05", "cput=0:90:00": "cput=01:30:00", "walltime=100:00:00": "walltime=100:00:00",
		"walltime=10.5": "walltime=00:00:11", "walltime=00:00:60": "walltime=00:01:00", "walltime=0": "", "walltime=": "",
		"mem=1GB": "mem=1gb", "mem=1g": "mem=1gb", "mem=1000": "mem=1000b", "mem=1tb": "mem=1tb", "mem=512mw": "mem=512mw",
		"mem=1.5gb": "mem=1536mb", "vmem=500M": "vmem=500mb", "mem=3815MB": "mem=3815mb", "pvmem=4194304kB": "pvmem=4194304kb",
	} {
		if got := show(mustParse(t, list)); got != want {
			t.Errorf("%s shows as %q, want %q", list, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for list, cause := range map[string]string{
		"walltime=1h": "not a time", "walltime=1-00:00:00": "not a time", "walltime=-5": "not a time", "walltime=1e3": "not a time",
		"walltime=1:2:3:4:5": "not a time", "walltime=1::0": "not a time", "walltime=99999999999": "100 years",
		"mem=1gib": "no known unit", "mem=8gigs": "no known unit", "mem=gb": "not a size", "mem=-1": "not a size", "mem=2000pb": "larger than",
		"nodes=0": "number of nodes", "nodes=1:ppn=0": "ppn must be", "nodes=1:ppn=x": "ppn must be", "nodes=1+": "number of nodes",
		"nodes=1:ppn=2:walltime=10": "put a comma", "nodes=1:a b": "host or property", "procs=10000001": "whole number",
		"select=1:walltime=2": "select= takes", "select=1:ncpus=1:mpiprocs=65": "more than 64", "qos=a b": "blank", "ppn=2": "unknown resource",
		"nodes=" + strings.Repeat("1+", MaxText): "longer than", "nodes=1,procs=2": "may not be mixed",
		"nodes=10000000:ppn=2": "adds up", "procs=9999999,pmem=1pb": "adds up", "feature=" + strings.Repeat("a:", 65): "more than 64",
	} {
		l, err := parse(list)
		if err == nil {
			_, err = l.Shape()
		}
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%.40s: %v, want %q", list, err, cause)
		}
	}
}

func TestShape(t *testing.T) {
	// A chunk prints as {count procs gpus mem needs packed}.
	for list, want := range map[string]string{
		"walltime=1": "[{1 1 0 0 [] false}]",
		"nodes=2:ppn=4:big:gpus=1:shared,mem=8kb": "[{2 4 1 4096 [big] false}]",
		"nodes=n2:ppn=3+1,pmem=1kb":               "[{1 3 0 3072 [n2] false} {1 1 0 1024 [] false}]",
		"procs=6,feature=a:b":                     "[{6 1 0 0 [a b] true}]",
		"procs=2,gpus=1":                          "[{1 2 1 0 [] false}]",
		"ncpus=2,host=n1":                         "[{1 2 0 0 [n1] false}]",
		"select=2:ncpus=4:mpiprocs=4:mem=1kb":     "[{2 4 0 1024 [] true}]",
		"select=ngpus=2,opsys=linux,arch=avx2":    "[{1 1 2 0 [avx2] true}]",
	} {
		shape, err := mustParse(t, list).Shape()
		var got []string
		for _, c := range shape {
			got = append(got, fmt.Sprintf("{%d %d %d %d %v %t}", c.Count, c.Procs, c.Named.Get(GPUs), c.Mem, c.Needs, c.Packed))
		}
		if err != nil || fmt.Sprint(got) != want {
			t.Errorf("%s has the shape %v, %v; want %s", list, got, err, want)
		}
	}
}

func TestOver(t *testing.T) {
	base := mustParse(t, "nodes=2,walltime=60,mem=1gb")
	for list, want := range map[string]string{
		"mem=2gb": "nodes=2,walltime=00:01:00,mem=2gb", "procs=3": "procs=3,walltime=00:01:00,mem=1gb",
	} {
		if got := show(mustParse(t, list).Over(base)); got != want {
			t.Errorf("%s over the base is %s, want %s", list, got, want)
		}
	}
	for _, name := range Names() {
		value := "1"
		if name == "gputype" {
			value = "t4"
		}
		if name == "place" {
			value = "pack"
		}
		if one := mustParse(t, name+"="+value); (List{}).Over(one) != one {
			t.Errorf("Over loses %s", name)
		}
	}
}

func TestBounds(t *testing.T) {
	bounds := mustParse(t, "walltime=1:00:00,mem=4gb,nodect=2,ncpus=8")
	for list, want := range map[string]string{
		"nodes=2:ppn=4,walltime=3600,mem=4096mb": "[]", "walltime=3601": "[{walltime 01:00:01 01:00:00}]", "nodes=3": "[{nodect 3 2}]",
		"procs=9": "[{ncpus 9 8}]", "nodes=1:ppn=5,pmem=1gb": "[{mem 5gb 4gb}]", "select=2:mem=3gb": "[{mem 6gb 4gb}]",
	} {
		if got := fmt.Sprint(mustParse(t, list).Above(bounds)); got != want {
			t.Errorf("%s is above by %s, want %s", list, got, want)
		}
	}
	if got := fmt.Sprint(mustParse(t, "nodes=2:ppn=4,walltime=5").Below(bounds)); got != "[{walltime 00:00:05 01:00:00}]" {
		t.Errorf("below by %s", got)
	}
}

func TestCompare(t *testing.T) {
	l := mustParse(t, "nodes=10,walltime=100:00:00,mem=1gb,qos=hi")
	for item, want := range map[string]string{
		"walltime=20:00:00": "1 true", "mem=1024mb": "0 true", "nodes=9": "1 true", "nodect=11": "-1 true", "qos=hi": "0 true", "cput=1": "0 false",
	} {
		name, _, _ := strings.Cut(item, "=")
		if got := fmt.Sprint(l.Compare(name, mustParse(t, item))); got != want {
			t.Errorf("against %s: %s, want %s", item, got, want)
		}
	}
}

// FuzzList holds that whatever is accepted survives display and storage, and has sane totals.
func FuzzList(f *testing.F) {
	for _, seed := range []string{
		"nodes=2:ppn=8:big+n7:gpus=1,mem=1.5gb,walltime=1:2:3", "select=2:ncpus=4:mem=2gb+1:host=n1,pmem=512mw",
		"procs=10000000,mem=1024pb", "mem=.5,cput=.1,feature=a&b", "mem=1152921504606846975",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, list string) {
		l, err := parse(list)
		if err != nil {
			return
		}
		var stored List
		data, _ := json.Marshal(l)
		if err := json.Unmarshal(data, &stored); err != nil || l.Check() != nil || !maps.Equal(maps.Collect(stored.All()), maps.Collect(l.All())) {
			t.Fatalf("%q is stored as %s: %v, %v", list, data, err, l.Check())
		}
		if shape, err := l.Shape(); err == nil && (shape.Nodes() < 1 || shape.Procs() < shape.Nodes() || shape.Procs() > MaxCount || shape.Mem() < 0) {
			t.Fatalf("%q has the shape %v", list, shape)
		}
	})
}
