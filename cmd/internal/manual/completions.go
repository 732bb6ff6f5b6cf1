//go:build linux

package manual

import (
	"fmt"
	"strings"

	"github.com/kballard/go-shellquote"
)

// The completions offer a command's options, and leave operands to the shell's file names.

func (p page) bash() string {
	var words []string
	for _, o := range p.options {
		words = append(words, o.names()...)
	}
	return fmt.Sprintf(`_torsion_%[1]s() {
	[[ $2 != -* ]] || COMPREPLY=($(compgen -W '%[2]s' -- "$2"))
}
complete -o default -F _torsion_%[1]s %[1]s
`, p.name, strings.Join(words, " "))
}

func (p page) zsh() string {
	brackets := strings.NewReplacer("[", `\[`, "]", `\]`)
	var specs []string
	for _, o := range p.options {
		rest := "[" + brackets.Replace(o.text) + "]"
		if o.value != "" {
			rest += ":value:_files"
		}
		for _, name := range o.names() {
			specs = append(specs, shellquote.Join("*"+name+rest))
		}
	}
	return fmt.Sprintf("#compdef %s\n_arguments -s \\\n  %s \\\n  '*:file:_files'\n", p.name, strings.Join(specs, " \\\n  "))
}

func (p page) fish() string {
	var script strings.Builder
	for _, o := range p.options {
		words := []string{"complete", "-c", p.name, "-l", o.long, "-d", o.text}
		if o.short != "" {
			words = append(words, "-s", o.short)
		}
		if o.value != "" {
			words = append(words, "-r")
		}
		fmt.Fprintln(&script, shellquote.Join(words...))
	}
	return script.String()
}
