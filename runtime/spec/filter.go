package spec

import (
	"encoding/json"
	"errors"
	"strings"
)

// maxFilter bounds a submit filter's text, which every qsub fetches.
const maxFilter = 64 << 10

// IsScript reports whether a submit filter is the text of a script, and not a path.
func IsScript(filter string) bool { return strings.HasPrefix(filter, "#!") }

// FilterSetting is Server.SubmitFilter as the files may spell it: also as a block with script or path.
type FilterSetting string

// UnmarshalJSON implements json.Unmarshaler.
func (f *FilterSetting) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, (*string)(f)) == nil {
		return nil
	}
	var h Hook
	if err := json.Unmarshal(data, &h); err != nil {
		return err
	}
	script := strings.TrimPrefix(h.Script, "\ufeff")
	switch {
	case h.Path != "":
		*f = FilterSetting(h.Path)
	case strings.TrimSpace(script) == "":
		return errors.New("the script is empty")
	case IsScript(script):
		*f = FilterSetting(script)
	default:
		*f = FilterSetting("#!/bin/sh\n" + script)
	}
	return nil
}

// Interpreter is the words of a script's #! line, as the kernel reads them: a program and at most one argument.
func Interpreter(script string) []string {
	line, _, _ := strings.Cut(strings.TrimPrefix(script, "#!"), "\n")
	line = strings.Trim(line, " \t")
	i := strings.IndexAny(line, " \t")
	if i < 0 {
		return []string{line}
	}
	return []string{line[:i], strings.TrimLeft(line[i:], " \t")}
}

func (c *checker) checkSubmitFilter() {
	filter, at := c.Server.SubmitFilter, c.at("server", "submitFilter")
	switch {
	case !IsScript(filter):
	case len(filter) > maxFilter:
		at.errorf("the script is longer than %d KiB: install it on the submit hosts and give its path", maxFilter>>10)
	case strings.Contains(filter, "\r\n"):
		at.errorf("the script has DOS line ends")
	case !strings.HasPrefix(Interpreter(filter)[0], "/"):
		at.errorf("the script's #! line must name its interpreter by a path that begins with /")
	}
}
