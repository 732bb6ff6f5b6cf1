package web

import (
	"html/template"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

func formats() template.FuncMap {
	return template.FuncMap{
		"number": format.Number, "span": format.Span, "moment": format.Moment, "share": format.Share, "counted": format.Counted, "list": func(s []string) string { return strings.Join(s, ", ") },
		"length":  func(d resource.Duration) string { return format.Span(d.Std()) },
		"jobPath": jobPath, "nodePath": nodePath, "hours": format.Hours, "minute": format.Minute, "formKey": newFormKey, "withPaths": withPaths,
	}
}

// withPaths lets a path that is too long for a phone's line break before a slash, and not within a name.
func withPaths(text string) template.HTML {
	const long = 32
	words := strings.Split(template.HTMLEscapeString(text), " ")
	for i, word := range words {
		if len(word) > long {
			words[i] = strings.ReplaceAll(word, "/", "<wbr>/")
		}
	}
	return template.HTML(strings.Join(words, " ")) // escaped above
}
