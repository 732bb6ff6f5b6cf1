package request

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func (r *Request) addResources(list string) error {
	for _, item := range splitResources(list) {
		name, text, assigned := strings.Cut(strings.TrimSpace(item), "=")
		switch {
		case name == "":
			return fmt.Errorf("%.80q has an empty entry: write no blank after a comma", list)
		case name == "wd" && !assigned: // some sites' way to start in the submit folder
			r.initDir = "."
			continue
		case !assigned:
			return &Misuse{Status: 1, Cause: fmt.Sprintf("%.40q is not NAME=VALUE: write no blanks around =", item)}
		}
		if err := r.setResource(name, unquote(text)); err != nil {
			return err
		}
	}
	return nil
}

func (r *Request) setResource(name, text string) error {
	attribute := "Resource_List." + Printable(fmt.Sprintf("%.40s", name))
	switch name {
	case "neednodes", "nodect", "procct":
		return &Refusal{api.ReadOnly, "  " + attribute, "the server works it out: ask with nodes= or procs="}
	case "flags":
		if flag, reservation, _ := strings.Cut(text, ":"); strings.EqualFold(flag, "advres") && reservation != "" {
			name, text = "advres", reservation
		}
	}
	var err error
	if slices.Contains(runResources, name) {
		err = r.setRunResource(name, text)
	} else if name == "gres" {
		err = r.layer.AddGres(text)
	} else if name == "select" {
		err = r.setSelect(text)
	} else {
		err = r.layer.Set(name, text)
	}
	switch {
	case err == nil:
		return nil
	case errors.Is(err, resource.ErrUnknown):
		if known, err := r.setSiteResource(name, text); known || err != nil {
			return err
		}
		return &Refusal{api.UnknownResource, "  " + attribute, whyUnknown(name)}
	case name == "nodes":
		return &Refusal{api.BadSyntax, "", "Invalid Syntax in nodes=: " + err.Error()}
	default:
		return &Refusal{api.BadValue, " for " + attribute, name + " value " + err.Error()}
	}
}

func whyUnknown(name string) string {
	if why := whyNotProResource(name); why != "" {
		return why
	}
	switch name {
	case "ppn", "tpn":
		return name + " is not a resource: write nodes=N:ppn=M, with a colon"
	}
	if isAbsentResource(name) {
		return "the resource " + name + " is not supported by Torsion"
	}
	name = Printable(fmt.Sprintf("%.40s", name))
	nearest, least := "", 3
	for _, known := range slices.Concat(resource.Names(), runResources) {
		if d := levenshtein.ComputeDistance(strings.ToLower(name), known); d < least {
			nearest, least = known, d
		}
	}
	if nearest == "" {
		return "unknown resource " + name
	}
	return "unknown resource " + name + ": did you mean " + nearest + "?"
}

func checkShape(l resource.List) error {
	_, err := l.Shape()
	switch {
	case err == nil:
		return nil
	case l.Nodes != "" && l.NCPUs != 0:
		return &Misuse{4, "Jobs may not mix -l nodes with -l size or -l ncpus", "write nodes=N:ppn=M"}
	}
	return &Misuse{2, "illegal -l value", err.Error()}
}

// setElements reads INDICES%LIMIT, of which either part may be left out.
func (r *Request) setElements(text string) error { return r.readElements(text, idset.Parse) }

func (r *Request) readElements(text string, parse func(string) (idset.Set, error)) error {
	indices, limit, limited := strings.Cut(strings.Map(plainDash, text), "%")
	var err error
	if r.Indices, err = parse(indices); err != nil {
		return &Refusal{Code: api.BadArray, Cause: err.Error()}
	}
	r.SlotLimit = nil
	if limited {
		n, err := parseNumber(limit)
		if err != nil || n < 0 {
			return &Refusal{Code: api.BadArray, Cause: fmt.Sprintf("the slot limit %.40q is not a whole number", limit)}
		}
		r.SlotLimit = &n
	}
	return nil
}

func (r *Request) setArray(text string) error {
	if err := r.setElements(text); err != nil || !r.Indices.IsZero() {
		return err
	}
	return &Refusal{Code: api.BadArray, Cause: "-t names no index"}
}
