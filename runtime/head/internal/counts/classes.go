package counts

import (
	"hash/maphash"
	"iter"

	"github.com/torsion-hpc/torsion/runtime/head/internal/sched"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Class is one of these:
//   - waiting jobs that ask for the same, and have the same holds and other obstacles
//   - the waiting elements of an array that have no record
//   - the active jobs of one owner and account
//   - all finished jobs, with no owner or account
type Class struct {
	Key            Key
	Phase          job.Phase
	Owner, Account string
	// Records is Jobs with the waiting elements of an array as one.
	Jobs, Records int
}

// Key is a hash of what a class's jobs share, which would take a kilobyte to keep. Its seed is secret, so
// nobody can make two agree. By chance two of a million classes do, once in 30 million runs of a server.
type Key uint64

var seed = maphash.MakeSeed()

// likeness is all that a class's jobs share. It must cover whatever View.WhyNotInLine reads.
type likeness struct {
	phase          job.Phase
	owner, account string

	request   uint64
	resources resource.List
	admitted  bool

	holds                       job.Holds
	dependent, unrouted         bool
	afterSeconds, afterFraction int64
	// array is set for an array and its elements, which share a slot limit.
	array   job.ID
	isArray bool
}

// ClassOf is the class of a record, as if it were the only member.
func ClassOf(j *job.Job) Class {
	l, jobs := likeness{phase: j.Phase}, 1
	if j.Phase != job.Complete {
		l.owner, l.account = j.Owner, j.Account
	}
	if j.Phase == job.Waiting {
		l.readWait(j)
		jobs = j.Size()
	}
	return Class{Key(maphash.Comparable(seed, l)), l.phase, l.owner, l.account, jobs, 1}
}

func (l *likeness) readWait(j *job.Job) {
	l.request = sched.HashRequest(seed, j)
	l.resources = j.Resources
	l.admitted = !j.Admitted.IsZero()
	l.holds = j.Holds
	l.dependent = j.Unmeetable != nil || len(j.DependLists) > 0 || j.Awaited > 0
	l.unrouted = j.Groups != nil
	l.afterSeconds = j.After.Unix()
	l.afterFraction = int64(j.After.Nanosecond())
	l.isArray = j.Array != nil
	if _, isElement := j.ID.Index(); isElement || l.isArray {
		l.array = j.ID.Array()
	}
}

func (c Counts) join(class Class, m member) {
	if class.Jobs == 0 {
		return
	}
	known, _ := c.classes.Get(class)
	class.Jobs += known.Jobs
	class.Records += known.Records
	c.classes.ReplaceOrInsert(class)
	c.addMember(class.Key, m)
}

func (c Counts) leave(class Class, m member) {
	if class.Jobs == 0 {
		return
	}
	known, _ := c.classes.Get(class)
	known.Jobs -= class.Jobs
	known.Records -= class.Records
	if known.Jobs == 0 {
		c.classes.Delete(known)
	} else {
		c.classes.ReplaceOrInsert(known)
	}
	c.removeMember(class.Key, m)
}

// Classes yields those of one phase, in no useful order.
func (c Counts) Classes(phase job.Phase) iter.Seq[Class] {
	return func(yield func(Class) bool) {
		c.classes.Ascend(func(class Class) bool { return class.Phase != phase || yield(class) })
	}
}
