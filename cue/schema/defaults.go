package schema

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/parser"
	"cuelang.org/go/cue/token"

	"github.com/torsion-hpc/torsion/runtime/spec"
)

// addSchedulerDefaults writes spec.DefaultScheduler into the definitions. The runtime needs
// those values and cannot link CUE, so its copy is the only one.
func addSchedulerDefaults(files []*ast.File) {
	definitions := map[string]ast.Expr{}
	for _, file := range files {
		for _, decl := range file.Decls {
			if field, ok := decl.(*ast.Field); ok {
				definitions[label(field)] = field.Value
			}
		}
	}
	addDefaults(definitions["#Scheduler"], reflect.ValueOf(spec.DefaultScheduler()), definitions)
}

// addDefaults gives each field of a block that is not optional the value of the struct's field with that JSON name.
func addDefaults(block ast.Expr, values reflect.Value, definitions map[string]ast.Expr) {
	if name, isReference := block.(*ast.Ident); isReference {
		block = definitions[name.Name]
	}
	byName := map[string]reflect.Value{}
	for field, value := range values.Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		byName[name] = value
	}
	for _, decl := range block.(*ast.StructLit).Elts {
		field, ok := decl.(*ast.Field)
		if !ok || field.Constraint == token.OPTION {
			continue
		}
		value := byName[label(field)]
		if value.Kind() == reflect.Struct {
			addDefaults(field.Value, value, definitions)
		} else {
			field.Value = withDefault(field.Value, string(must(json.Marshal(value.Interface()))))
		}
	}
}

// withDefault marks the alternative that is the literal, or else adds it in front.
func withDefault(constraint ast.Expr, literal string) ast.Expr {
	var terms []string
	for _, term := range operands(constraint, token.OR) {
		terms = append(terms, source(term))
	}
	if !slices.Contains(terms, literal) {
		terms = slices.Insert(terms, 0, literal)
	}
	terms[slices.Index(terms, literal)] = "*" + literal
	return must(parser.ParseExpr("(schema)/defaults", strings.Join(terms, " | ")))
}
