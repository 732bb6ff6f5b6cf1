package past

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// opened is the JSON of a review.
type opened struct {
	api.Review
	// Jobs are an array's elements.
	Jobs []api.PastJob `json:"jobs,omitempty"`
}

func (c *call) review(id string) error {
	r, err := c.client.Review(c.Context(), id)
	if err != nil {
		return err
	}
	out := c.OutOrStdout()
	if r.ID.IsArray() {
		c.query.IDs, c.query.Elements = []string{r.ID.String()}, true
	} else if err := c.refuseFlags("the id of a single job", slices.Concat(listFlags, []string{"outcome"})...); err != nil {
		return err
	}
	switch {
	case c.json:
		o := opened{Review: r}
		if r.ID.IsArray() {
			_, err = c.eachJob(func(j *api.PastJob) error {
				o.Jobs = append(o.Jobs, *j)
				return nil
			})
		}
		if err != nil {
			return err
		}
		return cli.PrintJSON(out, o)
	case c.csv && !r.ID.IsArray():
		s := newSheet(out)
		return cmp.Or(s.add(&r.PastJob), s.close())
	case c.csv:
		return c.list()
	}
	if err := writeReview(out, &r); err != nil || !r.ID.IsArray() {
		return err
	}
	fmt.Fprintln(out)
	return c.list()
}

func writeReview(w io.Writer, r *api.Review) error {
	var asked, nodes []string
	for name, text := range r.Record.Resources.All() {
		asked = append(asked, name+"="+text)
	}
	if a := r.Record.Attempt; a != nil {
		for _, p := range a.Parts {
			nodes = append(nodes, p.Node)
		}
	}
	charge := ""
	if r.Charge >= 0.005 {
		charge = fmt.Sprintf("%.2f", r.Charge)
	}
	var text strings.Builder
	for _, fact := range [][2]string{
		{"Job", r.ID.On(r.Server)}, {"Name", r.Name}, {"User", r.Owner}, {"Account", r.Account}, {"Queue", r.Queue},
		{"Request", strings.Join(asked, ",")}, {"Nodes", strings.Join(hostlist.Fold(nodes), ",")},
		{"Submitted", date(r.Submitted, time.DateTime)}, {"Started", date(r.Started, time.DateTime)}, {"Ended", date(r.Ended, time.DateTime)},
		{"Charge", charge},
	} {
		if fact[1] != "" {
			fmt.Fprintf(&text, "%-12s%s\n", fact[0]+":", cli.Printable(fact[1]))
		}
	}
	text.WriteString("\n")
	for _, line := range r.Lines {
		text.WriteString(cli.Printable(line) + "\n")
	}
	_, err := io.WriteString(w, text.String())
	return err
}
