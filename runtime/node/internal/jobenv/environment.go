package jobenv

import (
	"bytes"
	"maps"
	"slices"
)

// systemPath is the PATH that jobs and hooks start with.
const systemPath = "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"

// Environment is variables by name.
type Environment map[string]string

// Base is what every process that a node starts has, with the given variables over it.
func Base(over map[string]string) Environment {
	e := Environment{"PATH": systemPath, "LANG": "C"}
	maps.Copy(e, over)
	return e
}

// List is the environment as a process gets it.
func (e Environment) List() []string {
	list := make([]string, 0, len(e))
	for name, value := range e {
		list = append(list, name+"="+value)
	}
	slices.Sort(list)
	return list
}

// Variables is an environment on its way to a supervisor: NAME=value, as bytes because JSON would alter what is not UTF-8.
type Variables [][]byte

// Variables lists the environment.
func (e Environment) Variables() Variables {
	list := make(Variables, len(e))
	for i, variable := range e.List() {
		list[i] = []byte(variable)
	}
	return list
}

// With sets a variable, and uses up the list.
func (v Variables) With(name, value string) Variables {
	prefix := []byte(name + "=")
	v = slices.DeleteFunc(v, func(variable []byte) bool { return bytes.HasPrefix(variable, prefix) })
	return append(v, append(prefix, value...))
}

// List is the environment as a process gets it.
func (v Variables) List() []string {
	list := make([]string, len(v))
	for i, variable := range v {
		list[i] = string(variable)
	}
	return list
}
