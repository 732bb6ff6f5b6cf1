package schema

import (
	"slices"
	"strings"

	"cuelang.org/go/cue"
	"cuelang.org/go/cue/ast"
	"cuelang.org/go/cue/literal"
	"cuelang.org/go/cue/token"
)

// leafOf puts a constraint into words, as one line where CUE would print one for each alternative.
func (r *reader) leafOf(expr ast.Expr) *Type {
	t := &Type{Constraint: source(expr)}
	terms := operands(expr, token.OR)
	var wants []string
	for i, term := range terms {
		if mark, ok := term.(*ast.UnaryExpr); ok && mark.Op == token.MUL {
			if term = mark.X; r.admits(slices.Delete(slices.Clone(terms), i, i+1), term) {
				continue
			}
		}
		if text, err := literal.Unquote(source(term)); err == nil {
			t.Choices = append(t.Choices, text)
		}
		if name := source(term); r.declared[name] != nil {
			t.Choices = append(t.Choices, r.definition(name).Choices...)
		}
		wants = append(wants, r.describe(term))
	}
	last := len(wants) - 1
	if t.Want = wants[last]; last > 0 {
		t.Want = strings.Join(wants[:last], ", ") + " or " + t.Want
	}
	return t
}

// admits reports whether a default is just one of the values that the other alternatives allow.
func (r *reader) admits(alternatives []ast.Expr, value ast.Expr) bool {
	return slices.ContainsFunc(alternatives, func(a ast.Expr) bool {
		return r.scope.Evaluate("("+source(a)+") & ("+source(value)+")").Validate(cue.Concrete(true)) == nil
	})
}

func (r *reader) describe(term ast.Expr) string {
	var words []string
	bounds := map[token.Token]string{}
	for _, factor := range operands(term, token.AND) {
		if x, ok := factor.(*ast.UnaryExpr); ok && x.Op != token.SUB {
			bounds[x.Op] = source(x.X)
		} else {
			words = append(words, r.noun(factor))
		}
	}
	if len(words) == 0 {
		words = append(words, "a value")
	}
	for _, b := range []struct {
		op     token.Token
		phrase string
	}{
		{token.GEQ, "from"}, {token.GTR, "above"}, {token.LEQ, "up to"}, {token.LSS, "below"},
		{token.NEQ, "other than"}, {token.MAT, "that matches"}, {token.NMAT, "that does not match"},
	} {
		if bound, ok := bounds[b.op]; ok {
			words = append(words, b.phrase, bound)
		}
	}
	return strings.Join(words, " ")
}

func (r *reader) noun(factor ast.Expr) string {
	if list, ok := factor.(*ast.ListLit); ok && len(list.Elts) > 0 {
		return "a list in [ ]"
	}
	switch text := source(factor); {
	case r.declared[text] != nil:
		return r.definition(text).Want
	case text == "int":
		return "a whole number"
	case text == "uint":
		return "a whole number from 0"
	case text == "number":
		return "a number"
	case text == "bool":
		return "true or false"
	case text == "string":
		return "text in quotes"
	default:
		return text
	}
}
