package steps

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
)

func TestDealGivesEachNodeItsTasksInTurns(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		d := Distribution{Plane: random.IntN(5)}
		if again, err := ParseDistribution(d.String()); err != nil || again != d {
			t.Fatalf("%v reads back as %v, %v", d, again, err)
		}
		tasks := make([]int, 1+random.IntN(6))
		for i := range tasks {
			tasks[i] = 1 + random.IntN(9)
		}
		nodeOf, got := d.Deal(tasks), make([]int, len(tasks))
		for _, node := range nodeOf {
			got[node]++
		}
		if !slices.Equal(got, tasks) || d.Plane == 0 && !slices.IsSorted(nodeOf) || d.Plane == 1 && nodeOf[len(tasks)-1] != len(tasks)-1 {
			t.Fatalf("%v deals %v as %v", d, tasks, nodeOf)
		}
	}
}

func TestBadDistributionsAreRefused(t *testing.T) {
	for _, text := range []string{"", "plane", "plane=0", "cyclic=2", "round", "block:round"} {
		if _, err := ParseDistribution(text); err == nil {
			t.Errorf("%q is taken", text)
		}
	}
}

func TestHostOfEachKeepsOrderAndRepeats(t *testing.T) {
	got, err := HostOfEach("\ufeffn3,n[1,2]\r\nn3*2 # again\r\n", 5)
	if want := []string{"n3", "n1", "n2", "n3", "n3"}; err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := HostOfEach("n[1-3]*2", 5); err == nil {
		t.Error("six hosts pass a limit of five")
	}
}

func TestPrograms(t *testing.T) {
	programs, err := ParsePrograms("# c\r\n2,0 echo 'a b' \\\r\n %t.%o\r\n* true\r\n")
	if err != nil {
		t.Fatal(err)
	}
	got, err := programs.For(3)
	if want := [][]string{{"echo", "a b", "0.0"}, {"true"}, {"echo", "a b", "2.1"}}; err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := programs.For(2); err == nil {
		t.Error("a rank outside the step is taken")
	}
	if _, err := ParsePrograms("0 a\n1\n"); err == nil || !strings.HasPrefix(err.Error(), "2: ") {
		t.Errorf("a line without a program gives %v", err)
	}
}

func TestOnlyPatternsThatDifferAreOpenedOnNodes(t *testing.T) {
	for pattern, want := range map[string]bool{"a.%t": true, "%4n": true, "%j-%N": true, "%j.%s": false, "%%t": false, `a\%t`: false, "%": false} {
		if got := ParseRoute(pattern); got.OnNodes != want || got.File != pattern {
			t.Errorf("%q gives %+v", pattern, got)
		}
	}
}

func FuzzValues(f *testing.F) {
	for _, seed := range []string{"plane=2:block,pack", "n[1-2]*2,n3", "0-1 echo %t\n* true", "out.%3t", "q,cores"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if d, err := ParseDistribution(text); err == nil && len(d.Deal([]int{3, 2})) != 5 {
			t.Errorf("%+v loses tasks", d)
		}
		if hosts, _ := HostOfEach(text, 100); len(hosts) > 100 {
			t.Errorf("%d hosts", len(hosts))
		}
		if route := ParseRoute(text); route.Only != nil && route.File != "" {
			t.Errorf("%+v is both a rank and a file", route)
		}
		if bind, err := ParseBinding(text); bind && err != nil {
			t.Error("a refused binding binds")
		}
		programs, _ := ParsePrograms(text)
		commands, _ := programs.For(4)
		if slices.ContainsFunc(commands, func(words []string) bool { return len(words) == 0 }) {
			t.Errorf("a task has no command in %q", commands)
		}
	})
}
