package query

import (
	"testing"
	"time"
)

func TestEachWaitingElementHasItsOwnEstimate(t *testing.T) {
	for _, test := range []struct {
		array string
		hours map[int]time.Duration // by index
	}{
		{`"indices": "1-40"`, map[int]time.Duration{5: 1, 8: 1, 9: 2, 24: 5, 40: 9}},
		{`"indices": "1-40", "slotLimit": 2`, map[int]time.Duration{3: 1, 4: 1, 5: 2, 22: 10}},
		{`"indices": "1-40", "slotLimit": 6`, map[int]time.Duration{5: 1, 8: 1, 9: 2, 24: 5}},
	} {
		c := newCluster(t)
		id := c.submit(`{` + test.array + `, "resources": {"walltime": 3600}}`)
		v := c.view()
		for index, hours := range test.hours {
			o, err := Outlook(v, operator, id.Element(index), c.now)
			c.must(err)
			if wait := o.Estimate.Start.Sub(c.now); wait.Round(time.Minute) != hours*time.Hour {
				t.Errorf("%s: element %d starts in %v (%s), want %d hours", test.array, index, wait, o.Estimate.Basis, hours)
			}
		}
	}
}
