package job

import (
	"cmp"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/resource"
)

// Options are what qsub sets and qalter changes. A zero field is not set.
type Options struct {
	Name      string        `json:"name,omitempty"`
	Queue     string        `json:"queue,omitempty"`
	Group     string        `json:"group,omitempty"`
	Account   string        `json:"account,omitempty"`
	Resources resource.List `json:"resources,omitzero"`
	Priority  *int          `json:"priority,omitempty"`
	After     time.Time     `json:"after,omitzero"` // -a
	// NoRerun is -r n, so that the zero value is TORQUE's default. Use Rerunnable to read it.
	NoRerun       *bool `json:"noRerun,omitempty"`
	Exclusive     bool  `json:"exclusive,omitempty"`     // -n
	FaultTolerant bool  `json:"faultTolerant,omitempty"` // -f

	Hosts   Hosts   `json:"hosts,omitzero"`
	Warning Warning `json:"warning,omitzero"`
	// Nice is that of the job's processes, from 0 to 19. It has no bearing on when the job starts.
	Nice *int `json:"nice,omitempty"`
	// Prologue and Epilogue are programs of the owner's, which run as the owner before and after the script.
	Prologue string `json:"prologue,omitempty"`
	Epilogue string `json:"epilogue,omitempty"`
	// X11 gives an interactive job the display of the command that attaches to it.
	X11 bool `json:"x11,omitempty"`
	// CurrentMomOnly says that the script relies on variables which the moms of an earlier release do not set.
	CurrentMomOnly bool `json:"currentMomOnly,omitempty"`

	// LooseName lets Name have blanks.
	LooseName bool   `json:"looseName,omitempty"`
	Launch    Launch `json:"launch,omitzero"`
	// OutlivesDependency keeps the job waiting when a dependency can never be met. Otherwise it is cancelled.
	OutlivesDependency bool `json:"outlivesDependency,omitempty"`
	// Note and Tag are the owner's own words, to find the job by. Nothing is decided by them.
	Note string `json:"note,omitempty"`
	Tag  string `json:"tag,omitempty"`

	// Stdout and Stderr are absolute. One that ends in "/" is a folder, which gets the default name.
	// Variables in them are expanded, and an element's suffix added, at delivery.
	Stdout Path   `json:"stdout,omitzero"`
	Stderr Path   `json:"stderr,omitzero"`
	Join   string `json:"join,omitempty"` // "oe", "eo" or "n"
	Keep   string `json:"keep,omitempty"` // "o", "e", "oe", "eo" or "n"
	Umask  *int   `json:"umask,omitempty"`

	StageIn  []Staging `json:"stageIn,omitempty"`
	StageOut []Staging `json:"stageOut,omitempty"`

	Shell     string             `json:"shell,omitempty"`   // -S
	InitDir   string             `json:"initDir,omitempty"` // -d
	KillDelay *resource.Duration `json:"killDelay,omitempty"`

	MailPoints string   `json:"mailPoints,omitempty"`
	MailUsers  []string `json:"mailUsers,omitempty"`
	// Extension is the text of -W x=, as it is sent, stored and shown. Nothing is decided by it.
	Extension string `json:"extension,omitempty"`
	// Scheduling is what Extension means. The server works it out wherever options reach it.
	Scheduling Scheduling `json:"-"`
}

// Path is a file on a host. The server fills in an empty Host with the submit host.
type Path struct {
	Host string `json:"host,omitempty"`
	Path string `json:"path"`
}

// String is host:path.
func (p Path) String() string { return p.Host + ":" + p.Path }

// Staging pairs a file on the job's first node with one elsewhere.
type Staging struct {
	Local  string `json:"local"`
	Remote Path   `json:"remote"`
}

// Rerunnable reports whether the job may be started again from the beginning.
func (o Options) Rerunnable() bool { return o.NoRerun == nil || !*o.NoRerun }

// Over is o, with base filling in what o does not set. Files to stage add up.
func (o Options) Over(base Options) Options {
	o.Name = cmp.Or(o.Name, base.Name)
	o.Queue = cmp.Or(o.Queue, base.Queue)
	o.Group = cmp.Or(o.Group, base.Group)
	o.Account = cmp.Or(o.Account, base.Account)
	o.Resources = o.Resources.Over(base.Resources)
	o.Priority = cmp.Or(o.Priority, base.Priority)
	if o.After.IsZero() {
		o.After = base.After
	}
	o.NoRerun = cmp.Or(o.NoRerun, base.NoRerun)
	o.Exclusive = o.Exclusive || base.Exclusive
	o.FaultTolerant = o.FaultTolerant || base.FaultTolerant
	o.Hosts = o.Hosts.over(base.Hosts)
	o.Warning = cmp.Or(o.Warning, base.Warning)
	o.Nice = cmp.Or(o.Nice, base.Nice)
	o.Prologue = cmp.Or(o.Prologue, base.Prologue)
	o.Epilogue = cmp.Or(o.Epilogue, base.Epilogue)
	o.X11 = o.X11 || base.X11
	o.CurrentMomOnly = o.CurrentMomOnly || base.CurrentMomOnly
	o.LooseName = o.LooseName || base.LooseName
	o.Launch = o.Launch.over(base.Launch)
	o.OutlivesDependency = o.OutlivesDependency || base.OutlivesDependency
	o.Note = cmp.Or(o.Note, base.Note)
	o.Tag = cmp.Or(o.Tag, base.Tag)
	o.Stdout = cmp.Or(o.Stdout, base.Stdout)
	o.Stderr = cmp.Or(o.Stderr, base.Stderr)
	o.Join = cmp.Or(o.Join, base.Join)
	o.Keep = cmp.Or(o.Keep, base.Keep)
	o.Umask = cmp.Or(o.Umask, base.Umask)
	o.StageIn = slices.Concat(base.StageIn, o.StageIn)
	o.StageOut = slices.Concat(base.StageOut, o.StageOut)
	o.Shell = cmp.Or(o.Shell, base.Shell)
	o.InitDir = cmp.Or(o.InitDir, base.InitDir)
	o.KillDelay = cmp.Or(o.KillDelay, base.KillDelay)
	o.MailPoints = cmp.Or(o.MailPoints, base.MailPoints)
	if o.MailUsers == nil {
		o.MailUsers = base.MailUsers
	}
	if o.Extension == "" && o.Scheduling == (Scheduling{}) {
		o.Extension = base.Extension
		o.Scheduling = base.Scheduling
	}
	return o
}

// Payload is the bulk of a job, stored once and never changed. It is bytes,
// because a script or an environment need not be UTF-8.
type Payload struct {
	// Script is empty for an interactive shell, and the command line for qsub -I -x.
	Script []byte `json:"script,omitempty"`
	// Variables are NAME=value from -v and -V, and the PBS_O_ copies of the submitter's environment.
	Variables [][]byte `json:"variables,omitempty"`
	// Arguments is the text of -F, which is split into words as a shell would.
	Arguments []byte `json:"arguments,omitempty"`
	// SubmitArgs is qsub's command line, for display.
	SubmitArgs string `json:"submitArgs,omitempty"`
	// EarlierOutput is output files as they were before the submission. The job may replace one that is still so.
	EarlierOutput []FileState `json:"earlierOutput,omitempty"`
}
