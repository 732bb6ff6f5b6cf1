package scontrol

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/call"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/jobs"
	"github.com/torsion-hpc/torsion/cmd/internal/slurm/nodes"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func (c *control) showNodes(ctx context.Context, args []string) error {
	cluster, err := nodes.Load(ctx, c.Client)
	if err != nil {
		return call.LoadFailure(c.Call, "node", err)
	}
	var names []string
	byName := map[string]*nodes.Node{}
	for _, n := range cluster.Nodes {
		names = append(names, n.Name)
		byName[n.Name] = n
	}
	if len(args) > 0 {
		names, err = c.expand(args[0])
	}
	for _, name := range names {
		if n := byName[name]; n != nil {
			c.print(nodeRecord(n))
		} else {
			c.notFound("Node", name)
		}
	}
	return err
}

func nodeRecord(n *nodes.Node) (lines record) {
	features := jobs.OrNull(n.Features())
	lines.add("NodeName=%s CoresPerSocket=1", n.Name)
	lines.add("CPUAlloc=%d CPUEfctv=%d CPUTot=%[2]d CPULoad=%.2f", n.Used.CPUs, n.NP, n.Load.Average)
	lines.add("AvailableFeatures=%s", features)
	lines.add("ActiveFeatures=%s", features)
	lines.add("Gres=%s", jobs.OrNull(n.Gres(false)))
	lines.add("NodeAddr=%s NodeHostName=%[1]s Version=%s", n.Name, cmp.Or(n.Facts.Version, "N/A"))
	lines.addSet("OS", n.Facts.Uname)
	lines.add("RealMemory=%d AllocMem=%d FreeMem=%d Sockets=%d Boards=1", n.Mem/slurm.Megabyte, slurm.Megabytes(n.Used.Mem), n.Load.AvailableMem/slurm.Megabyte, n.NP)
	lines.add("State=%s ThreadsPerCore=1 TmpDisk=0 Weight=1 Owner=N/A MCS_label=N/A", strings.ToUpper(n.State().Complete()))
	lines.addSet("Partitions", strings.Join(n.Partitions, ","))
	lines.add("CfgTRES=%s", n.TRES())
	isBilling := func(item string) bool { return strings.HasPrefix(item, "billing=") }
	lines.add("AllocTRES=%s", strings.Join(slices.DeleteFunc(n.Used.Items(), isBilling), ","))
	lines.addSet("Reason", n.Reason())
	if n.Note != n.Reason() {
		lines.addSet("Comment", n.Note)
	}
	return lines
}

func (c *control) showPartitions(ctx context.Context, args []string) error {
	cluster, err := nodes.Load(ctx, c.Client)
	if err != nil {
		return call.LoadFailure(c.Call, "partitions", err)
	}
	shown := slices.DeleteFunc(cluster.Partitions, func(p *nodes.Partition) bool { return len(args) > 0 && p.Name != args[0] })
	if len(shown) == 0 && len(args) > 0 {
		c.notFound("Partition", args[0])
	}
	for _, p := range shown {
		c.print(partitionRecord(p))
	}
	return nil
}

func orUnlimited(n int64) string {
	if n == 0 {
		return "UNLIMITED"
	}
	return strconv.FormatInt(n, 10)
}

// memoryBound is the key's end and the megabytes of a default or a maximum: for each processor if it says so.
func memoryBound(l resource.List) (unit, megabytes string) {
	if !l.PMem.IsZero() {
		return "CPU", orUnlimited(slurm.Megabytes(l.PMem.Bytes()))
	}
	return "Node", orUnlimited(slurm.Megabytes(l.Mem.Bytes()))
}

func partitionRecord(p *nodes.Partition) (lines record) {
	total := show.TRES{Nodes: len(p.Nodes)}
	for _, n := range p.Nodes {
		has := n.TRES()
		total.CPUs += has.CPUs
		total.Mem += has.Mem
		total.Named = total.Named.Plus(has.Named)
	}
	isDefault, defaultTime := "NO", "NONE"
	if p.IsDefault {
		isDefault = "YES"
	}
	if p.Default.Walltime > 0 {
		defaultTime = slurm.FormatDuration(p.Default.Walltime)
	}
	lines.add("PartitionName=%s", p.Name)
	lines.add("AllowGroups=%s AllowAccounts=ALL AllowQos=%s", cmp.Or(p.Groups(), "ALL"), cmp.Or(strings.Join(p.OnlyQOS, ","), "ALL"))
	lines.add("AllocNodes=%s Default=%s QoS=%s", cmp.Or(p.SubmitHosts(), "ALL"), isDefault, cmp.Or(p.QOS, "N/A"))
	lines.add("DefaultTime=%s DisableRootJobs=NO ExclusiveUser=NO GraceTime=0 Hidden=NO", defaultTime)
	lines.add("MaxNodes=%s MaxTime=%s MinNodes=%d LLN=NO MaxCPUsPerNode=UNLIMITED",
		orUnlimited(int64(nodes.NodeBound(p.Max))), show.Limit(p.Max.Walltime, slurm.FormatDuration), nodes.NodeBound(p.Min))
	lines.add("Nodes=%s", jobs.OrNull(nodes.Fold(p.Nodes)))
	lines.add("PriorityJobFactor=%d PriorityTier=1 RootOnly=NO ReqResv=NO OverSubscribe=NO", cmp.Or(p.Priority, 1))
	lines.add("State=%s TotalCPUs=%d TotalNodes=%d SelectTypeParameters=NONE", p.State(), total.CPUs, total.Nodes)
	defaultUnit, defaultMem := memoryBound(p.Default)
	mostUnit, mostMem := memoryBound(p.Max)
	lines.add("DefMemPer%s=%s MaxMemPer%s=%s", defaultUnit, defaultMem, mostUnit, mostMem)
	lines.add("TRES=%s", jobs.OrNull(total.String()))
	return lines
}

// showConfig has those of Slurm's settings that mean something here.
func (c *control) showConfig(ctx context.Context, args []string) error {
	if len(args) > 0 {
		return failure("too many arguments for keyword:show")
	}
	cluster, err := c.Client.Cluster(ctx)
	if err != nil {
		return call.LoadFailure(c.Call, "ctl_conf", err)
	}
	s := cluster.Settings
	setting := func(name, format string, args ...any) {
		fmt.Fprintf(c.Stdout, "%-23s = %s\n", name, fmt.Sprintf(format, args...))
	}
	private := "jobs"
	if s.QueryOtherJobs {
		private = "none"
	}
	fmt.Fprintln(c.Stdout, "Configuration data as of", c.time(c.Clock.Now))
	setting("AccountingStorageType", "accounting_storage/slurmdbd") // tools take this to mean that sacct works
	setting("ClusterName", "%s", cluster.Name)
	unit, megabytes := memoryBound(s.Default)
	setting("DefMemPer"+unit, "%s", megabytes)
	setting("EnforcePartLimits", "ALL")
	setting("JobRequeue", "1")
	setting("KillWait", "%d sec", s.KillDelay)
	setting("MaxArraySize", "%d", cmp.Or(s.MaxArraySize, idset.MaxID))
	unit, megabytes = memoryBound(s.Max)
	setting("MaxMemPer"+unit, "%s", megabytes)
	setting("MinJobAge", "%d sec", s.KeepCompleted)
	setting("NEXT_JOB_ID", "%d", cluster.NextJobNumber)
	setting("PrivateData", "%s", private)
	setting("SelectType", "select/cons_tres")
	setting("SelectTypeParameters", "CR_CPU_MEMORY")
	for i, host := range s.Hosts {
		setting(fmt.Sprintf("SlurmctldHost[%d]", i), "%s", host)
	}
	setting("SlurmctldPort", "%d", s.Port)
	setting("SlurmdTimeout", "%d sec", s.NodeDownAfter)
	setting("SLURM_VERSION", "%s", call.Version)
	setting("TORSION_VERSION", "%s", cluster.Version)
	fmt.Fprintln(c.Stdout)
	return c.ping(ctx, nil)
}

func (c *control) showReservations(ctx context.Context, args []string) error {
	list, err := nodes.Reservations(ctx, c.Client)
	if err != nil {
		return call.LoadFailure(c.Call, "reservations", err)
	}
	list = slices.DeleteFunc(list, func(r nodes.Reservation) bool { return len(args) > 0 && r.ID != args[0] })
	switch {
	case len(list) > 0:
	case len(args) > 0:
		c.notFound("Reservation", args[0])
	default:
		c.sayNone(nodes.NoReservations)
	}
	joined := func(names []string) string { return jobs.OrNull(strings.Join(names, ",")) }
	for _, r := range list {
		var lines record
		lines.add("ReservationName=%s StartTime=%s EndTime=%s Duration=%s", r.ID, c.time(r.Start), c.time(r.End), r.Duration)
		lines.add("Nodes=%s NodeCnt=%d CoreCnt=%d PartitionName=%s", jobs.OrNull(r.NodeList), len(r.Nodes), r.Procs, joined(r.Queues))
		lines.add("TRES=cpu=%d", r.Procs)
		lines.add("Users=%s Groups=%s Accounts=%s State=%s", joined(r.Users), joined(r.Groups), joined(r.Accounts), r.State)
		c.print(lines)
	}
	return nil
}

func (c *control) showLicenses(ctx context.Context, args []string) error {
	scheduler, err := c.Client.Scheduler(ctx)
	if err != nil {
		return call.LoadFailure(c.Call, "licenses", err)
	}
	shown := 0
	for _, g := range scheduler.Gres {
		if len(args) == 0 || g.Name == args[0] {
			shown++
			c.print(record{"LicenseName=" + g.Name, fmt.Sprintf("Total=%d Used=%d Free=%d Reserved=0 Remote=no", g.Count, g.InUse, max(0, g.Count-g.InUse))})
		}
	}
	switch {
	case shown > 0:
	case len(args) > 0:
		c.notFound("License", args[0])
	default:
		c.sayNone("No licenses configured in Slurm.")
	}
	return nil
}
