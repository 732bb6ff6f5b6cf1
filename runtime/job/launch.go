package job

import (
	"cmp"
	"errors"
)

// Launch is how the script is started and its streams are connected. The zero value is through a
// login shell, with output that is spooled and delivered at the end.
type Launch struct {
	// NoLogin starts the script itself, so that no profile changes its environment.
	NoLogin bool `json:"noLogin,omitempty"`
	// Stdin is the absolute path of a file for the script to read.
	Stdin   string  `json:"stdin,omitempty"`
	Writing Writing `json:"writing,omitempty"`
}

// Writing says how output reaches its files.
type Writing string

// The choices.
const (
	WriteAsSite  Writing = ""        // spooled, unless the site has it written in place
	WriteAfresh  Writing = "replace" // in place, and each run empties the file first
	WriteOnwards Writing = "append"  // in place, after whatever the file has
)

func (l Launch) over(base Launch) Launch {
	l.NoLogin = l.NoLogin || base.NoLogin
	l.Stdin = cmp.Or(l.Stdin, base.Stdin)
	l.Writing = cmp.Or(l.Writing, base.Writing)
	return l
}

func (l Launch) check() error {
	return errors.Join(CheckPath("input path", l.Stdin),
		checkChoice("the way to write output", string(l.Writing), string(WriteAfresh), string(WriteOnwards)))
}
