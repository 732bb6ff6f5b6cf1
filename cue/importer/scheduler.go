package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// weights are our names for Maui's, without WEIGHT or CAP.
var weights = map[string]string{
	"CRED": "credentials", "USER": "user", "GROUP": "group", "ACCOUNT": "account", "CLASS": "queue", "QOS": "qos",
	"FS": "fairshare", "FSUSER": "fairshareUser", "FSGROUP": "fairshareGroup", "FSACCOUNT": "fairshareAccount",
	"FSCLASS": "fairshareQueue", "FSQOS": "fairshareQOS", "SERVICE": "service", "SERV": "service", "SERVICEW": "service",
	"QUEUETIME": "queueTime", "XFACTOR": "xfactor", "RES": "resources", "RESOURCE": "resources", "NODE": "nodes", "PROC": "procs",
	"MEM": "mem", "WALLTIME": "walltime", "PS": "procSeconds", "PE": "equivalents",
}

// choices are the parameters that pick one of several behaviours. An empty edit is what Torsion does anyway.
func choices(name string) map[string]spec.Edit {
	to := func(field, value string) spec.Edit { return set(value, "scheduler", field) }
	return map[string]map[string]spec.Edit{
		"BACKFILLPOLICY":    {"FIRSTFIT": {}, "BESTFIT": to("backfill", "bestFit"), "NONE": to("policy", "fcfs")},
		"RESERVATIONPOLICY": {"CURRENTHIGHEST": {}, "HIGHEST": set(true, "scheduler", "keepReservations"), "NEVER": set(0, "scheduler", "reservationDepth")},
		"PREEMPTPOLICY":     {"REQUEUE": {}, "SUSPEND": to("preemption", "suspend")},
		"NODEALLOCATIONPOLICY": {
			"LASTAVAILABLE": {}, "FIRSTAVAILABLE": to("nodeAllocation", "first"), "MINRESOURCE": to("nodeAllocation", "smallest"),
			"CPULOAD": to("nodeAllocation", "spread"), "PRIORITY": {},
		},
		"NODEACCESSPOLICY": {
			"SHARED": {}, "SINGLEUSER": to("nodeAccess", "singleUser"), "SINGLEJOB": to("nodeAccess", "singleJob"),
			"SINGLETASK": to("nodeAccess", "singleJob"), "DEDICATED": to("nodeAccess", "singleJob"),
		},
		"JOBNODEMATCHPOLICY": {"EXACTNODE": set(false, "scheduler", "packNodes")},
		"SERVERMODE":         {"NORMAL": {}},
	}[name]
}

// parameter imports a line of the form NAME VALUE.
func (im *importer) parameter(p parameter) {
	weight, isWeight := strings.CutSuffix(p.name, "WEIGHT")
	capped, isCap := strings.CutSuffix(p.name, "CAP")
	switch {
	case p.name == "SERVERHOST":
	case strings.HasPrefix(p.name, "FS") && p.name != "FSPOLICY" && im.maui.charge() == "":
		p.is(NoEffect, "fairshare is off: there is no valid FSPOLICY")
	case isWeight && weights[weight] != "":
		im.whole(p, "scheduler", "weights", weights[weight])
	case isCap && weights[capped] != "" && p.value != "0":
		im.whole(p, "scheduler", "caps", weights[capped])
	case isCap && weights[capped] != "":
	case choices(p.name) != nil:
		im.choose(p)
	case p.name == "RESERVATIONDEPTH" && (im.maui.values["RESERVATIONPOLICY"] == "NEVER" || im.maui.values["BACKFILLPOLICY"] == "NONE"):
		p.is(NoEffect, "no job gets a reservation under these policies")
	case p.name == "RESERVATIONDEPTH":
		im.whole(p, "scheduler", "reservationDepth")
	case among(p.name, "FSPOLICY FSDEPTH FSINTERVAL FSDECAY"):
		im.fairshare(p)
	case among(p.name, "NODESETPOLICY NODESETATTRIBUTE NODESETLIST NODESETDELAY NODESETPRIORITYTYPE NODESETTOLERANCE"):
		im.nodeSetParameter(p)
	case among(p.name, "ADMIN1 ADMIN2"):
		im.admins(p)
	default:
		otherParameter(p)
	}
}

// whole sets a number, of which Maui drops any fraction.
func (im *importer) whole(p parameter, path ...string) {
	if n, ok := p.number(p.value); ok {
		if im.carry(p.Entry, set(int64(n), path...)); float64(int64(n)) != n {
			p.is(Carried, "as %d, since Maui drops the fraction", int64(n))
		}
	}
}

func (im *importer) choose(p parameter) {
	value := strings.ToUpper(p.value)
	edit, known := choices(p.name)[value]
	switch {
	case p.name == "BACKFILLPOLICY" && !known && value != "GREEDY":
		p.is(NoEffect, "this is no policy, so backfill stays first-fit")
	case !known:
		p.is(Unsupported, "Torsion has no %s, and behaves as if the line were not there", value)
	case edit.Path != nil:
		im.carry(p.Entry, edit)
	}
}

func (im *importer) fairshare(p parameter) {
	at := spec.Path{"scheduler", "fairshare"}
	switch p.name {
	case "FSDEPTH":
		im.whole(p, at.With("depth")...)
	case "FSINTERVAL":
		if d, ok := p.duration(p.value); ok {
			im.carry(p.Entry, set(d, at.With("window")...))
		}
	case "FSDECAY":
		if n, ok := p.number(p.value); ok {
			im.carry(p.Entry, set(n, at.With("decay")...))
		}
	default:
		if charge := im.maui.charge(); charge != "" {
			im.carry(p.Entry, set(charge, at.With("charge")...), set(strings.HasSuffix(p.value, "%"), at.With("relative")...))
		} else if !strings.Contains(strings.ToUpper(p.value), "NONE") {
			p.is(NoEffect, "this is no policy, so fairshare was off; DEDICATEDPS was probably meant, and any target below switches it on")
		}
	}
}

// admins gives nobody a right: Maui's administrators could not touch TORQUE's jobs and queues, as ours can.
func (im *importer) admins(p parameter) {
	server := im.spec.Server
	host := append(slices.Clip(server.Hosts), "")[0]
	others := slices.DeleteFunc(items(p.value), func(user string) bool {
		return user == "root" || spec.ListsUser(slices.Concat(server.Managers, server.Operators), user, host)
	})
	if len(others) == 0 {
		p.is(Obsolete, "root, managers and operators may use the scheduler's commands")
		return
	}
	p.is(Unsupported, "%s cannot use the scheduler's commands unless added to server.operators, who may also act on any job", strings.Join(others, ", "))
}

func otherParameter(p parameter) {
	for _, d := range []struct {
		names   string
		outcome Outcome
		note    string
	}{
		{"SERVERPORT SERVERNAME SCHEDCFG RMCFG RMTYPE RMHOST RMSERVER RMPORT RMNMPORT RMTIMEOUT CLIENTTIMEOUT CLIENTCFG MCSOCKETPROTOCOL", Obsolete, "the scheduler is part of the server"},
		{"RMPOLLINTERVAL JOBAGGREGATIONTIME NODEPOLLFREQUENCY NODESYNCTIME JOBSYNCTIME NODEDOWNSTATEDELAYTIME NODEPURGETIME JOBPURGETIME", Obsolete, "jobs are scheduled when something changes"},
		{"LOGFILE LOGFILEMAXSIZE LOGFILEROLLDEPTH LOGLEVEL LOGDIR LOGFACILITY STATDIR CHECKPOINTFILE CHECKPOINTINTERVAL CHECKPOINTEXPIRATIONTIME TOOLSDIR", Obsolete, "the server logs to the journal and keeps its own state"},
		{"ADMIN3 ADMIN4 ADMINHOSTS", Obsolete, "any user may look, within server.queryOtherJobs"},
		{"DEFERTIME DEFERCOUNT DEFERSTARTCOUNT", Obsolete, "a job waits for its nodes without being deferred"},
		{"ENABLEMULTIREQJOBS ENABLEMULTINODEJOBS ENABLENEGJOBPRIORITY", Obsolete, "Torsion always allows this"},
		{"JOBMAXOVERRUN", Obsolete, "the node ends a job when its walltime is reached"},
		{"RESDEPTH BACKFILLDEPTH", Obsolete, "the scheduler has no such bound"},
		{"LOGFILEROLEDEPTH", NoEffect, "Maui has no such parameter; LOGFILEROLLDEPTH was meant, which is obsolete here"},
		{"ADMINHOST ADMIN_HOST ENFORCERESOURCELIMITS TARGWEIGHT", NoEffect, "Maui has no such parameter"},
		{"JOBPRIOACCRUALPOLICY", Unsupported, "a job ages from when it is free of holds, unless it is beyond an eligible limit"},
		{"BYPASSWEIGHT SPVIOLATIONWEIGHT SWAPWEIGHT DISKWEIGHT TARGETWEIGHT TARGETXFACTORWEIGHT TARGETQUEUETIMEWEIGHT USAGEWEIGHT", Unsupported, "priorities are worked out without this factor"},
	} {
		if among(p.name, d.names) {
			p.is(d.outcome, "%s", d.note)
			return
		}
	}
	switch value := strings.ToUpper(p.value); {
	case p.name == "CPUWEIGHT":
		p.is(NoEffect, "Maui has no such parameter; PROCWEIGHT was probably meant")
		p.suggest(set(atoi(value), "scheduler", "weights", "procs"))
	case p.name == "AMCFG" && strings.Contains(value, "TYPE=NONE"), p.name == "REJECTNEGPRIOJOBS" && value == "FALSE":
		p.is(Obsolete, "that is how Torsion behaves")
	case p.name == "AMCFG":
		p.is(Unsupported, "jobs are not charged to an outside bank; accounts can have budgets")
	default:
		p.is(Unsupported, "Torsion has no counterpart, and schedules as if the line were not there")
	}
}

// nodeSetting imports a key of NODECFG.
func (im *importer) nodeSetting(p parameter) {
	formula := strings.ToUpper(strings.ReplaceAll(p.value, " ", ""))
	single := regexp.MustCompile(`^([-+]?)(?:[\d.]+\*)?(JOBCOUNT|LOAD|APROCS)$`).FindStringSubmatch(formula)
	nodes := slices.DeleteFunc(im.spec.ExpandNodes(), func(n spec.NamedNode) bool { return !p.isDefault() && !sameHost(n.Name, p.index) })
	switch {
	case p.key == "PRIORITYF" && im.maui.values["NODEALLOCATIONPOLICY"] != "PRIORITY":
		p.is(NoEffect, "NODEALLOCATIONPOLICY is not PRIORITY")
	case p.key == "PRIORITYF" && p.isDefault() && single != nil:
		policy := map[bool]string{true: "spread", false: "pack"}[(single[1] == "-") != (single[2] == "APROCS")]
		p.is(Carried, "as %s, which counts free processors", policy)
		im.carry(p.Entry, set(policy, "scheduler", "nodeAllocation"))
	case p.key == "PRIORITYF":
		p.is(Unsupported, "nodes are not ranked by a formula: choose scheduler.nodeAllocation")
	case p.key != "PARTITION" && p.key != "FEATURES":
		p.is(Unsupported, "nodes have no such setting, so it no longer holds")
	case len(nodes) == 0:
		p.is(NoEffect, "there is no node %s", p.index)
	default:
		var edits []spec.Edit
		for _, n := range nodes {
			if p.key == "PARTITION" {
				edits = append(edits, set(p.value, "nodes", n.Name, "partition"))
			} else {
				edits = append(edits, spec.NewEdit(spec.Add, spec.Path{"nodes", n.Name, "properties"}, items(p.value)))
			}
		}
		im.carry(p.Entry, edits...)
	}
}

// hosts resolves a list of Maui's host expressions, which match anywhere in a name and in any case.
func (im *importer) hosts(p parameter) []spec.NamedNode {
	all := im.spec.ExpandNodes()
	if strings.EqualFold(p.value, "ALL") {
		return all
	}
	expression := strings.Join(regexp.MustCompile(`(?:\[[^\]]*\]|\{[^}]*\}|[^, ])+`).FindAllString(p.value, -1), "|")
	anywhere, err := regexp.Compile("(?i)" + expression)
	whole, wholeErr := regexp.Compile(`(?i)^(?:` + expression + `)(?:\..*)?$`)
	if err != nil || wholeErr != nil || expression == "" {
		p.is(Unreadable, "this is no regular expression")
		return nil
	}
	matched := slices.DeleteFunc(all, func(n spec.NamedNode) bool { return !anywhere.MatchString(n.Name) })
	var names, extra []string
	for _, n := range matched {
		if names = append(names, n.Name); !whole.MatchString(n.Name) {
			extra = append(extra, n.Name)
		}
	}
	if extra != nil {
		p.is(Carried, "warning: Maui matches anywhere in a name, so this also takes %s", strings.Join(hostlist.Fold(extra), ", "))
	} else if regexp.MustCompile(`\[[^\]]*(\d\d-|-\d\d)`).MatchString(p.value) {
		p.is(Carried, "warning: for Maui a bracket stands for one character, so this is only %s", strings.Join(hostlist.Fold(names), ", "))
	}
	return matched
}
