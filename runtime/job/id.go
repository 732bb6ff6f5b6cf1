// Package job is the model of a job: its id, what was asked, and what became of it.
package job

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/idset"
)

// ID names a job, 7; an array, 7[]; or an element of an array, 7[2]. Ids order
// by number, with an array just before its elements.
type ID struct {
	number int64
	part   int32
}

const (
	plain        = 0
	wholeArray   = 1
	firstElement = 2
)

// NewID is the id of a job that is no array.
func NewID(number int64) ID { return ID{number, plain} }

// Number is the part before any brackets.
func (id ID) Number() int64 { return id.number }

// Array is the id of the array with id's number.
func (id ID) Array() ID { return ID{id.number, wholeArray} }

// Element is the id of an element of the array with id's number.
func (id ID) Element(index int) ID { return ID{id.number, int32(index) + firstElement} }

// OtherForm is 7[] for 7, and 7 for 7[]. A number belongs to one of them at most, so users may write either.
// An element has no other form.
func (id ID) OtherForm() ID {
	switch id.part {
	case plain:
		return id.Array()
	case wholeArray:
		return NewID(id.number)
	}
	return id
}

// IsArray reports whether id names a whole array.
func (id ID) IsArray() bool { return id.part == wholeArray }

// Index is an element's index; ok is false for other ids.
func (id ID) Index() (index int, ok bool) {
	return int(id.part - firstElement), id.part >= firstElement
}

// Compare orders ids.
func (id ID) Compare(other ID) int {
	return cmp.Or(cmp.Compare(id.number, other.number), cmp.Compare(id.part, other.part))
}

// String is the id without a server name.
func (id ID) String() string {
	text := strconv.FormatInt(id.number, 10)
	if index, ok := id.Index(); ok {
		return text + "[" + strconv.Itoa(index) + "]"
	}
	if id.IsArray() {
		return text + "[]"
	}
	return text
}

// On is the id as users see it, with the server's name.
func (id ID) On(server string) string { return id.String() + "." + server }

// ParseID reads 7, 7[], 7[2] or 7_2, alone or followed by .server or @server. It
// returns the server named, if any, for the server to compare with its own name.
func ParseID(text string) (id ID, server string, err error) {
	malformed := func() (ID, string, error) {
		return ID{}, "", fmt.Errorf("illegally formed job identifier: %.80s", text)
	}
	rest, at, _ := strings.Cut(strings.TrimSpace(text), "@")
	rest, server, _ = strings.Cut(rest, ".")
	if name, found := strings.CutSuffix(server, "[]"); found { // 7.server[], as TORQUE's manual has it
		rest += "[]"
		server = name
	}
	if array, index, found := strings.Cut(rest, "_"); found && index != "" { // as squeue lists an element
		rest = array + "[" + index + "]"
	}
	digits, index, bracketed := strings.Cut(rest, "[")
	number, err := strconv.ParseUint(digits, 10, 60)
	if err != nil {
		return malformed()
	}
	id = NewID(int64(number))
	if index == "]" {
		id = id.Array()
	} else if bracketed {
		index, closed := strings.CutSuffix(index, "]")
		n, err := strconv.ParseUint(index, 10, 31)
		if !closed || err != nil || n > idset.MaxID {
			return malformed()
		}
		id = id.Element(int(n))
	}
	return id, cmp.Or(server, at), nil
}

// MarshalText implements encoding.TextMarshaler.
func (id ID) MarshalText() ([]byte, error) { return []byte(id.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (id *ID) UnmarshalText(text []byte) (err error) {
	*id, _, err = ParseID(string(text))
	return err
}
