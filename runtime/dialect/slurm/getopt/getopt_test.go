package getopt

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func testOptions() []Option {
	return []Option{
		Implied("nodes N", "N"), Implied("nodelist w", "HOSTS"), Implied("time t", "T"), Implied("time-min", "T"),
		Implied("hold H", ""), Implied("quiet Q", ""), Implied("nice k", "[N]"), Implied("clusters M cluster", "NAME"),
	}
}

func describe(uses []Use, operands []string, err error) string {
	if err != nil {
		return err.Error()
	}
	var words []string
	for _, u := range uses {
		words = append(words, u.Name()+"="+u.Text)
	}
	return fmt.Sprint(words, operands)
}

func TestScan(t *testing.T) {
	for line, want := range map[string]string{
		"-N2 -t 5 --hold job.sh -t 6":  "[nodes=2 time=5 hold=] [job.sh -t 6]",
		"-HQN 3 -- -x":                 "[hold= quiet= nodes=3] [-x]",
		"--time 1 --time-m=2 --clus a": "[time=1 time-min=2 clusters=a] []",
		"--nice 5":                     "[nice=] [5]",
		"-k5 --nice=6 -":               "[nice=5 nice=6] [-]",
		"-t --hold":                    "[time=--hold] []",
		"--node 1":                     "option '--node' is ambiguous; possibilities: '--nodelist' '--nodes'",
		"--zz=1":                       "unrecognized option '--zz=1'",
		"--N=1":                        "unrecognized option '--N=1'",
		"--=1":                         "unrecognized option '--=1'",
		"-HY":                          "invalid option -- 'Y'",
		"--time":                       "option '--time' requires an argument",
		"-t":                           "option requires an argument -- 't'",
		"--ho=1":                       "option '--hold' doesn't allow an argument",
	} {
		if got := describe(Scan(testOptions(), strings.Fields(line), BeforeOperands)); got != want {
			t.Errorf("%s: got %s, want %s", line, got, want)
		}
	}
	if got := describe(Scan(testOptions(), strings.Fields("7 -t 1 8 -- -H"), Anywhere)); got != "[time=1] [7 8 -H]" {
		t.Errorf("options among operands: %s", got)
	}
}

func TestEverySpellingMeansTheSame(t *testing.T) {
	for seed := range uint64(500) {
		random, options := rand.New(rand.NewPCG(seed, 1)), testOptions()
		var args []string
		var want []Use
		for range random.IntN(6) {
			o := &options[random.IntN(len(options))]
			value := []string{"1", "-x", "--hold", "a=b", "a b", "--"}[random.IntN(6)]
			spellings := [][]string{{"--" + o.Name() + "=" + value}}
			switch {
			case o.Value == "":
				value, spellings = "", [][]string{{"--" + o.Name()}, {"--" + o.Name()[:2]}, {"-" + o.Letter()}}
			case o.NeedsValue() && o.Letter() != "":
				spellings = append(spellings, []string{"--" + o.Name(), value}, []string{"-" + o.Letter(), value}, []string{"-" + o.Letter() + value})
			}
			args = append(args, spellings[random.IntN(len(spellings))]...)
			want = append(want, Use{o, value})
		}
		if got, _, err := Scan(options, args, BeforeOperands); err != nil || !slices.Equal(got, want) {
			t.Fatalf("seed %d: %q gives %s", seed, args, describe(got, nil, err))
		}
	}
}

func TestFromEnvironment(t *testing.T) {
	environment := map[string]string{"T": "5", "N": "", "H": "", "Q": "no"}
	lookup := func(name string) (string, bool) {
		value, set := environment[name]
		return value, set
	}
	uses := FromEnvironment(testOptions(), []Variable{{"T", "time"}, {"N", "nodes"}, {"H", "hold"}, {"Q", "quiet"}, {"W", "nodelist"}}, lookup)
	if got := describe(uses, nil, nil); got != "[time=5 hold=] []" {
		t.Error(got)
	}
}

// What has been read, written out in full, reads the same.
func FuzzScan(f *testing.F) {
	f.Add("-HN2 --time-m 3 --nice a -- -b")
	f.Fuzz(func(t *testing.T, line string) {
		options := testOptions()
		uses, operands, err := Scan(options, strings.Split(line, " "), Anywhere)
		if err != nil {
			return
		}
		var full []string
		for _, u := range uses {
			word := "--" + u.Name()
			if u.Value != "" {
				word += "=" + u.Text
			}
			full = append(full, word)
		}
		again, rest, err := Scan(options, slices.Concat(full, []string{"--"}, operands), Anywhere)
		if err != nil || !slices.Equal(again, uses) || !slices.Equal(rest, operands) {
			t.Errorf("%q reads as %s", full, describe(again, rest, err))
		}
	})
}
