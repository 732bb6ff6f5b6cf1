package sched

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// withExtension folds the text of -W x=, such as "QOS:hi;FLAGS:ADVRES:maint", into a request.
func withExtension(l resource.List, extension string) (resource.List, error) {
	for item := range strings.FieldsFuncSeq(extension, func(c rune) bool { return c == ';' }) {
		key, value := cutAny(strings.Trim(item, ` "'`), ":=")
		if strings.EqualFold(key, "FLAGS") {
			key, value = cutAny(value, ":=")
		}
		field := map[string]*string{
			"QOS": &l.QOS, "ADVRES": &l.Reservation, "PARTITION": &l.Partition, "NACCESSPOLICY": &l.NodeAccess, "GRES": &l.Gres,
		}[strings.ToUpper(key)]
		if field == nil || value == "" {
			return l, fmt.Errorf("-W x= takes QOS:NAME, ADVRES:NAME, PARTITION:NAME, NACCESSPOLICY:POLICY and GRES:NAME, not %.40q", item)
		}
		*field = value
	}
	return l, nil
}

func cutAny(text, separators string) (before, after string) {
	if i := strings.IndexAny(text, separators); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, ""
}

// access is whom a job shares its nodes with. The stricter of two is the larger.
type access int

const (
	shared access = iota
	singleUser
	singleJob
)

func parseAccess(text string) (access, error) {
	switch strings.ToLower(cmp.Or(text, spec.AccessShared)) {
	case "shared":
		return shared, nil
	case "singleuser":
		return singleUser, nil
	case "singlejob", "singletask":
		return singleJob, nil
	}
	return shared, fmt.Errorf("naccesspolicy is shared, singleuser or singlejob, not %.40s", text)
}
