package request

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/slurm"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// ParseDependencies reads a value of --dependency, such as afterok:7:8,singleton. Empty text and "0" are none.
func ParseDependencies(text string) (depends []job.Dependency, err error) {
	if text == "" || text == "0" {
		return nil, nil
	}
	separator := ","
	if strings.Contains(text, "?") {
		separator = "?"
	}
	for item := range strings.SplitSeq(text, separator) {
		kind := job.AfterAny // that of a bare id, whatever comes before it
		word, ids, hasIDs := strings.Cut(item, ":")
		switch {
		case separator == "?" && strings.Contains(item, ","):
			return nil, errors.New("commas and question marks may not be mixed")
		case strings.EqualFold(item, "singleton"):
			depends = append(depends, job.Dependency{Type: job.Singleton, Any: separator == "?"})
			continue
		case hasIDs:
			kind = dependType(word)
		default:
			ids = item
		}
		if kind == "" {
			return nil, fmt.Errorf("%.40q is not after, afterany, afterok, afternotok, aftercorr or singleton", word)
		}
		for id := range strings.SplitSeq(ids, ":") {
			d, err := parseDependency(kind, id)
			if err != nil {
				return nil, err
			}
			d.Any = separator == "?"
			depends = append(depends, d)
		}
	}
	if len(depends) > job.MaxDependencies {
		return nil, fmt.Errorf("more than %d dependencies", job.MaxDependencies)
	}
	return depends, nil
}

func dependType(word string) job.DependType {
	switch strings.ToLower(word) {
	case "after":
		return job.AfterBegun
	case "afterany", "afterburstbuffer":
		return job.AfterAny
	case "afterok":
		return job.AfterOK
	case "afternotok":
		return job.AfterFailure
	case "aftercorr":
		return job.AfterCorresponding
	}
	return ""
}

func parseDependency(kind job.DependType, text string) (job.Dependency, error) {
	d := job.Dependency{Type: kind, Loose: true}
	id, delay, delayed := strings.Cut(text, "+")
	if delayed {
		minutes, err := strconv.ParseUint(delay, 10, 24)
		if err != nil || kind != job.AfterBegun {
			return d, fmt.Errorf("%.40q: only after: takes a delay, in minutes", text)
		}
		d.Delay = resource.Duration(minutes) * 60
	}
	var err error
	d.On, err = slurm.ParseID(strings.TrimSuffix(id, "_*"))
	return d, err
}

// FormatDependency is one dependency in Slurm's words, such as afterok:7_*.
func FormatDependency(d job.Dependency) string {
	word := string(d.Type)
	switch d.Type {
	case job.Singleton:
		return "singleton"
	case job.AfterBegun:
		word = "after"
	case job.AfterFailure:
		word = "afternotok"
	}
	text := word + ":" + slurm.FormatID(d.On)
	if d.On.IsArray() {
		text += "_*"
	}
	if d.Delay > 0 {
		text += "+" + strconv.FormatInt(int64(d.Delay/60), 10)
	}
	return text
}
