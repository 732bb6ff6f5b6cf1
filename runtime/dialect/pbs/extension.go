package pbs

import (
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// ParseExtension reads the text of -W x=, such as "QOS:hi;FLAGS:ADVRES:maint". A mistake is
// a Flaw and not an error: a routing queue may hold such a job, so the store may too.
func ParseExtension(text string) job.Scheduling {
	var s job.Scheduling
	for item := range strings.FieldsFuncSeq(text, func(c rune) bool { return c == ';' }) {
		key, value := cutKey(strings.Trim(item, ` "'`))
		if key == "FLAGS" {
			key, value = cutKey(value)
		}
		field := extensionField(&s, key)
		if field == nil || value == "" {
			s.Flaw = fmt.Sprintf("-W x= takes QOS:NAME, ADVRES:NAME, PARTITION:NAME, NACCESSPOLICY:POLICY and GRES:NAME, not %.40q", item)
			break
		}
		if key == "GRES" {
			value = addGres(s.Gres, value)
		}
		*field = value
	}
	return s
}

// addGres keeps the earlier resources that the later list does not name.
func addGres(earlier, later string) string {
	both := resource.List{Gres: earlier}
	if err := both.AddGres(later); err != nil {
		return later
	}
	return both.Gres
}

// cutKey splits KEY:VALUE or KEY=VALUE, and gives the key in upper case.
func cutKey(text string) (key, value string) {
	if i := strings.IndexAny(text, ":="); i >= 0 {
		return strings.ToUpper(text[:i]), text[i+1:]
	}
	return strings.ToUpper(text), ""
}

func extensionField(s *job.Scheduling, key string) *string {
	switch key {
	case "QOS":
		return &s.QOS
	case "ADVRES":
		return &s.Reservation
	case "PARTITION":
		return &s.Partition
	case "NACCESSPOLICY":
		return &s.NodeAccess
	case "GRES":
		return &s.Gres
	}
	return nil
}
