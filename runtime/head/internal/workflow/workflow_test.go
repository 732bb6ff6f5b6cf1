package workflow

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// graphOf takes pairs of parent and child.
func graphOf(names []string, pairs ...int) Graph {
	var g Graph
	for i, name := range names {
		g.Steps = append(g.Steps, Step{ID: job.NewID(int64(i)), Name: name, State: Blocked})
	}
	for i := 0; i < len(pairs); i += 2 {
		g.Links = append(g.Links, Link{pairs[i], pairs[i+1], job.AfterOK})
	}
	return g
}

func rowsOf(p *Picture) string {
	var text strings.Builder
	for i, b := range p.Boxes {
		if i > 0 && b.Y != p.Boxes[i-1].Y {
			text.WriteString(" /")
		}
		if b.Fold == "" {
			fmt.Fprint(&text, " ", b.Name)
		} else {
			fmt.Fprintf(&text, " %d-%s", b.Jobs, b.Fold)
		}
	}
	return strings.TrimSpace(text.String())
}

func TestShapes(t *testing.T) {
	names := []string{"gather", "split"}
	var fan, chain []int
	for i := 2; i < 10_002; i++ {
		names = append(names, fmt.Sprint("w", i))
		fan = append(fan, 1, i, i, 0)
		chain = append(chain, i-1, i)
	}
	chain[2*50+1], chain[2*51] = 0, 0 // the first step takes the place of w52
	for _, test := range []struct {
		Graph
		rows   string
		arrows int
	}{
		{graphOf([]string{"a", "b", "c", "d"}, 0, 1, 0, 2, 1, 3, 2, 3, 2, 3), "a / b c / d", 4},
		{graphOf([]string{"a", "b", "apart", "too"}, 1, 0, 2, 3), "b / a", 1},
		{graphOf(names, fan...), "split / 10000-alike / gather", 2},
		{graphOf(names, chain...), "47-earlier / w48 / w49 / w50 / w51 / gather / w53 / w54 / w55 / w56 / 9945-later", 10},
		{graphOf(strings.Fields("z a b c d e f g1 g2"), 1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0, 7, 0, 8, 0), "a b c d 2-other 2-alike / z", 6},
	} {
		p := Draw(test.Graph)
		if got := rowsOf(p); got != test.rows || len(p.Arrows) != test.arrows {
			t.Errorf("got %s with %d arrows, want %s with %d", got, len(p.Arrows), test.rows, test.arrows)
		}
	}
	if p := Draw(graphOf([]string{"alone", "a", "b"}, 1, 2)); p != nil {
		t.Errorf("a job without dependencies is drawn: %s", rowsOf(p))
	}
}

// The links are random, so they form circles too.
func TestAnyGraphIsSmallAndNoBoxesOverlap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		names := make([]string, 2+random.IntN(60))
		pairs := []int{0, 1}
		for i := range names {
			names[i] = string(rune('a' + random.IntN(12)))
			if i > 0 {
				pairs = append(pairs, random.IntN(i), i, random.IntN(len(names)), random.IntN(len(names)))
			}
		}
		p := Draw(graphOf(names, pairs...))
		if p.Jobs != len(names) || len(p.Boxes) > maxRows*maxBoxes+2 {
			t.Fatalf("%d of %d jobs in %d boxes", p.Jobs, len(names), len(p.Boxes))
		}
		for i, a := range p.Boxes {
			if a.X < 0 || a.X+a.Width > p.Width || a.Y+a.Height > p.Height {
				t.Fatalf("%+v is outside %d by %d", a.Place, p.Width, p.Height)
			}
			for _, b := range p.Boxes[:i] {
				if a.X < b.X+b.Width && b.X < a.X+a.Width && a.Y < b.Y+b.Height && b.Y < a.Y+a.Height {
					t.Fatalf("%+v overlaps %+v", a.Place, b.Place)
				}
			}
		}
	}
}
