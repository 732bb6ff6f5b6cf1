package provision

import (
	"bytes"
	"debug/elf"
	"os"
	"path"
	"path/filepath"
	"testing"
)

// library is the header of an empty ELF file for x86_64, followed by text.
func library(text string) []byte {
	header := make([]byte, 64)
	copy(header, elf.ELFMAG+"\x02\x01\x01")
	header[16], header[18], header[20] = byte(elf.ET_DYN), byte(elf.EM_X86_64), 1
	return append(header, text...)
}

func TestOnlyTorsionsOwnLibrariesAreFound(t *testing.T) {
	prefix := t.TempDir()
	programs := filepath.Join(prefix, "bin")
	put := func(folder string, content []byte) {
		for _, file := range libraryFiles {
			dir := filepath.Join(prefix, path.Dir(file), folder)
			if err := os.MkdirAll(dir, 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(filepath.Join(dir, path.Base(file)), content, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	put("", library("pbs_server"))
	if findLibraries(programs, elf.EM_X86_64).digest != "" {
		t.Error("TORQUE's libraries are taken")
	}
	own := library("torsion-node")
	put("torsion", own)
	if found := findLibraries(programs, elf.EM_X86_64); found.digest == "" || !bytes.Equal(found.content[0], own) {
		t.Error("a package's libraries are not found")
	}
	if findLibraries(programs, elf.EM_AARCH64).digest != "" {
		t.Error("another machine's libraries are taken")
	}
}
