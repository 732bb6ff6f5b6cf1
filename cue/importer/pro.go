package importer

import (
	"regexp"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

var (
	// proObjectLine is about an object that only PBS Pro has.
	proObjectLine = regexp.MustCompile(`^(?:create|set|unset|delete|import|export)\s+(resource|sched|hook|pbshook)\b\s*(\S*)\s*(.*)`)
	// unquotedLine has a value that PBS Pro prints with blanks and without quotes.
	unquotedLine = regexp.MustCompile(`^(set\s.*?\s(?:license_count|state_count|job_sort_formula|comment|default_q\w+_arguments)\s*=\s*)([^"']+)$`)
	// encodedLine is part of a hook's program, which follows "import hook ... base64 -".
	encodedLine = regexp.MustCompile(`^[A-Za-z0-9+/]+=*$`)
)

// proState is what has been read of the parts of a dump that only PBS Pro has.
type proState struct {
	// types are those of the site's resources, by their names in lower case.
	types map[string]string
	// spellings keeps their letter case, which jobs must match.
	spellings map[string]string
	inProgram bool
	nodes     proNodes
}

// readProLine accounts for a line that is no statement of TORQUE's qmgr, or else gives it back as one.
func (im *importer) readProLine(line attribute.Line, text string) (statement string, done bool) {
	pro := &im.qmgr.pro
	pro.inProgram = pro.inProgram && encodedLine.MatchString(text)
	if pro.inProgram {
		return "", true
	}
	match := proObjectLine.FindStringSubmatch(text)
	if match == nil {
		return unquotedLine.ReplaceAllString(text, `$1"$2"`), false
	}
	e := im.entry(im.Qmgr, line.Number, line.Text)
	switch object, name, rest := match[1], match[2], match[3]; object {
	case "resource":
		pro.declare(name, rest)
		e.is(Obsolete, "a resource needs no definition: nodes declare amounts and properties, and gres those of the cluster")
	case "sched":
		e.is(Obsolete, "it tunes PBS Pro's scheduler; write the policy of sched_config under scheduler")
	default:
		pro.inProgram = strings.HasPrefix(text, "import")
		e.is(Unsupported, "hooks are not run: write rules, a submit filter or a prologue instead")
	}
	return "", true
}

var resourceType = regexp.MustCompile(`\btype\s*=\s*(\w+)`)

func (pro *proState) declare(name, attributes string) {
	if pro.types == nil {
		pro.types = map[string]string{}
	}
	if match := resourceType.FindStringSubmatch(attributes); match != nil {
		pro.types[strings.ToLower(name)] = match[1]
	}
}

// noteSpelling is called with an attribute's name before it is put in lower case.
func (pro *proState) noteSpelling(attribute string) {
	_, name, _ := strings.Cut(attribute, ".")
	if pro.spellings == nil {
		pro.spellings = map[string]string{}
	}
	if !resource.BuiltIn(name) {
		pro.spellings[strings.ToLower(name)] = name
	}
}

func (pro *proState) spelt(name string) string {
	if spelling := pro.spellings[name]; spelling != "" {
		return spelling
	}
	return name
}

// properties are those that stand for the value of a site's resource, as in select=. isAmount is set if it has none because it is one.
func (pro *proState) properties(name, value string) (properties []string, isAmount bool) {
	kind := pro.types[name]
	on, notFlag := attribute.ParseFlag(value)
	if kind == "boolean" && notFlag == nil || strings.EqualFold(value, "true") || strings.EqualFold(value, "false") {
		if on {
			return []string{pro.spelt(name)}, false
		}
		return nil, false
	}
	if _, err := resource.ParseQuantity(value); err == nil && !strings.HasPrefix(kind, "string") {
		return nil, true
	}
	return strings.FieldsFunc(value, func(c rune) bool { return c == ',' || c == ' ' }), false
}

// takePro takes the attributes of the server and the queues that only PBS Pro has.
func (im *importer) takePro(c command, name string, as *attribute.Assignment) bool {
	server := c.Object == attribute.Server
	chunkResource, inChunk := strings.CutPrefix(as.Name, "default_chunk.")
	switch {
	case c.Object == attribute.Node:
		return im.takeProNode(c, name, *as)
	case as.Operator == "":
		return false
	case inChunk:
		im.defaultChunk(c, name, chunkResource, as.Value)
	case server && as.Name == "max_array_size":
		as.Name = "max_job_array_size"
		return false
	case server && as.Name == "backfill_depth" && atoi(as.Value) > 0:
		im.carry(c.Entry, set(atoi(as.Value), "scheduler", "reservationDepth"))
	case !server && as.Name == "resources_max.ngpus" && as.Value == "0":
		c.Note = "as a rule, since a maximum of 0 is none"
		rule := spec.Path{"rules", "no-gpus-in-" + name}
		im.carry(c.Entry, set([]string{name}, rule.With("queues")...), set([]string{"gpus"}, rule.With("forbid")...))
	case server && obsoleteInPro(as.Name) != "":
		c.is(Obsolete, "%s", obsoleteInPro(as.Name))
	default:
		return false
	}
	return true
}

func (im *importer) defaultChunk(c command, queue, name, value string) {
	properties, _ := im.qmgr.pro.properties(name, value)
	switch {
	case name == "ncpus" && value == "1":
		c.is(Obsolete, "a chunk has one processor unless it asks for more")
	case len(properties) > 0 && !resource.BuiltIn(name) && c.Object == attribute.Queue:
		c.Note = "as a property that all the queue's nodes must have"
		im.carry(c.Entry, spec.NewEdit(spec.Add, spec.Path{"queues", queue, "neednodes"}, properties))
	default:
		c.is(Unsupported, "a default is for a whole job, not for each chunk: set default.select, default.pmem or default.gres")
	}
}

// obsoleteInPro says why an attribute of PBS Pro's server needs no counterpart, or is "".
func obsoleteInPro(name string) string {
	switch {
	case strings.HasPrefix(name, "pbs_license_") || among(name, "license_count flicenses"):
		return "Torsion needs no licence"
	case strings.HasPrefix(name, "job_history_"):
		return "the history is always kept; server.keepCompleted says for how long qstat lists a finished job"
	case name == "node_fail_requeue":
		return "server.nodeLostAfter says when a silent node's jobs are given up"
	case strings.HasPrefix(name, "python_") || strings.HasPrefix(name, "rpp_") || strings.HasPrefix(name, "reserve_retry_") ||
		among(name, "max_concurrent_provision max_job_sequence_id job_requeue_timeout resv_post_processing_time"):
		return "the server needs no such tuning"
	case among(name, "resv_enable eligible_time_enable flatuid power_provisioning mailer acl_host_moms_enable"):
		return "Torsion has no such switch"
	}
	return ""
}
