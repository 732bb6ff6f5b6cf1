package request

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// This file has the forms of qsub that only PBS Pro has.

// setProArray is -J. In TORQUE that gives a job its id, which has no range.
func (r *Request) setProArray(text string) error {
	indices, _, _ := strings.Cut(strings.Map(plainDash, text), "%")
	if !strings.ContainsAny(indices, "-,") {
		return &Misuse{2, "-J is not supported", "choosing the job's id is not available in Torsion; for an array write -J FIRST-LAST[:STEP]"}
	}
	r.given.CurrentMomOnly = true // for PBS_ARRAY_INDEX
	limit := r.SlotLimit          // -W max_run_subjobs may have come first
	err := r.readElements(text, idset.ParseSteps)
	if r.SlotLimit == nil {
		r.SlotLimit = limit
	}
	return err
}

// proAttributes are PBS Pro's own for -W.
var proAttributes = []string{"max_run_subjobs", "sandbox"}

func (r *Request) setProAttribute(name, text string) error {
	if name == "sandbox" {
		r.sandbox = strings.EqualFold(text, "private")
		if !r.sandbox && !strings.EqualFold(text, "home") {
			return fmt.Errorf("%.40q is neither PRIVATE nor HOME", text)
		}
		return nil
	}
	n, err := parseNumber(text)
	if err != nil || n < 0 {
		return fmt.Errorf("%.40q is not a number of elements", text)
	}
	r.SlotLimit = &n
	return nil
}

// setKeep is -k. With PBS Pro's d the streams go to the files of -o and -e, as they do without -k.
func (r *Request) setKeep(text string) error {
	if strings.Contains(text, "d") && len(text) <= len("doe") && strings.Trim(text, "doe") == "" {
		text = "n"
	}
	return need(&r.given.Keep, text)
}

// setMailPoints is -m. PBS Pro's j asks for mail about each element of an array.
func (r *Request) setMailPoints(text string) error {
	if text == "j" {
		return errors.New("j needs one of a, b and e")
	}
	return need(&r.given.MailPoints, text)
}

// setSelect takes the chunks' vmem out, since that is a limit on the whole job.
func (r *Request) setSelect(text string) error {
	if !strings.Contains(text, "vmem=") || len(text) > resource.MaxText {
		return r.layer.Set("select", text)
	}
	var vmem float64
	chunks := strings.Split(text, "+")
	for i, chunk := range chunks {
		items := strings.Split(chunk, ":")
		at := slices.IndexFunc(items, func(item string) bool { return strings.HasPrefix(item, "vmem=") })
		if at < 0 || len(items) == 1 {
			return errors.New("must give vmem for every chunk or for none, beside its number or ncpus")
		}
		each, err := resource.ParseSize(strings.TrimPrefix(items[at], "vmem="))
		if err != nil {
			return err
		}
		count, err := parseNumber(items[0])
		if err != nil {
			count = 1
		}
		vmem += float64(count) * float64(each.Bytes())
		chunks[i] = strings.Join(slices.Delete(items, at, at+1), ":")
	}
	r.layer.VMem = resource.Bytes(int64(max(0, min(vmem, resource.MaxBytes))))
	return r.layer.Set("select", strings.Join(chunks, "+"))
}

// setSiteResource reads NAME=VALUE for a name that is not built in: an amount of one of the site's
// resources, or else node properties, as in select=. It reports whether the site has such a thing.
func (r *Request) setSiteResource(name, text string) (known bool, err error) {
	if r.Site == nil || resource.BuiltIn(name) || text == "" {
		return false, nil
	}
	site, err := r.Site()
	if err != nil {
		return false, err
	}
	_, onNodes := site.NodeResources()[name]
	_, ofCluster := site.Gres[name]
	if onNodes || ofCluster {
		amount, err := resource.ParseQuantity(text)
		if err != nil {
			return true, &Refusal{api.BadValue, " for Resource_List." + name, name + " value " + err.Error()}
		}
		if amount.Value == 0 {
			return true, nil
		}
		return true, r.layer.AddGres(name + ":" + amount.String())
	}
	properties := strings.FieldsFunc(text, func(c rune) bool { return c == ':' || c == '+' })
	if strings.EqualFold(text, "true") {
		properties = []string{name}
	}
	if len(properties) == 0 || slices.ContainsFunc(properties, func(p string) bool { return !hasProperty(&site, p) }) {
		return false, nil
	}
	needs := strings.Join(properties, ":")
	r.Advise("%s is taken as feature=%s", Printable(fmt.Sprintf("%.40s", name)), needs)
	return true, r.layer.Set("feature", strings.TrimPrefix(r.layer.Feature+":"+needs, ":"))
}

func hasProperty(site *spec.Spec, property string) bool {
	for _, node := range site.Nodes {
		if slices.Contains(node.Properties, property) {
			return true
		}
	}
	return false
}

// whyNotProResource says what to write for one of PBS Pro's that a whole job cannot have, or is "".
func whyNotProResource(name string) string {
	switch name {
	case "mpiprocs", "ompthreads", "vnode":
		return name + " belongs to a chunk: write select=N:ncpus=M:" + name + "=..."
	case "min_walltime", "max_walltime", "soft_walltime":
		return "the resource " + name + " is not supported by Torsion: give a walltime"
	}
	return ""
}

// CommandLine is the words after "qsub --" as a shell reads them. A program that
// is named by a relative path is the one here, although the job starts elsewhere.
func CommandLine(words []string) string {
	words = slices.Clone(words)
	if strings.Contains(words[0], "/") {
		here, err := filepath.Abs(words[0])
		if _, missing := os.Stat(here); err == nil && missing == nil {
			words[0] = here
		}
	}
	for i, word := range words {
		words[i] = ShellWord(word)
	}
	return strings.Join(words, " ")
}

// ShellWord quotes text for a job's script. Its line ends are mended, so a carriage return cannot stand in it as itself.
func ShellWord(text string) string {
	return "'" + strings.NewReplacer("'", `'\''`, "!", `'\!'`, "\r", `'"$(printf '\r')"'`).Replace(text) + "'"
}
