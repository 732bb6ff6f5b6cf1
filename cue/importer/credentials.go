package importer

import (
	"maps"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// blocks are our names for the kinds of credential.
var blocks = map[string]string{"USERCFG": "users", "GROUPCFG": "groups", "ACCOUNTCFG": "accounts", "CLASSCFG": "queues", "QOSCFG": "qos", "SYSCFG": "users"}

// declareCredentials makes each QOS that something grants, as Maui does, and without a dump each class.
func (im *importer) declareCredentials() {
	queues := maps.Clone(im.spec.Queues)
	for _, p := range im.maui.parameters {
		if _, exists := queues[p.index]; p.name == "CLASSCFG" && im.Qmgr.Name == "" && !exists && !p.isDefault() && !p.ignored {
			if queues == nil {
				queues = map[string]spec.Queue{}
			}
			queues[p.index] = spec.Queue{}
			im.carry(p.Entry, attribute.Queue.Creation(p.index)[0])
		}
	}
	im.maui.queues, im.maui.granted = slices.Sorted(maps.Keys(queues)), map[string]bool{}
	for _, p := range im.maui.parameters {
		if !among(p.key, "QDEF QLIST") || p.ignored || p.name == "QOSCFG" || im.subjects(p) == nil {
			continue
		}
		for _, name := range qosNames(p.value) {
			if !im.maui.granted[name] {
				im.maui.granted[name] = true
				im.carry(p.Entry, set(struct{}{}, "qos", name))
			}
		}
	}
}

func qosNames(value string) []string {
	return slices.DeleteFunc(items(strings.TrimRight(value, "&^")), func(name string) bool { return name == "DEFAULT" })
}

// subjects lists the blocks that a line is about.
func (im *importer) subjects(p parameter) []spec.Path {
	switch block := blocks[p.name]; {
	case block == "queues":
		var paths []spec.Path
		for _, name := range im.maui.queues {
			if name == p.index || p.isDefault() && !slices.Contains(im.maui.queues, p.index) {
				paths = append(paths, spec.Path{block, name})
			}
		}
		return paths
	case block == "":
		return nil
	case block != "qos" && (p.isDefault() || p.name == "SYSCFG"):
		return []spec.Path{{block, spec.Each}}
	default:
		return []spec.Path{{block, p.index}}
	}
}

// credentialSetting imports a key of USERCFG, GROUPCFG, ACCOUNTCFG, CLASSCFG, QOSCFG or SYSCFG.
func (im *importer) credentialSetting(p parameter) {
	subjects := im.subjects(p)
	switch {
	case p.name == "SYSCFG" && p.key != "QLIST", p.name == "QOSCFG" && p.isDefault():
		p.is(Unsupported, "there is no such setting for all jobs: put it on the queues")
	case subjects == nil:
		p.is(NoEffect, "there is no queue %s", p.index)
	case p.name == "QOSCFG" && !im.maui.granted[p.index]:
		p.is(NoEffect, "no QDEF or QLIST names %s, so no job could have it", p.index)
	default:
		for _, at := range subjects {
			im.setCredential(p, at)
		}
	}
}

func (im *importer) setCredential(p parameter, at spec.Path) {
	kind := strings.TrimSuffix(p.name, "CFG")
	switch {
	case p.key == "PRIORITY":
		// For Maui 0 is not set.
		if n, ok := p.number(p.value); ok && n != 0 && !im.inert(p.Entry, set(int64(n), at.With("priority")...), "CREDWEIGHT", kind+"WEIGHT") {
			im.whole(p, at.With("priority")...)
		}
	case p.key == "FSTARGET":
		im.share(p, at, kind)
	case strings.HasPrefix(p.key, "MAX"):
		im.limit(p, at)
	case among(p.key, "QDEF QLIST") && kind != "QOS":
		im.grantQOS(p, at)
	case among(p.key, "FLAGS QFLAGS JOBFLAGS"):
		im.flags(p, at)
	case among(p.key, "QTWEIGHT XFWEIGHT") && kind == "QOS":
		im.whole(p, at.With(map[string]string{"QTWEIGHT": "queueTimeWeight", "XFWEIGHT": "xfactorWeight"}[p.key])...)
	case p.key == "PLIST" && len(items(strings.TrimRight(p.value, "&^"))) == 0:
		p.is(NoEffect, "it names no partition")
	case p.key == "PLIST":
		im.carry(p.Entry, set(items(strings.TrimRight(p.value, "&^")), at.With("partitions")...))
	case p.key == "ADEF" && among(kind, "USER GROUP"):
		im.carry(p.Entry, set(p.value, at.With("account")...))
	case p.key == "PDEF":
		p.is(Unsupported, "a job runs in any partition that it may use, and prefers none")
	default:
		p.is(Unsupported, "Torsion has no counterpart, so whatever it restricted or allowed no longer holds")
	}
}

func (im *importer) grantQOS(p parameter, at spec.Path) {
	switch names := qosNames(p.value); {
	case len(names) == 0:
		p.is(Obsolete, "a job needs no QOS")
	case p.key == "QDEF":
		im.carry(p.Entry, set(names[0], at.With("qos")...))
	case strings.ContainsAny(p.value, "&^"):
		im.carry(p.Entry, set(names, at.With("onlyQOS")...), spec.NewEdit(spec.Add, at.With("allowQOS"), names))
	default:
		im.carry(p.Entry, spec.NewEdit(spec.Add, at.With("allowQOS"), names))
	}
}

func (im *importer) share(p parameter, at spec.Path, kind string) {
	amount := strings.TrimRight(p.value, "+-%^")
	n, ok := p.number(amount)
	field := map[string]string{"": "target", "+": "floor", "-": "ceiling", "%": "cap"}[p.value[len(amount):]]
	edit := set(map[string]float64{field: n}, at.With("fairshare")...)
	switch {
	case !ok || n == 0:
	case field == "":
		p.is(Unsupported, "a cap on usage is a percentage here, so this one no longer holds; an account can have a budget")
	case im.maui.charge() == "":
		p.is(NoEffect, "fairshare is off: there is no valid FSPOLICY")
		p.suggest(edit)
	case field == "cap" || !im.inert(p.Entry, edit, "FSWEIGHT", "FS"+kind+"WEIGHT"):
		im.carry(p.Entry, edit)
	}
}

// limit imports MAXJOB, MAXIPROC, MAXNODEPERUSER and their like.
func (im *importer) limit(p parameter, at spec.Path) {
	measure, block := strings.TrimPrefix(p.key, "MAX"), "limits"
	if rest, perUser := strings.CutSuffix(measure, "PERUSER"); perUser && at[0] != "users" {
		measure, block = rest, "userLimits"
	} else if rest, idle := strings.CutPrefix(rest, "I"); idle {
		measure, block = rest, "eligible"
	} else {
		measure = rest
	}
	fields := map[string]string{"JOB": "jobs", "PROC": "procs", "NODE": "nodes", "MEM": "mem", "WC": "walltime", "PS": "procHours"}
	soft, hard, hasBoth := strings.Cut(p.value, ",")
	if !hasBoth {
		hard = soft
	}
	switch field, meant := fields[measure], fields[strings.TrimSuffix(measure, "S")]; {
	case field != "":
		edits := p.bound(at.With(block, field), hard)
		if soft != hard && block == "limits" {
			edits = append(edits, p.bound(at.With("softLimits", field), soft)...)
		} else if soft != hard && p.Outcome == Carried {
			p.is(Unsupported, "only the hard limit is carried over")
		}
		im.carry(p.Entry, edits...)
	case meant != "":
		edits := p.bound(at.With(block, meant), hard)
		if p.is(NoEffect, "Maui has no %s; %s was probably meant", p.key, strings.Replace(p.key, measure, strings.TrimSuffix(measure, "S"), 1)); edits != nil {
			p.suggest(edits[0])
		}
	case strings.Contains(p.key, "["):
		p.is(NoEffect, "Maui takes no limit of this form")
	default:
		p.is(Unsupported, "there is no such limit, so it no longer holds")
	}
}

func (p parameter) bound(path spec.Path, text string) []spec.Edit {
	field := path[len(path)-1]
	if field == "walltime" || field == "procHours" {
		d, ok := p.duration(text)
		if !ok || d == 0 {
			return nil
		} else if field == "procHours" {
			return []spec.Edit{set(d.Std().Hours(), path...)}
		}
		return []spec.Edit{set(d, path...)}
	}
	n, ok := p.number(text)
	if !ok || n <= 0 { // no limit
		return nil
	} else if field == "mem" {
		return []spec.Edit{set(resource.Bytes(int64(min(n, 1<<40))<<20), path...)}
	}
	return []spec.Edit{set(int64(n), path...)}
}

func (im *importer) flags(p parameter, at spec.Path) {
	var edits []spec.Edit
	var lost []string
	for _, flag := range items(strings.ToUpper(p.value)) {
		if field := map[string]string{"PREEMPTOR": "preemptor", "PREEMPTEE": "preemptee", "DEDICATED": "exclusive", "IGNALL": "exempt"}[flag]; field != "" && at[0] == "qos" {
			edits = append(edits, set(true, at.With(field)...))
		} else {
			lost = append(lost, flag)
		}
	}
	switch {
	case at[0] == "qos" && p.key == "QFLAGS":
		if im.carry(p.Entry, edits...); lost != nil {
			p.is(Unsupported, "its jobs are scheduled without %s", strings.Join(lost, ", "))
		} else if strings.Contains(strings.ToUpper(p.value), "PREEMPTOR") {
			p.Note = "the flags alone decide here; Maui also needed the preemptor's priority to be the higher"
		}
	case p.key == "JOBFLAGS":
		p.is(Unsupported, "the flags no longer hold: set them on a QOS, and give it to these jobs")
	case edits != nil:
		p.is(NoEffect, "Maui ignores FLAGS, so the flag was never set; QFLAGS was meant")
		p.suggest(edits[0])
	default:
		p.is(NoEffect, "Maui ignores %s here; flags belong in the QFLAGS of a QOS", p.key)
	}
}
