package schema

import (
	"errors"
	"slices"
	"strings"

	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/cuecontext"
	"cuelang.org/go/cue/format"
	"cuelang.org/go/cue/token"
)

// reader turns the syntax of the definitions into Types. Evaluated values would have lost the
// names and comments from which messages and the reference are made.
type reader struct {
	scope    Scope
	declared map[string][]*ast.Field
	types    map[string]*Type
}

func newReader() *reader {
	r := &reader{NewScope(cuecontext.New()), map[string][]*ast.Field{}, map[string]*Type{}}
	for _, file := range parse() {
		for _, decl := range file.Decls {
			if field, ok := decl.(*ast.Field); ok {
				r.declared[label(field)] = append(r.declared[label(field)], field)
			}
		}
	}
	return r
}

func (r *reader) definition(name string) *Type {
	if t := r.types[name]; t != nil {
		return t
	}
	t := *r.typeOf(r.declared[name][0].Value)
	t.Fields = slices.Clone(t.Fields)
	for _, more := range r.declared[name][1:] {
		t.add(r.typeOf(more.Value).Fields...)
	}
	t.Name, t.Doc = name, doc(r.declared[name][0])
	if first, _, _ := strings.Cut(t.Doc, "\n"); t.Kind == Leaf && first != "" {
		t.Want = strings.ToLower(first[:1]) + strings.TrimSuffix(first[1:], ".")
	}
	r.types[name] = &t
	return &t
}

func (t *Type) add(fields ...*Field) {
	for _, f := range fields {
		if t.Field(f.Name) != nil {
			must(f, errors.New(f.Name+" is declared twice"))
		}
		t.Fields = append(t.Fields, f)
	}
}

func (r *reader) typeOf(expr ast.Expr) *Type {
	switch x := expr.(type) {
	case *ast.ParenExpr:
		return r.typeOf(x.X)
	case *ast.Ident:
		if r.declared[x.Name] != nil {
			return r.definition(x.Name)
		}
	case *ast.StructLit:
		return r.structOf(x)
	case *ast.ListLit:
		if len(x.Elts) == 1 {
			if rest, ok := x.Elts[0].(*ast.Ellipsis); ok && rest.Type != nil {
				return &Type{Kind: List, Elem: r.typeOf(rest.Type), Want: "a list in [ ]"}
			}
		}
	}
	return r.leafOf(expr)
}

func (r *reader) structOf(lit *ast.StructLit) *Type {
	t := &Type{Kind: Struct, Want: "a block of fields in { }"}
	for _, decl := range lit.Elts {
		switch x := decl.(type) {
		case *ast.EmbedDecl:
			t.add(r.typeOf(x.Expr).Fields...)
		case *ast.Field:
			if pattern, ok := x.Label.(*ast.ListLit); ok {
				t.Kind, t.Key, t.Elem = Map, r.typeOf(pattern.Elts[0]), r.typeOf(x.Value)
				t.Want = "a block of named entries in { }"
			} else {
				t.add(r.fieldOf(x))
			}
		case *ast.CommentGroup:
		default:
			must(t, errors.New(decl.Pos().String()+": only fields and embedded definitions may stand here"))
		}
	}
	return t
}

func (r *reader) fieldOf(x *ast.Field) *Field {
	f := &Field{Name: label(x), Doc: doc(x), Type: r.typeOf(x.Value), Optional: x.Constraint == token.OPTION}
	var others []ast.Expr
	for _, term := range operands(x.Value, token.OR) {
		if mark, ok := term.(*ast.UnaryExpr); ok && mark.Op == token.MUL {
			f.Default = must(r.scope.Evaluate(source(mark.X)).MarshalJSON())
		} else {
			others = append(others, term)
		}
	}
	if len(others) == 1 {
		if t := r.typeOf(others[0]); t.Kind != Leaf || t.Name != "" && t.Want == f.Type.Want {
			f.Type = t
		}
	}
	f.Required = x.Constraint == token.NOT || f.Type.Kind == Leaf && f.Default == nil && !f.Optional
	return f
}

// operands flattens a | b | c, or a & b & c.
func operands(expr ast.Expr, op token.Token) []ast.Expr {
	switch x := expr.(type) {
	case *ast.ParenExpr:
		return operands(x.X, op)
	case *ast.BinaryExpr:
		if x.Op == op {
			return append(operands(x.X, op), operands(x.Y, op)...)
		}
	}
	return []ast.Expr{expr}
}

func label(f *ast.Field) string {
	name, _, _ := ast.LabelName(f.Label) // a pattern has no name
	return name
}

func source(n ast.Node) string { return strings.TrimSpace(string(must(format.Node(n)))) }

func doc(f *ast.Field) string {
	var text string
	for _, group := range ast.Comments(f) {
		if group.Doc {
			text += group.Text()
		}
	}
	return strings.TrimSpace(text)
}
