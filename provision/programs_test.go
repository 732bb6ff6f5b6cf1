package provision

import (
	"bytes"
	"debug/elf"
	"encoding/base64"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func elfFor(machine elf.Machine) []byte {
	var b bytes.Buffer
	_ = binary.Write(&b, binary.LittleEndian, elf.Header64{
		Ident:   [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
		Machine: uint16(machine), Version: uint32(elf.EV_CURRENT),
	})
	return b.Bytes()
}

func TestProgramsAreFoundInTheLayoutOfDist(t *testing.T) {
	dist := t.TempDir()
	for dir, content := range map[string][]byte{
		"darwin-arm64": []byte("\xcf\xfa\xed\xfe"), "linux-amd64": elfFor(elf.EM_X86_64), "linux-arm64": elfFor(elf.EM_AARCH64),
	} {
		_ = os.Mkdir(filepath.Join(dist, dir), 0o755)
		for _, p := range []Program{Admin, Node} {
			if err := os.WriteFile(filepath.Join(dist, dir, string(p)), content, 0o755); err != nil {
				t.Fatal(err)
			}
		}
	}
	for _, from := range []string{".", "darwin-arm64", "linux-amd64", "linux-arm64"} {
		for machine, kind := range machines {
			r, err := FindRelease(machine, filepath.Join(dist, from))
			if err != nil || !bytes.Equal(r.content[Node], elfFor(kind.machine)) {
				t.Errorf("for %s from %s: wrong programs, or %v", machine, from, err)
			}
		}
	}

	os.Remove(filepath.Join(dist, "linux-arm64", string(Node)))
	for machine, want := range map[string]string{"aarch64": "no programs for linux/arm64", "ppc64le": "no programs for ppc64le"} {
		if _, err := FindRelease(machine, filepath.Join(dist, "linux-amd64")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", machine, err, want)
		}
	}
}

func TestRecordsOnAHost(t *testing.T) {
	observed := func(fact, content string) (*State, error) {
		return parseState(fact + " - " + base64.StdEncoding.EncodeToString([]byte(content)) + "\n")
	}
	if s, err := observed("member", `{"version":1,"name":"n1","servers":["head"]}`); err != nil || !s.Member.equal(nodeRole.Member) {
		t.Errorf("member: %+v, %v", s, err)
	}
	if s, err := observed("inventory", `{"version":1,"addresses":{"n1":"10.0.0.1"}}`); err != nil || s.Inventory.Addresses["n1"] != "10.0.0.1" {
		t.Errorf("inventory: %+v, %v", s, err)
	}
	for content, want := range map[string]string{`{"version":2}`: "later release", `{"ver`: "hosts.json is damaged"} {
		if _, err := observed("inventory", content); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", content, err, want)
		}
	}
}
