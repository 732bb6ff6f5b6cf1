package counts

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/torsion-hpc/torsion/runtime/job"
)

func TestMembersStayInOrderAndClonesStayAsTheyWere(t *testing.T) {
	type snapshot struct {
		Counts
		class Key
		want  []job.ID
	}
	var snapshots []snapshot
	random, c := rand.New(rand.NewPCG(1, 2)), New()
	model := map[Key][]member{}
	for step := range int64(6000) {
		// Members come in order, in reverse and at random. Towards the end more leave than come.
		class := Key(random.IntN(3))
		if n := len(model[class]); n > 0 && random.Int64N(6000) < step {
			i := random.IntN(n)
			c.removeMember(class, model[class][i])
			model[class] = slices.Delete(model[class], i, i+1)
		} else {
			m := member{[]int64{step, -step, random.Int64N(50)}[class], job.NewID(step)}
			c.addMember(class, m)
			i, _ := slices.BinarySearchFunc(model[class], m, member.compare)
			model[class] = slices.Insert(model[class], i, m)
		}
		if step%20 == 0 {
			s := snapshot{Counts: c.Clone(), class: class}
			for _, m := range model[class] {
				s.want = append(s.want, m.id)
			}
			snapshots = append(snapshots, s)
		}
	}
	for i, s := range snapshots {
		if got := slices.Collect(s.Members(s.class)); !slices.Equal(got, s.want) {
			t.Fatalf("clone %d has %v, and should have %v", i, got, s.want)
		}
	}
}
