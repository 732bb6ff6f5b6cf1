// Package loader turns a folder of CUE files into a spec, or into findings that say why not.
//
// CUE evaluates the user's files by themselves. The result is then compared with the schema field
// by field, rather than unified with it whole: so one fault hides no other, a user's own *default
// does not clash with the schema's, and ten thousand like nodes cost one check.
package loader

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/cuecontext"

	"github.com/torsion-hpc/torsion/cue/schema"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Load reads and compiles a folder. If the files have errors, so does it: their Findings.
func Load(dir string, compile spec.Compiler) (*spec.Spec, spec.Files, error) {
	files, err := Read(dir)
	if err != nil {
		return nil, nil, err
	}
	if len(files) == 0 {
		return nil, nil, fmt.Errorf("%w in %s: name a folder with -c, or start one with torsion init", ErrNoFiles, dir)
	}
	s, findings := compile(files)
	if s == nil {
		return nil, files, Findings(findings).In(dir)
	}
	return s, files, nil
}

// ErrNoFiles is Load's error for a folder without a configuration.
var ErrNoFiles = errors.New("there are no .cue files")

// Read collects the *.cue files of a folder, which may be none. It leaves out
// hidden files, as editors make them, and the schema.cue that torsion init writes.
func Read(dir string) (spec.Files, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	files, room := spec.Files{}, spec.MaxFileBytes
	for _, entry := range entries {
		name := entry.Name()
		if !spec.IsFileName(name) || entry.IsDir() {
			continue
		}
		data, err := readFile(filepath.Join(dir, name), room+1)
		if err != nil {
			return nil, err
		}
		if name == schema.EditorFile && schema.IsGenerated(data) {
			continue
		}
		files[name] = data
		if room -= len(data); room < 0 || len(files) > spec.MaxFiles {
			return nil, fmt.Errorf("%s: %s", filepath.Join(dir, name), tooLarge())
		}
	}
	return files, nil
}

func tooLarge() string {
	return fmt.Sprintf("a configuration may have at most %d files and %d MiB", spec.MaxFiles, spec.MaxFileBytes>>20)
}

func readFile(path string, limit int) ([]byte, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", path) // opening a pipe would wait for ever
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, int64(limit)))
}

// Compile checks the files and fills in the defaults. The spec is nil if any finding is an error.
func Compile(files spec.Files) (*spec.Spec, Findings) { return CompileAndTest(files, nil) }

// CompileAndTest also reports what test, unless it is nil, finds in a spec that has no other errors.
func CompileAndTest(files spec.Files, test func(*spec.Spec) []spec.Problem) (*spec.Spec, Findings) {
	return limits.within(files, func() (*spec.Spec, Findings) { return compile(files, test) })
}

func compile(files spec.Files, test func(*spec.Spec) []spec.Problem) (*spec.Spec, Findings) {
	c := &compiler{files: files, verdicts: map[verdictKey]verdict{}, misspelt: map[string]string{}}
	s := c.compile()
	if test != nil && c.findings.Errors() == 0 {
		for _, p := range test(s) {
			c.add(c.locate(p.Path), p.Path, p.Message, p.Warning)
		}
	}
	findings := c.findings.sorted()
	if findings.Errors() > 0 {
		return nil, findings
	}
	return s, findings
}

// compiler is the state of one Compile.
type compiler struct {
	files    spec.Files
	scope    schema.Scope
	root     cue.Value // the user's files, without the schema
	findings Findings

	verdicts map[verdictKey]verdict
	faulty   []spec.Path       // settings that have a finding, and so no value
	misspelt map[string]string // the label in the files, by the path of the field that it was taken for
}

func (c *compiler) compile() *spec.Spec {
	syntax, ok := c.parse()
	if !ok {
		return nil
	}
	ctx := cuecontext.New()
	c.scope = schema.NewScope(ctx)
	var options []cue.BuildOption
	// The scope costs a third of the time, and only a name that begins with # can need it.
	if slices.ContainsFunc(c.files.Names(), func(name string) bool { return slices.Contains(c.files[name], '#') }) {
		options = append(options, cue.Scope(schema.ForUsers(ctx)))
	}
	c.root = ctx.BuildInstance(&build.Instance{PkgName: packageName, Files: syntax}, options...)
	c.reportCUE(c.root.Validate(), nil)
	if _, err := c.root.Fields(); err != nil && c.findings.Errors() > 0 {
		return nil
	}

	s := new(spec.Spec)
	c.decode(c.root, schema.Root(), reflect.ValueOf(s).Elem(), nil)
	// What decoding cannot see, such as a condition without a value that leaves a block empty.
	c.reportCUE(c.root.Validate(cue.Concrete(true)), nil)
	if s.Server.Name == "" && len(s.Server.Hosts) > 0 {
		s.Server.Name = s.Server.Hosts[0]
	}
	if w := &s.Scheduler.Weights; w.Job == 0 {
		w.JobZero = c.root.LookupPath(cue.ParsePath("scheduler.weights.job")).Exists()
	}
	for _, p := range s.Check() {
		if !c.follows(p) {
			message := p.Message + didYouMean(p.Name, p.Choices)
			c.add(c.locate(p.Path), p.Path, message, p.Warning)
		}
	}
	if c.findings.Errors() == 0 {
		s.SplitAway()
	}
	return s
}

// follows reports whether a problem may be only the result of a value that was refused.
func (c *compiler) follows(p spec.Problem) bool {
	return c.isFaulty(p.Path) || p.Name != "" && slices.ContainsFunc(c.faulty, func(f spec.Path) bool {
		return len(f) == 1 && (f[0] == "queues" || f[0] == "qos")
	})
}

func (c *compiler) isFaulty(path spec.Path) bool { return slices.ContainsFunc(c.faulty, path.Within) }
