package runfolder

import "github.com/torsion-hpc/torsion/runtime/job"

// ownFile is where a job that asks to write in place does so, or "" if the file is on a host of its own.
func (o *Order) ownFile(stream string) string {
	p := o.Path(stream)
	if p.Host != o.Job.SubmitHost {
		return ""
	}
	p, suffix := o.Destination(p)
	return p.Path + suffix
}

// launch is the job's, with the placeholders of its input filled in.
func (o *Order) launch() job.Launch {
	l := o.Job.Launch
	if l.Stdin != "" {
		l.Stdin = o.Expand(l.Stdin, o.Job.WorkDir)
	}
	return l
}
