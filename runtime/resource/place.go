package resource

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Arrangement is how the pieces of a job lie on nodes.
type Arrangement string

// The arrangements. Without one, that of each chunk holds.
const (
	Free      Arrangement = "free"    // wherever there is room
	Packed    Arrangement = "pack"    // all on one node
	Scattered Arrangement = "scatter" // each on a node of its own
)

// Place is the value of place=, such as "scatter:excl": an arrangement, and whether other jobs may share the nodes.
type Place string

const exclusively = "excl"

// read gives what the words mean. A node is not divided further, so the words for its parts mean the same as those for hosts.
func (p Place) read() (arrangement Arrangement, sharing string, err error) {
	if p == "" {
		return "", "", nil
	}
	oneHost := false
	for word := range strings.SplitSeq(strings.ToLower(string(p)), ":") {
		repeated := false
		switch word {
		case "free", "pack", "scatter", "vscatter":
			repeated = arrangement != ""
			arrangement = Arrangement(strings.TrimPrefix(word, "v"))
		case "excl", "exclhost", "shared":
			repeated = sharing != ""
			sharing = strings.TrimSuffix(word, "host")
		case "group=host", "group=vnode":
			oneHost = true
		default:
			if strings.HasPrefix(word, "group=") {
				return "", "", fmt.Errorf("%.40q is not supported: the site's node sets keep jobs together, or ask for a property", word)
			}
			return "", "", fmt.Errorf("%.40q is not free, pack, scatter, vscatter, excl, exclhost, shared or group=host", word)
		}
		if repeated {
			return "", "", fmt.Errorf("%.40q has two words of one kind", p)
		}
	}
	if oneHost && arrangement == Scattered {
		return "", "", fmt.Errorf("%.40q asks for one host and for several", p)
	}
	if oneHost {
		arrangement = Packed
	}
	return arrangement, sharing, nil
}

// Arrangement is empty if p names none.
func (p Place) Arrangement() Arrangement {
	arrangement, _, _ := p.read() // Shape reports a bad one
	return arrangement
}

// NodeAccess is the naccesspolicy that p asks for, if any.
func (p Place) NodeAccess() string {
	_, sharing, _ := p.read() // Shape reports a bad one
	if sharing == exclusively {
		return "singlejob"
	}
	return ""
}

// withoutArrangement keeps only whether the nodes are shared.
func (p Place) withoutArrangement() Place {
	_, sharing, _ := p.read() // Shape reports a bad one
	return Place(sharing)
}

func (p *Place) set(text string) error {
	*p = Place(text)
	_, _, err := p.read()
	return err
}

func (p *Place) text() string { return string(*p) }

// arranged is the shape under place=. It uses up s.
func (s Shape) arranged(place Place) (Shape, error) {
	arrangement, _, err := place.read()
	if err != nil {
		return nil, err
	}
	if arrangement == Packed {
		return s.joined()
	}
	if arrangement != "" {
		for i := range s {
			s[i].Packed = arrangement == Free
		}
	}
	return s, nil
}

// joined is one piece that holds them all. Its tasks have as many processors as the first, which runs the script.
func (s Shape) joined() (Shape, error) {
	whole := Chunk{Count: 1, Procs: s.Procs(), Mem: s.Mem(), Named: s.Named(), Tasks: s[0].Tasks}
	whole.Tasks.Count = total(s, func(c Chunk) int { return c.Tasks.Count })
	for _, c := range s {
		whole.Needs = append(whole.Needs, c.Needs...)
		if c.Named.Get(GPUs) == 0 {
			continue
		}
		whole.GPUType = cmp.Or(whole.GPUType, c.GPUType)
		if c.GPUType != "" && c.GPUType != whole.GPUType {
			return nil, fmt.Errorf("place=pack cannot join GPUs of types %s and %s: name the host in each chunk instead", whole.GPUType, c.GPUType)
		}
	}
	slices.Sort(whole.Needs)
	whole.Needs = slices.Compact(whole.Needs)
	return Shape{whole}, nil
}
