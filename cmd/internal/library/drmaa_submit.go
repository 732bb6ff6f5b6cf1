package library

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// DRMAA's placeholders.
const (
	homePlaceholder  = "$drmaa_hd_ph$"
	dirPlaceholder   = "$drmaa_wd_ph$"
	indexPlaceholder = "$drmaa_incr_ph$"
)

// maxBulk bounds the ids of one bulk job, all of which the library holds.
const maxBulk = 1_000_000

// runJob takes a template and returns the job's id.
func (c *call) runJob(ctx context.Context, args []string) ([]string, error) {
	receipt, err := c.submitTemplate(ctx, args, idset.Set{})
	return []string{receipt.ID.On(receipt.Server)}, err
}

// runBulk takes the first index, the last, the step and a template. It submits one array, and returns its elements.
func (c *call) runBulk(ctx context.Context, args []string) (ids []string, err error) {
	first, _ := strconv.Atoi(args[0]) // the library wrote them
	last, _ := strconv.Atoi(args[1])
	step, _ := strconv.Atoi(args[2])
	if first < 1 || last < first || last > idset.MaxID || step < 1 {
		return nil, invalidArgument.errorf("%d to %d by %d is not a rising range between 1 and %d", first, last, step, idset.MaxID)
	}
	if (last-first)/step >= maxBulk {
		return nil, invalidArgument.errorf("a bulk job has at most %d parts", maxBulk)
	}
	var indices []int
	for index := first; index <= last; index += step {
		indices = append(indices, index)
	}
	receipt, err := c.submitTemplate(ctx, args[3:], idset.Of(indices...))
	if err != nil {
		return nil, err
	}
	for _, index := range indices {
		ids = append(ids, receipt.ID.Element(index).On(receipt.Server))
	}
	return ids, nil
}

func (c *call) submitTemplate(ctx context.Context, words []string, indices idset.Set) (api.Receipt, error) {
	t, err := readTemplate(words)
	if err != nil {
		return api.Receipt{}, err
	}
	if t.command == "" {
		return api.Receipt{}, invalidValue.errorf("the template has no drmaa_remote_command")
	}
	if indices.IsZero() && strings.Contains(t.dir+t.input+t.output+t.error, indexPlaceholder) {
		return api.Receipt{}, invalidValue.errorf("only a bulk job has a value for %s", indexPlaceholder)
	}
	if err := t.locate(); err != nil {
		return api.Receipt{}, err
	}
	options, err := t.options()
	if err != nil {
		return api.Receipt{}, err
	}
	if !indices.IsZero() {
		options = append(options, "-t", indices.String())
	}
	return c.qsub.SubmitText(ctx, options, t.script(!indices.IsZero()))
}

// locate fills in the folders' placeholders, and leaves the paths as qsub takes them.
func (t *template) locate() error {
	home, err := os.UserHomeDir()
	paths := t.dir + t.input + t.output + t.error
	needsHome := strings.Contains(paths, homePlaceholder) || t.dir == "" && strings.Contains(paths, dirPlaceholder)
	if err != nil && needsHome {
		return invalidValue.errorf("a path names the home folder, but %v", err)
	}
	if t.dir != "" {
		t.dir, err = filepath.Abs(strings.ReplaceAll(t.dir, homePlaceholder, home))
		if err != nil {
			return err
		}
	}
	folders := strings.NewReplacer(homePlaceholder, home, dirPlaceholder, cmp.Or(t.dir, home))
	for _, field := range []*string{&t.input, &t.output, &t.error} {
		host, path := splitHost(*field)
		path = folders.Replace(path)
		if path != "" && t.dir != "" && !filepath.IsAbs(path) {
			path = t.dir + "/" + path
		}
		*field = path
		// The job opens its input where it runs.
		if host != "" && path != "" && field != &t.input {
			*field = host + ":" + path
		}
	}
	return nil
}

// splitHost reads [HOST]:PATH. Many programs leave the colon out.
func splitHost(text string) (host, path string) {
	host, path, found := strings.Cut(text, ":")
	if !found || strings.ContainsAny(host, "/$") {
		return "", text
	}
	return host, path
}

// options are those of qsub. The template's attributes come last, and so win over the native specification.
func (t *template) options() ([]string, error) {
	options := slices.Concat([]string{"-C", "", "-N", defaultName(t.command)}, t.native)
	add := func(option, value string) {
		if value != "" {
			options = append(options, option, value)
		}
	}
	add("-N", t.name)
	add("-q", t.queue)
	add("-o", strings.ReplaceAll(t.output, indexPlaceholder, job.IndexTag))
	add("-e", strings.ReplaceAll(t.error, indexPlaceholder, job.IndexTag))
	add("-M", strings.Join(t.mail, ","))
	if !strings.Contains(t.dir, indexPlaceholder) {
		add("-d", t.dir)
	}
	if t.join != nil {
		add("-j", map[bool]string{true: "oe", false: "n"}[*t.join])
	}
	if t.blockMail {
		add("-m", "n")
	} else if t.mail != nil {
		options = append([]string{"-m", "ae"}, options...) // unless the native specification says when
	}
	if t.walltime != 0 {
		add("-l", "walltime="+t.walltime.String())
	}
	if t.hold {
		options = append(options, "-h")
	}
	if !t.start.IsZero() {
		options = append(options, startOption(t.start)...)
	}
	for _, variable := range t.env {
		name, value, _ := strings.Cut(variable, "=")
		if !strings.HasPrefix(value, `"`) && !strings.HasPrefix(value, "'") {
			add("-v", name+"="+strings.ReplaceAll(value, ",", `\,`))
			continue
		}
		// -v would take the quotes off, but it copies a variable as it is.
		if err := os.Setenv(name, value); err != nil {
			return nil, err
		}
		add("-v", name)
	}
	return options, nil
}

// defaultName is the command's, in characters that any job's name may have.
func defaultName(command string) string {
	name := strings.Map(func(c rune) rune {
		if c <= ' ' || c > '~' {
			return '_'
		}
		return c
	}, filepath.Base(command))
	return name[:min(len(name), 64)]
}

// script runs the command in place of the shell, so that its signals and its exit are the job's.
func (t *template) script(bulk bool) string {
	word := func(text string) string {
		quoted := request.ShellWord(text)
		if bulk {
			return strings.ReplaceAll(quoted, indexPlaceholder, `'"$PBS_ARRAYID"'`)
		}
		return quoted
	}
	var b strings.Builder
	b.WriteString("#!/bin/sh\n")
	if t.dir != "" { // -d cannot have an index, and a login profile may have changed folder
		b.WriteString("cd " + word(t.dir) + " || exit\n")
	}
	for _, variable := range t.env {
		if strings.HasPrefix(variable, "PATH=") { // most login profiles replace it
			b.WriteString("export " + word(variable) + "\n")
		}
	}
	b.WriteString("exec " + word(t.command))
	for _, arg := range t.args {
		b.WriteString(" " + word(arg))
	}
	b.WriteString(" <" + word(cmp.Or(t.input, os.DevNull)) + "\n")
	return b.String()
}
