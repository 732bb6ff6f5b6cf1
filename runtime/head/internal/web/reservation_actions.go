package web

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/web/format"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

const (
	// formTime is how a browser sends a date and a time.
	formTime = "2006-01-02T15:04"
	allNodes = "ALL"
)

// Buttons is what the viewer may do on the page of reservations.
func (*agenda) Buttons(w viewer) []button {
	if !w.has(access.Operator) {
		return nil
	}
	return []button{{Label: "Reserve nodes", Path: "reserve"}}
}

// releasePath is "" unless the viewer may release the reservation.
func releasePath(w viewer, r api.Reservation) string {
	if r.Kind != api.ReservedByOperator || !w.has(access.Operator) {
		return ""
	}
	return "reservations/" + url.PathEscape(r.ID) + "/release"
}

func askToReserve(v visit) (*question, error) {
	if !v.viewer.has(access.Operator) {
		return nil, needsOperator
	}
	return &question{
		Title: "Reserve nodes", Button: "Reserve", Back: "reservations",
		Text: "Only the jobs of those named below may use the nodes, and no job if nobody is. Times are by the server's clock: " +
			v.now.Local().Format("it is 15:04 MST on 2 January."),
		Fields: []field{
			{Name: "nodes", Label: "Nodes", Type: "text", Hint: "Such as n[01-04],gpu1, or " + allNodes + "."},
			{Name: "start", Label: "Start", Type: "datetime-local", Hint: "Empty is now."},
			{Name: "end", Label: "End", Type: "datetime-local", Hint: "Empty is never."},
			{Name: "name", Label: "Name", Type: "text", Hint: "For its id. It may be empty."},
			{Name: "users", Label: "Users", Type: "text", Hint: "With commas between them, as are groups and accounts."},
			{Name: "groups", Label: "Groups", Type: "text"},
			{Name: "accounts", Label: "Accounts", Type: "text"},
		},
	}, nil
}

func reserve(ctx context.Context, v visit, c *api.Client) (outcome, error) {
	ask, err := reservationOf(v.Form)
	if err != nil {
		return outcome{}, problem{http.StatusBadRequest, fmt.Sprintf("The form cannot be read: %.300v.", err)}
	}
	made, err := c.Reserve(ctx, ask)
	if err != nil {
		return outcome{}, err
	}
	text := fmt.Sprintf("You have reserved %s as %s.", format.Counted(len(made.Reservation.Nodes), "node"), made.Reservation.ID)
	var jobs []string
	for _, j := range made.Jobs {
		jobs = append(jobs, j.ID)
	}
	if jobs != nil {
		text += " These running jobs overlap it, and run on: " + cut(strings.Join(jobs, ", ")) + "."
	}
	if made.Reservations != nil {
		text += " These reservations overlap it: " + cut(strings.Join(made.Reservations, ", ")) + "."
	}
	return outcome{"reservations", text}, nil
}

func reservationOf(form url.Values) (*api.NewReservation, error) {
	ask := &api.NewReservation{Name: strings.TrimSpace(form.Get("name"))}
	ask.Users = commaList(form.Get("users"))
	ask.Groups = commaList(form.Get("groups"))
	ask.Accounts = commaList(form.Get("accounts"))
	for _, user := range ask.Users {
		if strings.ContainsFunc(user, unicode.IsSpace) { // it would be taken for one name, and admit nobody
			return nil, fmt.Errorf("put commas between the users in %.80q", user)
		}
	}
	var err error
	if nodes := strings.Join(commaList(form.Get("nodes")), ","); nodes != allNodes {
		ask.Hosts, err = hostlist.List(nodes).Names()
		if err != nil {
			return nil, fmt.Errorf("the list of nodes: %w", err)
		}
		if ask.Hosts == nil { // the API would take that for all
			return nil, fmt.Errorf("name the nodes, or write %s", allNodes)
		}
	}
	ask.Start, err = timeOf(form.Get("start"))
	if err != nil {
		return nil, err
	}
	ask.End, err = timeOf(form.Get("end"))
	return ask, err
}

func commaList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// timeOf is zero for a field that was left empty.
func timeOf(text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := time.ParseInLocation(formTime, text, time.Local)
	if err != nil || t.Year() < 1970 { // year 1 would be taken for an empty field
		return t, fmt.Errorf("%.40q is not a time such as 2027-01-05T20:00", text)
	}
	if t.Format(formTime) != text {
		return t, fmt.Errorf("the server's clock skips %s", text)
	}
	return t, nil
}

func askToUnreserve(v visit) (*question, error) {
	if !v.viewer.has(access.Operator) {
		return nil, needsOperator
	}
	return &question{
		Title: fmt.Sprintf("Release: reservation %.300s", v.PathValue("id")), Button: "Release", Back: "reservations",
		Text: "Any job may then start on its nodes.",
	}, nil
}

func unreserve(ctx context.Context, v visit, c *api.Client) (outcome, error) {
	id := v.PathValue("id")
	return outcome{"reservations", "You have released " + id + "."}, c.Unreserve(ctx, id)
}
