package x11

import (
	"encoding/binary"
	"strconv"
)

// The families of address in an authority file.
const (
	familyIPv4  = 0
	familyIPv6  = 6
	familyLocal = 256 // the address is a host's name
	familyAny   = 65535
)

// entry is one of an authority file, such as ~/.Xauthority.
type entry struct {
	family                            uint16
	address, number, protocol, cookie string
}

func (e *entry) fields() []*string { return []*string{&e.address, &e.number, &e.protocol, &e.cookie} }

func (e entry) encode() []byte {
	file := binary.BigEndian.AppendUint16(nil, e.family)
	for _, field := range e.fields() {
		file = binary.BigEndian.AppendUint16(file, uint16(len(*field)))
		file = append(file, *field...)
	}
	return file
}

// parseAuthority stops at an entry that is cut short.
func parseAuthority(file []byte) (entries []entry) {
	for len(file) >= 2 {
		e := entry{family: binary.BigEndian.Uint16(file)}
		file = file[2:]
		for _, field := range e.fields() {
			if len(file) < 2 {
				return entries
			}
			end := 2 + int(binary.BigEndian.Uint16(file))
			if end > len(file) {
				return entries
			}
			*field = string(file[2:end])
			file = file[end:]
		}
		entries = append(entries, e)
	}
	return entries
}

// findCookie is nil if the file has none for that display.
func findCookie(file []byte, family uint16, address string, number int) []byte {
	for _, e := range parseAuthority(file) {
		sameHost := e.family == familyAny || e.family == family && e.address == address
		sameDisplay := e.number == "" || e.number == strconv.Itoa(number)
		if sameHost && sameDisplay && e.protocol == cookieProtocol {
			return []byte(e.cookie)
		}
	}
	return nil
}
