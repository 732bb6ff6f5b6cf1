// Package schema holds the CUE definitions of a configuration, and reads them as a tree of fields.
//
// A definition may be continued in any file: a second #Config or #Queue adds fields to the first.
// A field is required (name!:), optional (name?:), or has a default (name: *1 | int). Each has a
// doc comment, which goes into the reference. The first line of the comment on a definition such
// as #Duration completes the sentence "x is not ...". A field cannot refer to another: rules that
// span fields are checks in runtime/spec.
package schema

import (
	"embed"
	"encoding/json"
	"io/fs"
	"slices"
	"sync"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/build"
	"cuelang.org/go/cue/parser"
)

//go:embed *.cue
var sources embed.FS

// Kind is the shape of a value.
type Kind int

// The kinds.
const (
	Leaf   Kind = iota // checked whole, against Type.Constraint
	Struct             // Type.Fields
	Map                // Type.Key to Type.Elem
	List               // of Type.Elem
)

// Type is what a field may hold.
type Type struct {
	Kind Kind
	// Name and Doc are those of the definition, if the type is one.
	Name, Doc string
	Fields    []*Field
	Key, Elem *Type
	// Constraint is a CUE expression in the scope of the definitions, and Want the same in words.
	Constraint, Want string
	// Choices are the strings that the constraint names.
	Choices []string
}

// Field is one setting, or a block of them.
type Field struct {
	Name, Doc          string
	Type               *Type
	Required, Optional bool
	Default            json.RawMessage // nil if it has none
}

// Field is the field of that name, or nil.
func (t *Type) Field(name string) *Field {
	if i := slices.IndexFunc(t.Fields, func(f *Field) bool { return f.Name == name }); i >= 0 {
		return t.Fields[i]
	}
	return nil
}

// Root is the type of a whole configuration.
var Root = sync.OnceValue(func() *Type { return newReader().definition("#Config") })

// Scope is the definitions, in which a Type's Constraint has its meaning.
type Scope struct {
	ctx         *cue.Context
	definitions cue.Value
}

// NewScope evaluates the schema in ctx.
func NewScope(ctx *cue.Context) Scope { return Scope{ctx, evaluate(ctx, parse())} }

// Evaluate compiles an expression.
func (s Scope) Evaluate(expr string) cue.Value {
	return s.ctx.CompileString(expr, cue.Scope(s.definitions), cue.InferBuiltins(true))
}

// ForUsers is the definitions as the user's files may name them: without defaults, which would clash with their own.
func ForUsers(ctx *cue.Context) cue.Value { return evaluate(ctx, withoutDefaults()) }

func evaluate(ctx *cue.Context, files []*ast.File) cue.Value {
	value := ctx.BuildInstance(&build.Instance{PkgName: "schema", Files: files})
	return must(value, value.Err())
}

// parse reads the files anew, since evaluation annotates the syntax. config.cue leads, for the order of fields.
func parse() []*ast.File {
	names := must(fs.Glob(sources, "*.cue"))
	names = slices.Insert(slices.DeleteFunc(names, func(n string) bool { return n == "config.cue" }), 0, "config.cue")
	var files []*ast.File
	for _, name := range names {
		files = append(files, must(parser.ParseFile("(schema)/"+name, must(sources.ReadFile(name)), parser.ParseComments)))
	}
	addSchedulerDefaults(files)
	return append(files, nodeMomFields(files))
}

// must is for faults in the embedded files, which no input can cause and any test finds.
func must[T any](value T, err error) T {
	if err != nil {
		panic("schema: " + err.Error())
	}
	return value
}
