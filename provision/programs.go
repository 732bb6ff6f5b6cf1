package provision

import (
	"bytes"
	"crypto/sha256"
	"debug/elf"
	"encoding/hex"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// Program is the name of one of Torsion's programs.
type Program string

// The programs.
const (
	Admin Program = "torsion"
	Node  Program = "torsion-node"
	// StoreProgram is only for a cluster of three or more heads.
	StoreProgram Program = "torsion-store"
)

var allPrograms = []Program{Admin, Node, StoreProgram}

// Release is the programs for one architecture. They are held in memory, so
// that a build during an apply cannot mix two versions.
type Release struct {
	// ID is a digest of Admin and Node, and names their folder on a host.
	ID      string
	dir     string
	content map[Program][]byte
	digest  map[Program]string
	noStore error // why StoreProgram is not among them
	// libraries are not part of the ID, so that adding them restarts nothing.
	libraries libraries
}

// CheckStore says why the release cannot serve several heads, if it cannot.
func (r *Release) CheckStore() error {
	if r.noStore != nil {
		return fmt.Errorf("several heads need the program %s beside the others; make build and make dist build it: %w", StoreProgram, r.noStore)
	}
	return nil
}

func (r *Release) path(p Program) string { return programPath(r.ID, p) }

// programPath has a bin in it and no lib, so that SELinux labels the file as a program.
// systemd would run a library in its own domain, where a daemon can do next to nothing.
func programPath(id string, p Program) string { return path.Join(releasesDir, id, "bin", string(p)) }

// releaseOf is the ID of the release that has a file, or the path itself if it is in none.
func releaseOf(file string) string {
	for _, dir := range []string{releasesDir, earlierReleasesDir} {
		if rest, ok := strings.CutPrefix(file, dir+"/"); ok {
			id, _, _ := strings.Cut(rest, "/")
			return id
		}
	}
	return file
}

// isInstalled reports whether file is where apply puts, or once put, some release of a program.
func isInstalled(file string, p Program) bool {
	id := releaseOf(file)
	return file == programPath(id, p) || file == path.Join(earlierReleasesDir, id, string(p))
}

var machines = map[string]struct {
	arch    string
	machine elf.Machine
}{
	"x86_64":  {"amd64", elf.EM_X86_64},
	"aarch64": {"arm64", elf.EM_AARCH64},
}

// FindRelease reads the programs for a host whose uname -m is machine. It looks in dir,
// and in a folder such as linux-arm64 inside or beside it, which is how make dist lays them out.
func FindRelease(machine, dir string) (*Release, error) {
	kind, ok := machines[machine]
	if !ok {
		return nil, fmt.Errorf("there are no programs for %s hosts, only for x86_64 and aarch64", machine)
	}
	platform := "linux-" + kind.arch
	var rejected []string
	for _, place := range []string{dir, filepath.Join(dir, platform), filepath.Join(dir, "..", platform)} {
		r, err := readRelease(place, kind.machine)
		if err == nil {
			return r, nil
		}
		rejected = append(rejected, err.Error())
	}
	return nil, fmt.Errorf("no programs for linux/%s; make dist builds them, and --programs names their folder:\n  %s",
		kind.arch, strings.Join(rejected, "\n  "))
}

func readRelease(dir string, machine elf.Machine) (*Release, error) {
	r := &Release{dir: dir, content: map[Program][]byte{}, digest: map[Program]string{}}
	for _, p := range []Program{Admin, Node} {
		if err := r.read(dir, p, machine); err != nil {
			return nil, err
		}
	}
	r.noStore = r.read(dir, StoreProgram, machine)
	r.libraries = findLibraries(dir, machine)
	r.ID = digest([]byte(r.digest[Admin] + r.digest[Node]))[:12]
	return r, nil
}

func (r *Release) read(dir string, p Program, machine elf.Machine) error {
	file := filepath.Join(dir, string(p))
	content, err := os.ReadFile(file)
	if err != nil {
		return err
	}
	if f, err := elf.NewFile(bytes.NewReader(content)); err != nil || f.Machine != machine {
		return fmt.Errorf("%s is not a program for that platform", file)
	}
	r.content[p], r.digest[p] = content, digest(content)
	return nil
}

func digest(content []byte) string {
	sum := sha256.Sum256(content)
	return hex.EncodeToString(sum[:])
}
