package request

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// addAttributes reads -W. Values have commas of their own, so only one before a known name separates two.
func (r *Request) addAttributes(list string) error {
	known := []string{"depend", "stagein", "stageout", "group_list", "umask", "x", "block"}
	known = append(known, proAttributes...)
	var entries [][]string
	for item := range strings.SplitSeq(list, ",") {
		name, _, assigned := strings.Cut(item, "=")
		if n := len(entries); n == 0 || assigned && slices.Contains(known, strings.TrimSpace(name)) {
			entries = append(entries, []string{item})
		} else {
			entries[n-1] = append(entries[n-1], item)
		}
	}
	for _, items := range entries {
		name, text, assigned := strings.Cut(strings.Join(items, ","), "=")
		if !assigned {
			return fmt.Errorf("%.40q is not NAME=VALUE", name)
		}
		name = strings.TrimSpace(name)
		if !slices.Contains(known, name) {
			return &Refusal{Code: api.UnknownAttribute, Cause: fmt.Sprintf("-W takes %s, not %.40q", strings.Join(known, ", "), name)}
		}
		if err := r.setAttribute(name, unquote(text)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return nil
}

func (r *Request) setAttribute(name, text string) (err error) {
	switch name {
	case "depend":
		return r.addDependencies(text)
	case "stagein":
		r.given.StageIn, err = appendStaging(r.given.StageIn, text)
	case "stageout":
		r.given.StageOut, err = appendStaging(r.given.StageOut, text)
	case "group_list":
		if strings.Contains(text, ",") {
			return errors.New("a group for each host is not supported: give one")
		}
		return need(&r.given.Group, text) // only the server can tell group@host from group@domain
	case "umask":
		r.given.Umask, err = parseUmask(text)
	case "x":
		r.Extension = strings.TrimPrefix(r.Extension+";"+text, ";")
		return job.Options{Extension: r.Extension}.Check()
	case "block":
		r.Block, err = ParseYesNo(text)
	default:
		return r.setProAttribute(name, text)
	}
	return err
}

// parseUmask reads octal after a leading zero and decimal otherwise, as TORQUE does.
func parseUmask(text string) (*int, error) {
	base := 10
	if strings.HasPrefix(text, "0") {
		base = 8
	}
	mask, err := strconv.ParseUint(text, base, 9)
	if err != nil {
		return nil, fmt.Errorf("%.40q is not a mask such as 022", text)
	}
	return new(int(mask)), nil
}

// staging is LOCAL@HOST:REMOTE, where both paths may have colons and @ signs of their own.
var staging = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(.+?)@([^@:/]+):(.+)$`) })

func appendStaging(files []job.Staging, list string) ([]job.Staging, error) {
	for item := range strings.SplitSeq(list, ",") {
		parts := staging().FindStringSubmatch(strings.TrimSpace(item))
		if parts == nil {
			return nil, fmt.Errorf("%.80q is not LOCAL@HOST:REMOTE", item)
		}
		files = append(files, job.Staging{Local: parts[1], Remote: job.Path{Host: unlessLocal(parts[2]), Path: parts[3]}})
	}
	return files, nil
}

func (r *Request) addDependencies(list string) error {
	for item := range strings.SplitSeq(list, ",") {
		name, ids, _ := strings.Cut(strings.TrimSpace(item), ":")
		if name == string(job.DependOn) {
			count, err := parseNumber(ids)
			if err != nil || count < 1 {
				return fmt.Errorf("on:%.40s does not give a number of jobs", Printable(ids))
			}
			r.Depends = append(r.Depends, job.Dependency{Type: job.DependOn, Count: count})
			continue
		}
		kind, array, err := parseDependType(name)
		if err != nil {
			return err
		}
		// An empty id is refused: it is what a failed qsub leaves in a shell variable.
		for id := range strings.SplitSeq(ids, ":") {
			d, err := r.parseParent(strings.TrimSpace(id), array)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			d.Type = kind
			r.Depends = append(r.Depends, d)
			if len(r.Depends) > job.MaxDependencies {
				return fmt.Errorf("more than %d dependencies", job.MaxDependencies)
			}
		}
	}
	return nil
}

func parseDependType(name string) (kind job.DependType, array bool, err error) {
	base, array := strings.CutSuffix(name, "array")
	switch kind = job.DependType(base); kind {
	case "afterstart":
		return job.After, array, nil
	case "beforestart":
		return job.Before, array, nil
	case "synccount", "syncwith":
		return "", false, fmt.Errorf("%s is not supported: to start several nodes together, ask for them in one job", name)
	case job.After, job.AfterOK, job.AfterNotOK, job.AfterAny, job.Before, job.BeforeOK, job.BeforeNotOK, job.BeforeAny:
		return kind, array, nil
	}
	return "", false, fmt.Errorf("%.40q is not after, afterok, afternotok, afterany, one of their array or before forms, or on", name)
}

// parseParent reads a job's id. That of an array may have a count: 7[][2], 7[][2].head or 7[].head[2].
func (r *Request) parseParent(text string, array bool) (d job.Dependency, err error) {
	if text == "" {
		return d, errors.New("a job id is missing")
	}
	if number, rest, whole := strings.Cut(text, "[]"); whole && strings.Contains(rest, "[") {
		before, rest, _ := strings.Cut(rest, "[")
		count, after, closed := strings.Cut(rest, "]")
		d.Count, err = parseNumber(count)
		if err != nil || !closed || d.Count < 1 {
			return d, fmt.Errorf("%.80q does not end in a number of elements, as 7[][2] does", text)
		}
		text = number + "[]" + before + after
	}
	id, server, err := job.ParseID(text)
	if err != nil {
		return d, errors.New(Printable(err.Error()))
	}
	if server != "" && !r.caller().AnswersTo(server) {
		return d, &Refusal{Code: api.BadDependency, Cause: fmt.Sprintf("%.80q is not a job of this server, %s", text, r.caller().Server)}
	}
	if _, element := id.Index(); array && !element {
		id = id.Array()
	}
	d.On = id
	return d, nil
}
