package library

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/idset"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
)

// TORQUE's numbers that only the library gives.
const (
	noConnections  api.Code = 15035
	noServer       api.Code = 15036
	outOfMemory    api.Code = 15091
	serverNotFound api.Code = 15133
	// Open OnDemand cannot report a number above TORQUE's last.
	lastTorqueCode api.Code = 15134
)

func torqueVerbs() map[string]verb {
	return map[string]verb{
		"connect":    {1, (*call).connect},
		"strerror":   {1, (*call).strerror},
		"statjob":    {2, (*call).statJob},
		"selstat":    {1, (*call).selectStatus},
		"selectjob":  {1, (*call).selectIDs},
		"statnode":   {2, (*call).statNode},
		"statque":    {2, (*call).statQueue},
		"statserver": {2, (*call).statServer},
		"submit":     {3, (*call).submit},
		"alter":      jobVerb((*call).alter),
		"move":       jobVerb((*call).move),
		"delete":     jobVerb((*call).delete),
		"hold":       jobVerb(changeHolds((*api.Client).Hold)),
		"release":    jobVerb(changeHolds((*api.Client).Release)),
		"signal": jobVerb(func(c *call, ctx context.Context, change jobChange) error {
			return c.client.Signal(ctx, change.id, api.Signal{Name: change.value})
		}),
		"rerun": jobVerb(func(c *call, ctx context.Context, change jobChange) error {
			return c.client.Rerun(ctx, change.id)
		}),
	}
}

func torqueNumber(err error) int {
	code := codeOf(err)
	if refusal, ok := errors.AsType[*request.Refusal](err); ok {
		code = refusal.Code
	}
	if _, misused := errors.AsType[*request.Misuse](err); misused {
		code = api.BadValue
	}
	switch {
	case code == api.Unreachable:
		code = noServer
	case code == 0 || code > lastTorqueCode:
		code = api.InvalidRequest
	}
	return int(code)
}

func (*call) strerror(_ context.Context, args []string) ([]string, error) {
	number, err := strconv.Atoi(args[0])
	code := api.Code(number)
	text, own := map[api.Code]string{
		0:              "No error",
		noConnections:  "No free connections",
		noServer:       "Cannot connect to the server",
		outOfMemory:    "Out of memory",
		serverNotFound: "That is not the name of this cluster's server",
	}[code]
	if !own {
		text = strings.TrimSpace(code.String())
	}
	return []string{text}, err
}

// connect checks SERVER[:PORT], and returns the server's own name.
func (c *call) connect(ctx context.Context, args []string) ([]string, error) {
	typed, _, _ := strings.Cut(args[0], ":")
	identity, err := c.client.Identity(ctx)
	if err == nil && !identity.AnswersTo(typed) {
		err = api.Errorf(serverNotFound, "this cluster's server is %s, not %.80q", identity.Server, typed)
	}
	return []string{identity.Server}, err
}

// queueOf reads queue, queue@server or @server.
func (c *call) queueOf(ctx context.Context, destination string) (queue string, err error) {
	queue, server, _ := strings.Cut(destination, "@")
	if server != "" {
		_, err = c.connect(ctx, []string{server})
	}
	return queue, err
}

// jobChange is the arguments of a call about one job.
type jobChange struct {
	id, value, extend string
	entries           []entry
}

func jobVerb(change func(*call, context.Context, jobChange) error) verb {
	return verb{3, func(c *call, ctx context.Context, args []string) ([]string, error) {
		if _, _, err := job.ParseID(args[0]); err != nil {
			return nil, api.Errorf(api.UnknownJob, "%v", err)
		}
		return nil, change(c, ctx, jobChange{args[0], args[1], args[2], entriesOf(args[3:])})
	}}
}

// elementsOf reads the extension array_range=. An empty range must not widen a request to the whole array.
func elementsOf(extend string) (idset.Set, error) {
	text, given := strings.CutPrefix(extend, "array_range=")
	if !given {
		return idset.Set{}, nil
	}
	indices, err := idset.Parse(text)
	if err != nil || indices.IsZero() {
		return indices, api.Errorf(api.BadArray, "%.80q is not a list of indices", text)
	}
	return indices, nil
}

func changeHolds(apply func(*api.Client, context.Context, string, api.HoldChange) error) func(*call, context.Context, jobChange) error {
	return func(c *call, ctx context.Context, change jobChange) (err error) {
		h := api.HoldChange{Holds: job.UserHold}
		if change.value != "" {
			h.Holds, err = job.ParseHolds(change.value)
		}
		if err != nil {
			return api.Errorf(api.BadValue, "%v", err)
		}
		h.Indices, err = elementsOf(change.extend)
		if err != nil {
			return err
		}
		return apply(c.client, ctx, change.id, h)
	}
}

func (c *call) delete(ctx context.Context, change jobChange) (err error) {
	var d api.Deletion
	switch name, text, _ := strings.Cut(change.extend, "="); name {
	case "array_range":
		d.Indices, err = elementsOf(name + "=" + text)
	case "deldelay":
		d.Grace = new(resource.Duration)
		*d.Grace, err = resource.ParseDuration(text)
	case "delpurge":
		d.Purge = true
	case "delasync": // as it always is
	default:
		d.Message = change.extend
	}
	if err != nil {
		return err
	}
	return c.client.Delete(ctx, change.id, d)
}

func (c *call) move(ctx context.Context, change jobChange) error {
	queue, err := c.queueOf(ctx, change.value)
	if err != nil {
		return err
	}
	if queue == "" {
		return api.Errorf(api.UnknownQueue, "the destination names no queue")
	}
	return c.client.Alter(ctx, change.id, api.Alteration{Options: job.Options{Queue: queue}})
}

func (c *call) alter(ctx context.Context, change jobChange) error {
	options, err := optionsOf(change.entries, alterOption)
	if err != nil {
		return err
	}
	indices, err := elementsOf(change.extend)
	if err != nil {
		return err
	}
	if len(options) == 0 {
		return api.Errorf(api.InvalidRequest, "no attribute says what to change")
	}
	alteration, err := c.qsub.Alteration(ctx, options)
	if err != nil {
		return err
	}
	alteration.Indices = alteration.Indices.Union(indices)
	return c.client.Alter(ctx, change.id, alteration)
}

// submit takes the script's path, the destination, an extension that means nothing, and attributes.
func (c *call) submit(ctx context.Context, args []string) ([]string, error) {
	script, destination := args[0], args[1]
	if script == "" || script == "-" {
		return nil, api.Errorf(api.InvalidRequest, "a job needs the path of a script")
	}
	options, err := optionsOf(entriesOf(args[3:]), submitOption)
	if err != nil {
		return nil, err
	}
	if destination != "" {
		options = append(options, "-q", destination)
	}
	receipt, err := c.qsub.SubmitFile(ctx, options, script)
	return []string{receipt.ID.On(receipt.Server)}, err
}
