package assoc

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/slurm/columns"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/dialect/slurm/show"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// managerFields are sacctmgr's. Where a short name fits several, it means the first.
func managerFields(asTree bool) []field {
	account := column("Account", 10, func(r row) string { return r.account })
	if asTree {
		account = column("Account", -20, row.indented)
	}
	shares := column("Share", 9, row.shares)
	parent := column("ParentName", 10, func(r row) string {
		if r.member != nil {
			return ""
		}
		return r.level().Parent
	})
	qos := column("QOS", 20, func(r row) string { return strings.Join(r.membership.AllowedQOS, ",") })
	named := []field{
		account, alias("Acct", account), shares, alias("Shares", shares), alias("Fairshare", shares), qos, alias("QOSLevel", qos),
		column("User", 10, row.user),
		column("Cluster", 10, func(r row) string { return r.site.identity.Server }),
		column("Name", 10, func(r row) string { return cmp.Or(r.user(), r.account, r.terms.Name) }),
		column("Coordinators", 20, func(r row) string { return strings.Join(r.terms.Coordinators, ",") }),
		column("Priority", 10, row.priority),
		column("Flags", 40, func(r row) string { return strings.Join(r.terms.Flags, ",") }),
		{Name: "AdminLevel", Title: "Admin", Width: 9, Value: row.adminLevel},
		{Name: "DefaultAccount", Title: "Def Acct", Width: 10, Value: row.defaultAccount},
		{Name: "DefaultQOS", Title: "Def QOS", Width: 9, Value: func(r row) string { return cmp.Or(r.membership.QOS, r.terms.QOS) }},
		// These are what Slurm fills in for an account that was given neither.
		{Name: "Description", Title: "Descr", Width: 20, Value: account.Value},
		{Name: "Organization", Title: "Org", Width: 20, Value: func(r row) string { return cmp.Or(r.level().Parent, r.account) }},
		column("Partition", 10, none), parent,
	}
	lacking := columns.Lacking[row]("ControlHost ControlPort GraceTime ID LFT ParentID Preempt PreemptExemptTime PreemptMode RGT RPC UsageFactor UsageThreshold")
	return slices.Concat(named, limitFields(), lacking)
}

func alias(name string, f field) field {
	f.Title = f.Name
	f.Name = name
	return f
}

// none is for what no association or QOS can have here, such as a limit on one job: those are a queue's.
func none(row) string { return "" }

func limitFields() []field {
	jobs := column("MaxJobs", 7, func(r row) string {
		if r.member == nil {
			return ""
		}
		return limit(r.terms.Limits.Jobs)
	})
	userJobs := column("MaxJobsPU", 9, func(r row) string { return limit(r.terms.UserLimits.Jobs) })
	userTRES := column("MaxTRESPU", 13, func(r row) string { return tres(r.terms.UserLimits) })
	submitted := column("MaxSubmit", 9, none)
	userSubmitted := column("MaxSubmitPU", 11, none)
	wall := column("MaxWall", 11, none)
	return []field{
		column("GrpJobs", 7, func(r row) string { return limit(r.terms.Limits.Jobs) }),
		column("GrpTRES", 13, func(r row) string { return tres(r.terms.Limits) }),
		column("GrpCPUs", 8, func(r row) string { return limit(r.terms.Limits.Procs) }),
		column("GrpNodes", 8, func(r row) string { return limit(r.terms.Limits.Nodes) }),
		{Name: "GrpMemory", Title: "GrpMem", Width: 7, Value: func(r row) string { return limit(int(slurm.Megabytes(r.terms.Limits.Mem.Bytes()))) }},
		column("GrpWall", 11, func(r row) string {
			if r.terms.Limits.Walltime == 0 {
				return ""
			}
			return slurm.FormatDuration(r.terms.Limits.Walltime)
		}),
		column("GrpTRESMins", 13, row.budget),
		column("GrpTRESRunMins", 13, func(r row) string { return inMinutes("cpu", r.terms.Limits.ProcHours) }),
		jobs, userJobs, alias("MaxJobsPerUser", userJobs), userTRES, alias("MaxTRESPerUser", userTRES),
		submitted, alias("MaxSubmitJobs", submitted), userSubmitted, alias("MaxSubmitJobsPU", userSubmitted), alias("MaxSubmitJobsPerUser", userSubmitted),
		wall, alias("MaxWallDurationPerJob", wall),
		column("GrpSubmit", 9, none), column("GrpCPUMins", 11, none), column("MaxNodes", 8, none), column("MaxCPUs", 8, none), column("MaxCPUMins", 11, none),
		column("MaxTRES", 13, none), column("MaxTRESPerJob", 13, none), column("MaxTRESPerNode", 14, none), column("MaxTRESMins", 13, none),
		column("MaxTRESPA", 13, none), column("MaxJobsPA", 9, none), column("MaxSubmitPA", 11, none), column("MinTRES", 13, none),
	}
}

// limit is empty for none.
func limit(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}

func tres(l spec.Limits) string {
	items := show.TRES{CPUs: l.Procs, Nodes: l.Nodes, Mem: l.Mem.Bytes(), Named: l.Amounts()}.Items()
	items = slices.DeleteFunc(items, func(item string) bool { return item == "billing="+strconv.Itoa(l.Procs) })
	slices.Sort(items)
	return strings.Join(items, ",")
}

func inMinutes(name string, hours float64) string {
	if hours == 0 {
		return ""
	}
	return fmt.Sprintf("%s=%.0f", name, hours*60)
}

func (r row) budget() string {
	if r.terms.Balance == nil {
		return ""
	}
	return inMinutes("billing", r.terms.Balance.Hours)
}

func (r row) shares() string { return strconv.FormatFloat(cmp.Or(r.terms.Shares, 1), 'f', -1, 64) }

func (r row) priority() string {
	if r.terms.Kind == "qos" {
		return strconv.FormatInt(r.terms.Priority, 10)
	}
	return limit(int(r.terms.Priority))
}

func (r row) adminLevel() string {
	switch {
	case r.member == nil:
		return ""
	case r.member.Manager:
		return "Administrator"
	case r.member.Operator:
		return "Operator"
	}
	return "None"
}

func (r row) defaultAccount() string {
	if r.member == nil {
		return ""
	}
	return r.member.DefaultAccount
}
