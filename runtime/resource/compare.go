package resource

import (
	"cmp"
	"slices"
)

// Compare orders l and other by the named resource: amounts by size, the rest
// as text. It reports whether l sets that resource at all.
func (l List) Compare(name string, other List) (order int, set bool) {
	if shape, err := l.Shape(); err == nil && name == "nodect" {
		l.NodeCount = shape.Nodes()
	}
	i := slices.IndexFunc(l.fields(), func(f field) bool { return f.name == name })
	if i < 0 {
		return 0, false
	}
	a, b := l.fields()[i].value, other.fields()[i].value
	if a.text() == "" {
		return 0, false
	}
	return cmp.Or(cmp.Compare(amount(a), amount(b)), cmp.Compare(wording(a), wording(b))), true
}

func amount(v value) int64 {
	switch v := v.(type) {
	case *count:
		return int64(*v)
	case *Duration:
		return int64(*v)
	case *Size:
		return v.Bytes()
	case *NodeSpec:
		shape, _ := v.Chunks() // a malformed one compares as text
		return int64(shape.Nodes())
	}
	return 0
}

// wording is the text that tells equal amounts apart, which a size's unit does not.
func wording(v value) string {
	if _, isSize := v.(*Size); isSize {
		return ""
	}
	return v.text()
}
