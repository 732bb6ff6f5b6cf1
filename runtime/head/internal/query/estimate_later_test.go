package query

import (
	"fmt"
	"testing"
	"time"
)

func TestAnElementOfAnArrayThatJoinsLaterHasItsOwnEstimate(t *testing.T) {
	const afterParent = `"depends": [{"type": "afterok", "on": "0"}]`
	afterAnHour := fmt.Sprintf(`"after": %q`, newCluster(t).now.Add(time.Hour).Format(time.RFC3339))
	for _, test := range []struct {
		array string
		hours map[int]time.Duration // by index
	}{
		{afterParent, map[int]time.Duration{1: 1, 4: 1, 5: 2, 20: 5, 40: 10}},
		{afterParent + `, "slotLimit": 2`, map[int]time.Duration{2: 1, 3: 2, 20: 10}},
		{afterAnHour, map[int]time.Duration{1: 1, 20: 5}},
	} {
		c := newCluster(t)
		c.submit(wholeClusterForAnHour)
		id := c.submit(`{"indices": "1-40", "resources": {"walltime": 3600}, ` + test.array + `}`)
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
