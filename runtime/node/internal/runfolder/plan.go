package runfolder

import (
	"io/fs"
	"os"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/node/internal/asuser"
	"github.com/torsion-hpc/torsion/runtime/node/internal/cgroup"
	"github.com/torsion-hpc/torsion/runtime/node/internal/jobenv"
	"github.com/torsion-hpc/torsion/runtime/node/internal/privatetmp"
	"github.com/torsion-hpc/torsion/runtime/node/internal/transfer"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Plan is what a supervisor must know of an Order, worked out by the mom. A supervisor that decoded the
// whole job would grow with the job's other nodes. A plan is never stored, and
// passes only from a program to a copy of itself.
type Plan struct {
	link.Key
	Folder, Spare Folder
	Rank          int
	Share         job.Share
	Parallel      bool // the job has other nodes too
	Interactive   bool
	Cookie        string
	HasFiles      bool
	Lease         *link.Lease // nil: the start does not expire
	// Lost is set for the successor of a supervisor that has died: how far the attempt had come, and its result.
	Lost *link.Progress

	User                   asuser.Identity
	Umask                  int
	Shell, InitDir, TmpDir string
	StagesInTmpDir         bool
	PrivateTmp             privatetmp.Layout
	Ulimits                []spec.ProcessLimit
	Shortfalls             []string
	JobOptions
	Bin       string
	Arguments []byte
	Launch    job.Launch
	// SubmittedPath is the PATH of the job's own variables.
	SubmittedPath []byte
	Warning       job.Warning
	Nice          int
	X11           bool
	// The supervisor drops these once it has used them.
	Script, Nodes, GPUs []byte
	Environment         jobenv.Variables

	Stdout, Stderr Output
	OutputMode     fs.FileMode

	Walltime, CPUTime, PCPUTime, KillDelay resource.Duration
	VMem, PVMem, FileSize                  resource.Size
	Cgroups                                cgroup.Tree
	Cores                                  []int
	Deny                                   []cgroup.Device
	MemPromised                            bool

	Prologues, Epilogues []Hook
	HookArguments        jobenv.HookArguments
	Wording              jobenv.Wording
	LastLines            jobenv.LastLines
}

// Output is where a stream goes: the file Direct, or else the stream of that Name in the folder.
type Output struct {
	Name, Direct string
	// Outdated is the state in which Direct is emptied first.
	Outdated transfer.Mark
	// Afresh says that it is emptied in any state.
	Afresh bool
}

// Hook is a prologue or an epilogue, with its name in the configuration.
type Hook struct {
	spec.Hook
	Name   string
	AsUser bool
	// Own is set if the job has named it, and not the site.
	Own         bool
	Environment jobenv.Variables
}

// Send gives the order to a supervisor: a line to record as it is, and the plan.
func (o *Order) Send(c *link.Conn) error {
	recorded := *o
	recorded.Payload.Script = nil
	recorded.Joinable = true
	return link.Send[any](c, &recorded, o.plan())
}

// SendLost has a supervisor finish an attempt whose own has died. Unless inPlace is set, it adds nothing
// to files outside the folder, which may be a later run's by now.
func (o *Order) SendLost(c *link.Conn, lost link.Progress, inPlace bool) error {
	p := o.plan()
	p.Lost = &lost
	for _, stream := range []*Output{&p.Stdout, &p.Stderr} {
		if stream.Direct != "" && !inPlace {
			stream.Direct = os.DevNull
		}
	}
	return link.Send[any](c, struct{}{}, p) // the folder has the order already
}

// ReceivePlan reads what Send wrote. The order's text is for Claim.
func ReceivePlan(c *link.Conn) (p *Plan, order []byte, err error) {
	if order, err = c.Line(link.MaxOrder); err == nil {
		p, err = link.Receive[*Plan](c, 2*link.MaxOrder)
	}
	return p, order, err
}

func (o *Order) plan() *Plan {
	j, r := o.Job, o.Job.Resources
	output := func(stream string) Output {
		stream = o.Joined(stream)
		afresh := j.Launch.Writing == job.WriteAfresh && !o.SharesFile(stream)
		return Output{stream, o.Direct(stream), o.Outdated[stream], afresh}
	}
	p := &Plan{
		Key: o.Key(), Folder: o.Folder, Spare: o.Spare, Rank: o.Rank, Share: o.Share(),
		Parallel: len(j.Attempt.Parts) > 1, Interactive: j.Interactive, Cookie: o.Cookie, HasFiles: o.HasFiles(),
		User: o.User, Umask: o.umask(), Shell: o.Shell(), InitDir: j.StartDir(o.TmpDir), TmpDir: o.TmpDir, JobOptions: o.JobOptions, Bin: o.Bin,
		Stdout: output(Stdout), Stderr: output(Stderr), OutputMode: o.OutputMode(),
		Walltime: r.Walltime, CPUTime: r.CPUTime, PCPUTime: r.PCPUTime, VMem: r.VMem, PVMem: r.PVMem, FileSize: r.File,
		Cgroups: o.Cgroups, Cores: o.Cores, Deny: o.Deny,
	}
	p.Launch = o.launch()
	p.Wording = jobenv.Wording{Dialect: j.Dialect}
	p.LastLines = jobenv.LastLinesOf(j)
	p.Lease = o.Lease
	p.MemPromised = o.MemPromised
	p.PrivateTmp = o.PrivateTmp
	p.Ulimits = o.Site.Ulimits.List()
	p.Shortfalls = o.Shortfalls
	p.StagesInTmpDir = o.StagesInTmpDir
	p.SubmittedPath = o.submittedPath()
	p.Warning = j.Warning
	p.X11 = j.X11
	if j.Nice != nil {
		p.Nice = *j.Nice
	}
	if j.KillDelay != nil {
		p.KillDelay = *j.KillDelay
	}
	if o.Rank == 0 {
		p.Script, p.Arguments, p.Environment = o.Payload.Script, o.Payload.Arguments, o.Environment().Variables()
	}
	run := o.run()
	p.Nodes = run.NodeFileText()
	p.GPUs = run.GPUFileText()
	p.Prologues, p.Epilogues = o.hooks()
	p.HookArguments = run.HookArguments(o.Folder.File(Script))
	return p
}

// hooks is this node's, in the order in which they run.
func (o *Order) hooks() (prologues, epilogues []Hook) {
	add := func(list *[]Hook, name string, first, other *spec.Hook) {
		if o.Rank > 0 {
			name, first = name+"Parallel", other
		}
		if first != nil {
			asUser := strings.Contains(name, "User")
			*list = append(*list, Hook{Hook: *first, Name: name, AsUser: asUser, Environment: o.run().HookEnvironment(asUser).Variables()})
		}
	}
	s := o.Site
	add(&prologues, "prologue", s.Prologue, s.PrologueParallel)
	add(&prologues, "prologueUser", s.PrologueUser, s.PrologueUserParallel)
	prologues = append(prologues, o.ownHooks("ownPrologue", o.Job.Prologue)...)
	epilogues = o.ownHooks("ownEpilogue", o.Job.Epilogue)
	add(&epilogues, "epilogueUser", s.EpilogueUser, s.EpilogueUserParallel)
	add(&epilogues, "epilogue", s.Epilogue, s.EpilogueParallel)
	return prologues, epilogues
}
