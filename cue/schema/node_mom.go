package schema

import (
	"fmt"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
)

// NodeMom names the definition of a node's own mom settings.
const NodeMom = "#NodeMom"

// nodeMomFields continues #NodeMom with every field of #Mom, made optional so that no default hides the site's value.
func nodeMomFields(files []*ast.File) *ast.File {
	var text strings.Builder
	for _, file := range files {
		for _, decl := range file.Decls {
			definition, ok := decl.(*ast.Field)
			if !ok || label(definition) != "#Mom" {
				continue
			}
			for _, element := range definition.Value.(*ast.StructLit).Elts {
				if field, ok := element.(*ast.Field); ok {
					fmt.Fprintf(&text, "// This node's `mom.%s`.\n%[1]s?: %s\n", label(field), source(field.Value))
				}
			}
		}
	}
	content := fmt.Sprintf("package schema\n\n%s: {\n%s}\n", NodeMom, text.String())
	return must(parser.ParseFile("(schema)/"+NodeMom, content, parser.ParseComments))
}
