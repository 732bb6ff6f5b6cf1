package main

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/kballard/go-shellquote"
)

var optionTerm = regexp.MustCompile(`^(?:(-\w), )?(--[\w-]+)( .+)?`)

// completions offers a command's options, and leaves operands to the shell's file names.
func (h help) completions(shell string) string {
	var words, zsh, fish []string
	for _, o := range h.options {
		term := optionTerm.FindStringSubmatch(o.term)
		short, long, takesValue := term[1], term[2], term[3] != ""
		line, value := []string{"complete", "-c", h.name, "-l", long[2:], "-d", o.text}, ""
		if short != "" {
			line = append(line, "-s", short[1:])
		}
		if takesValue {
			line, value = append(line, "-r"), ":value:_files"
		}
		fish = append(fish, shellquote.Join(line...))
		for name := range strings.FieldsSeq(short + " " + long) {
			words = append(words, name)
			zsh = append(zsh, shellquote.Join("*"+name+"["+strings.NewReplacer("[", `\[`, "]", `\]`).Replace(o.text)+"]"+value))
		}
	}
	switch shell {
	case "zsh":
		return fmt.Sprintf("#compdef %s\n_arguments -s \\\n  %s \\\n  '*:file:_files'\n", h.name, strings.Join(zsh, " \\\n  "))
	case "fish":
		return strings.Join(fish, "\n") + "\n"
	}
	return fmt.Sprintf(`_torsion_%[1]s() {
	[[ $2 != -* ]] || COMPREPLY=($(compgen -W '%[2]s' -- "$2"))
}
complete -o default -F _torsion_%[1]s %[1]s
`, h.name, strings.Join(words, " "))
}
