package library

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/view"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// status is a list of struct batch_status. Each is three strings, "", "" and its name,
// and then three for each attribute: name, resource and value.
type status struct {
	// wanted are the attributes to show. None means all.
	wanted []entry
	words  []string
}

func (s *status) wants(name, resource string) bool {
	return len(s.wanted) == 0 || slices.ContainsFunc(s.wanted, func(e entry) bool {
		return e.name == name && (e.resource == "" || e.resource == resource)
	})
}

func (s *status) add(object string, attributes view.Attributes) {
	s.words = append(s.words, "", "", object)
	for _, a := range attributes {
		name, resource, _ := strings.Cut(a.Name, ".")
		if s.wants(name, resource) {
			s.words = append(s.words, name, resource, valueOf(a))
		}
	}
}

func valueOf(a view.Attribute) string {
	if a.Time.IsZero() {
		// Python and Ruby clients fail on a whole listing for one job's stray byte.
		return strings.ToValidUTF8(a.Value, "\uFFFD")
	}
	return strconv.FormatInt(a.Time.Unix(), 10)
}

func (s *status) addSettings(object string, values []attribute.Value) {
	attributes := make(view.Attributes, len(values))
	for i, v := range values {
		attributes[i] = view.Attribute{Name: v.Name, Value: v.Text()}
	}
	s.add(object, attributes)
}

func (s *status) addJob(l api.Listed[api.Job]) {
	s.add(l.Job.ID.On(l.Server), view.Job(l.Job, l.Server, l.Now))
}

// listsElements is true unless the caller asks for arrays as qstat shows them.
func listsElements(extend string) bool { return !strings.Contains(extend, "summarize_arrays") }

// statJob takes a job or a destination, an extension, and the attributes wanted. So do the other stat calls.
func (c *call) statJob(ctx context.Context, args []string) (words []string, err error) {
	id := strings.TrimSpace(args[0])
	s := status{wanted: entriesOf(args[2:])}
	query := api.JobQuery{Elements: listsElements(args[1])}
	query.Payload = s.wants("Variable_List", "") || s.wants("submit_args", "") || s.wants("job_arguments", "")
	if id != "" && id[0] >= '0' && id[0] <= '9' {
		query.ID = id
	} else {
		query.Queue, err = c.queueOf(ctx, id)
	}
	if err != nil {
		return nil, err
	}
	err = c.client.EachJob(ctx, query, s.addJob)
	return s.words, err
}

// statNode takes a name, or :property.
func (c *call) statNode(ctx context.Context, args []string) ([]string, error) {
	nodes, err := c.client.Nodes(ctx)
	if err != nil {
		return nil, err
	}
	name := args[0]
	property, byProperty := strings.CutPrefix(name, ":")
	all := name == "" || name == ":ALL"
	s := status{wanted: entriesOf(args[2:])}
	for i := range nodes.Nodes {
		n := &nodes.Nodes[i]
		if all || n.Name == name || byProperty && slices.Contains(n.Properties, property) {
			s.add(n.Name, view.Node(n, nodes.Server))
		}
	}
	if s.words == nil && !all {
		return nil, api.Errorf(api.UnknownNode, "there is no node %.80q", name)
	}
	return s.words, nil
}

func (c *call) statQueue(ctx context.Context, args []string) ([]string, error) {
	name, err := c.queueOf(ctx, args[0])
	if err != nil {
		return nil, err
	}
	cluster, err := c.client.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	s := status{wanted: entriesOf(args[2:])}
	for _, queue := range cluster.Queues {
		if name == "" || queue.Name == name {
			s.addSettings(queue.Name, attribute.OfQueue(cluster, queue))
		}
	}
	if s.words == nil && name != "" {
		return nil, api.Errorf(api.UnknownQueue, "there is no queue %.80q", name)
	}
	return s.words, nil
}

func (c *call) statServer(ctx context.Context, args []string) ([]string, error) {
	cluster, err := c.client.Cluster(ctx)
	if err != nil {
		return nil, err
	}
	s := status{wanted: entriesOf(args[2:])}
	s.addSettings(cluster.Name, attribute.OfServer(cluster, spec.Mail{}))
	return s.words, nil
}
