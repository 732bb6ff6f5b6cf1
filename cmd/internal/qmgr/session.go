package qmgr

import (
	"context"
	"fmt"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
)

// session is a command's dealings with the server.
type session struct {
	*cli.Call
	client *api.Client
	active map[attribute.Object][]string
}

func connect(c *cli.Call) (*session, error) {
	client, err := api.FromEnvironment()
	return &session{c, client, map[attribute.Object][]string{}}, err
}

// checkServer refuses the name of any server but the one that there is.
func (s *session) checkServer(ctx context.Context, name string) error {
	if name == "" || name == "default" || name == "active" {
		return nil
	}
	identity, err := s.client.Identity(ctx)
	if err != nil || identity.AnswersTo(name) {
		return err
	}
	return api.Errorf(api.InvalidRequest, "this server is %s, not %.80s", identity.Server, name)
}

// resolve lists the objects that a statement means. The server is one object without a name.
func (s *session) resolve(ctx context.Context, st attribute.Statement) ([]string, error) {
	given := st.Names
	switch reads := st.Verb == attribute.List || st.Verb == attribute.Print; {
	case st.Object == attribute.Server:
		return []string{""}, s.checkServer(ctx, strings.TrimPrefix(strings.Join(given, ","), "@"))
	case given == nil && s.active[st.Object] != nil:
		return s.active[st.Object], nil
	case given == nil && reads:
		return s.all(ctx, st.Object)
	case given == nil:
		return nil, api.Errorf(api.InvalidRequest, "name the %s, or @default for all", st.Object)
	}
	var names []string
	for _, text := range given {
		name, server, _ := strings.Cut(text, "@")
		err := s.checkServer(ctx, server)
		more := []string{name}
		switch {
		case err != nil:
		case name == "" && st.Verb == attribute.Create:
			err = api.Errorf(api.InvalidRequest, "name the %s", st.Object)
		case name == "" || st.Object == attribute.Node && name == "ALL" && st.Verb != attribute.Create:
			more, err = s.all(ctx, st.Object)
		case st.Object == attribute.Node:
			if more, err = hostlist.Expand(name); err != nil {
				err = api.Errorf(api.BadValue, "%.80q %v", name, err)
			}
		}
		if names = append(names, more...); len(names) > hostlist.MaxHosts {
			err = api.Errorf(api.InvalidRequest, "these are more than %d names", hostlist.MaxHosts)
		}
		if err != nil {
			return nil, err
		}
	}
	return names, nil
}

func (s *session) all(ctx context.Context, o attribute.Object) ([]string, error) {
	settings, err := s.client.Settings(ctx)
	if o == attribute.Queue {
		return routesLast(settings.Queues), err
	}
	var names []string
	for _, n := range settings.ExpandNodes() {
		names = append(names, n.Name)
	}
	return names, err
}

func (s *session) activate(ctx context.Context, st attribute.Statement) error {
	if st.Names == nil {
		fmt.Fprintf(s.Stdout, "Active %ss: %s\n", st.Object, strings.Join(s.active[st.Object], ","))
		return nil
	}
	names, err := s.resolve(ctx, st)
	if err == nil {
		s.active[st.Object] = names
	}
	return err
}
