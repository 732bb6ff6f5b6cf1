package runfolder

import (
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/job"
)

// ownFile is where a job that asks to write in place does so, or "" if the file is on a host of its own.
func (o *Order) ownFile(stream string) string {
	p := o.Path(stream)
	if p.Host != o.Job.SubmitHost {
		return ""
	}
	p, suffix := o.Destination(p)
	return p.Path + suffix
}

// SharesFile reports whether the job is to empty a stream's file, but the other elements of its array write to it too.
// It then empties only what is from before the array.
func (o *Order) SharesFile(stream string) bool {
	index, isElement := o.Job.ID.Index()
	if !isElement || o.Job.Launch.Writing != job.WriteAfresh {
		return false
	}
	sibling, siblingJob := *o, *o.Job
	siblingJob.ID = job.NewID(o.Job.ID.Number()).Element(index ^ 1)
	siblingJob.Name = o.Job.BaseName() + "-" + strconv.Itoa(index^1)
	sibling.Job = &siblingJob
	return o.Direct(stream) == sibling.Direct(stream)
}

// launch is the job's, with the placeholders of its input filled in.
func (o *Order) launch() job.Launch {
	l := o.Job.Launch
	if l.Stdin != "" {
		l.Stdin = o.Expand(l.Stdin, o.Job.WorkDir)
	}
	return l
}
