package loader

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/errors"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/torsion-hpc/torsion/cue/internal/plain"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const (
	packageName = "cluster"
	// maxNesting bounds the depth of a file's syntax, of which a level of braces takes two.
	maxNesting = 200
)

// parse reads the syntax of every file, and reports whether all of it can be evaluated.
func (c *compiler) parse() ([]*ast.File, bool) {
	if len(c.files) == 0 {
		c.add(start("cluster.cue"), nil, ErrNoFiles.Error(), false)
	}
	var syntax []*ast.File
	size := 0
	for i, name := range c.files.Names() {
		if size += len(c.files[name]); size > spec.MaxFileBytes || i >= spec.MaxFiles {
			c.add(start(name), nil, tooLarge(), false)
			break
		}
		if !spec.IsFileName(name) {
			c.add(start(name), nil, "this is not the name of a .cue file in the folder", false)
		} else if file := c.parseFile(name); file != nil {
			c.checkPackage(file)
			c.checkSyntax(file)
			syntax = append(syntax, file)
		}
	}
	return syntax, c.findings.Errors() == 0
}

func start(name string) token.Position { return token.Position{Filename: name, Line: 1, Column: 1} }

func (c *compiler) parseFile(name string) *ast.File {
	text := plain.Text(c.files[name])
	file, err := parser.ParseFile(name, text)
	if err == nil {
		return file
	}
	// Only a file's first error is sure: the others may be the parser losing its way.
	first := errors.Errors(errors.Sanitize(errors.Promote(err, "")))[0]
	pos := start(name)
	if first.Position().Line() > 0 {
		pos = first.Position().Position()
	}
	format, args := first.Msg()
	lines := strings.Split(text, "\n")
	c.add(pos, nil, fmt.Sprintf(format, args...)+syntaxHint(lines[min(pos.Line, len(lines))-1]), false)
	return nil
}

// syntaxHint names the habit from another language that a line shows.
func syntaxHint(line string) string {
	for _, h := range [][2]string{
		{`[“”‘’„]`, `use plain double quotes, not typographic ones`},
		{`\x{a0}`, `the line has a no-break space: type a plain one`},
		{`^(<<<<<<<|=======|>>>>>>>)`, `this is left from a merge conflict`},
		{`(^|\s)#(\s|$)`, `a comment begins with //`},
		{`:\s*\d+(:\d\d)+`, `a time needs double quotes`},
		{`(?i):\s*[\d.]+\s?[kmgt]b?\b`, `a size needs double quotes`},
		{`(^|[\s{])[\w.]*\w(\[\d[\d,-]*\]|[-.]\w)[\w.-]*:`, `a name with "-", "." or a range needs double quotes; write a: b: 1 for a field in a block`},
		{`^\s*\w+\s*=[^=~]`, `write name: value`},
	} {
		if regexp.MustCompile(h[0]).MatchString(line) {
			return " (" + h[1] + ")"
		}
	}
	return ""
}

func (c *compiler) checkPackage(file *ast.File) {
	switch name := file.PackageName(); name {
	case packageName:
	case "":
		if len(file.Decls) > 0 {
			c.add(start(file.Filename), nil, `the first line should be "package cluster": without it, editors and cue vet pass over the file`, true)
		}
		file.Decls = slices.Insert(file.Decls, 0, ast.Decl(&ast.Package{Name: ast.NewIdent(packageName)}))
	default:
		i := slices.IndexFunc(file.Decls, func(d ast.Decl) bool { _, ok := d.(*ast.Package); return ok })
		c.add(file.Decls[i].Pos().Position(), nil, fmt.Sprintf(`the package is %s: every file of the folder must be "package cluster"`, name), false)
	}
}

func (c *compiler) checkSyntax(file *ast.File) {
	depth, tooDeep := 0, false
	ast.Walk(file, func(n ast.Node) bool {
		if imported, ok := n.(*ast.ImportSpec); ok && strings.Contains(strings.Split(imported.Path.Value, "/")[0], ".") {
			c.add(n.Pos().Position(), nil, "only CUE's standard packages can be imported: put the definitions in a file of this folder", false)
		}
		if depth >= maxNesting && !tooDeep {
			tooDeep = true
			c.add(n.Pos().Position(), nil, fmt.Sprintf("this is nested more than %d levels deep", maxNesting/2), false)
		}
		if !tooDeep {
			depth++
		}
		return !tooDeep
	}, func(ast.Node) { depth-- })
}
