package report

import (
	"cmp"
	"maps"
	"slices"

	"github.com/torsion-hpc/torsion/runtime/api"
)

// tree is the rows of a report, each of which includes those below it.
type tree struct {
	rows  map[names]*api.ReportRow
	below map[names][]names
	tops  []names
}

// rollUp adds each row to those of the accounts above its own. It lists each row after its parent, and siblings by size.
func (s *sums) rollUp() []api.ReportRow {
	t := tree{rows: map[names]*api.ReportRow{}, below: map[names][]names{}}
	// In order, so that the sums come out the same each time.
	for _, own := range slices.SortedFunc(maps.Keys(s.rows), names.compare) {
		for key, more := own, true; more; key, more = s.above(key) {
			if t.rows[key] == nil {
				s.plant(&t, key)
			}
			add(t.rows[key], s.rows[own])
		}
	}
	return t.list([]api.ReportRow{}, t.tops, 0)
}

func (s *sums) plant(t *tree, key names) {
	row := &api.ReportRow{Names: slices.Clone(key[:len(s.By)])}
	t.rows[key] = row
	parent, exists := s.above(key)
	if !exists {
		t.tops = append(t.tops, key)
		return
	}
	row.Parent = parent[slices.Index(s.By, "account")]
	t.below[parent] = append(t.below[parent], key)
}

// above is the key with its account's parent. There is none at the top of the tree, or of the part that the query names.
func (s *sums) above(key names) (parent names, exists bool) {
	at := slices.Index(s.By, "account")
	if at < 0 || s.Flat {
		return key, false
	}
	key[at] = s.policy.Accounts[key[at]].Parent
	return key, key[at] != "" && s.selects(key[at])
}

func (t *tree) list(rows []api.ReportRow, keys []names, depth int) []api.ReportRow {
	slices.SortFunc(keys, func(a, b names) int {
		return cmp.Or(cmp.Compare(t.rows[b].ProcHours, t.rows[a].ProcHours), a.compare(b))
	})
	for _, key := range keys {
		t.rows[key].Depth = depth
		rows = t.list(append(rows, *t.rows[key]), t.below[key], depth+1)
	}
	return rows
}
