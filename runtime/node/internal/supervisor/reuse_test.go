package supervisor

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/runfolder"
)

// successor is a later job of the series, which gets the part's folder.
func (p *part) successor(script string) *part {
	p.until(func() bool { return !p.order.Folder.Live() })
	p.pool.RecycleFolder(p.order.Folder, p.order.Job)
	order, j := *p.order, *p.order.Job
	j.ID = job.NewID(j.ID.Number() + 1)
	order.Job = &j
	order.Payload.Script = []byte("#!/bin/sh\n" + script + "\n")
	order.Folder = runfolder.In(j.WorkDir, "store", order.Key())
	return &part{T: p.T, order: &order, pool: p.pool}
}

func TestAPipeThatIsStillHeldDoesNotPassToTheNextJob(t *testing.T) {
	first := newPart(t, `echo $$; until [ -e go ]; do sleep 0.01; done`)
	first.start()
	first.printedPID()
	// As an SSH master outside the job would, which has been passed the job's output.
	held, err := os.OpenFile(first.order.Folder.File(runfolder.PipeName(runfolder.Script, runfolder.Stdout)), os.O_WRONLY, 0)
	first.check(err)
	defer held.Close()
	first.check(os.WriteFile(filepath.Join(first.order.User.Home, "go"), nil, 0o600))
	first.ends(job.ScriptEnded, job.Exit{})

	next := first.successor(`echo $$ >/dev/stdout; echo own >/dev/stderr; until [ -e end ]; do sleep 0.01; done`)
	next.start()
	pid := next.printedPID()
	if _, err := held.WriteString("stray\n"); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("a write to the first job's pipe gives %v", err)
	}
	next.check(os.WriteFile(filepath.Join(next.order.User.Home, "end"), nil, 0o600))
	next.ends(job.ScriptEnded, job.Exit{})
	next.wrote(runfolder.Stdout, fmt.Sprintln(pid))
	next.wrote(runfolder.Stderr, "own\n")
}

// reusing is successor for a job that also gets the part's supervisor, unless the machine stalls for a second.
func (p *part) reusing(script string) *part {
	p.pool.Reclaim(p.conn, p.order.Job)
	next := p.successor(script)
	next.order.TmpDir += "-next"
	return next
}

func TestTheNextJobsTmpDirIsLikeNew(t *testing.T) {
	for name, script := range map[string]string{
		"untouched":   `:`,
		"with a file": `: >$TMPDIR/left`,
		"opened":      `chmod 777 $TMPDIR`,
		"replaced":    `rmdir $TMPDIR; ln -s $HOME $TMPDIR`,
	} {
		t.Run(name, func(t *testing.T) {
			first := newPart(t, script)
			first.start()
			first.ends(job.ScriptEnded, job.Exit{})
			if _, err := os.Lstat(first.order.TmpDir); err == nil {
				t.Error("TMPDIR is left")
			}
			next := first.reusing(`ls -A $TMPDIR; stat -c %A $TMPDIR`)
			next.start()
			next.ends(job.ScriptEnded, job.Exit{})
			next.wrote(runfolder.Stdout, "drwx------\n")

			next.conn.Close()
			next.until(func() bool {
				litter, _ := filepath.Glob(filepath.Join(next.order.Job.WorkDir, "draft-[ct]*"))
				return len(litter) == 0
			})
		})
	}
}

func TestALateCallDoesNotReachTheNextJob(t *testing.T) {
	first := newPart(t, `:`)
	first.start()
	first.ends(job.ScriptEnded, job.Exit{})
	next := first.reusing(`echo $$; sleep 60`)
	next.start()
	next.printedPID()

	dir, err := os.Open(string(next.order.Folder))
	next.check(err)
	defer dir.Close()
	conn, err := net.Dial("unix", fmt.Sprintf("/proc/self/fd/%d/control", dir.Fd()))
	next.check(err)
	defer conn.Close()
	next.check(conn.SetDeadline(time.Now().Add(time.Minute)))
	late := link.NewConn(conn)
	next.check(link.Send(late, runfolder.Request{Folder: first.order.Folder.Name(), Kill: true, Watch: true}))
	if progress, err := link.Receive[link.Progress](late, link.MaxReport); !errors.Is(err, io.EOF) {
		t.Errorf("the late call gets %+v, %v", progress, err)
	}

	next.request(runfolder.Request{Amend: &link.Amend{Stop: &job.Stop{}}})
	if result := next.await(job.Exited).Result; result.Cause != job.Stopped {
		t.Errorf("the result is %+v", result)
	}
}
