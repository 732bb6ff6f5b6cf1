package torque

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/cmd/internal/cli"
	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/request"
	"github.com/torsion-hpc/torsion/runtime/job"
)

// session is a command that has read its command line and can call the server.
type session struct {
	*cli.Call
	client   *api.Client
	operands []string
	server   string // its name, once it has been asked for
}

// open parses the command line, which must have at least so many operands.
func open(c *cli.Call, least int) (*session, error) {
	c.Args = request.PlainDashes(c.Flags, c.Args)
	operands, err := c.Parse()
	if err != nil {
		return nil, err
	}
	if len(operands) < least {
		return nil, c.Misuse("an operand is missing")
	}
	client, err := api.FromEnvironment()
	return &session{Call: c, client: client, operands: operands}, err
}

// declareOwners is -u. An empty name, from an unset shell variable, must not select everyone's jobs.
func declareOwners(c *cli.Call, owners *[]string) {
	c.Flags.FuncP("user", "u", "only the jobs of these `USERS`", func(list string) error {
		*owners = append(*owners, strings.Split(list, ",")...)
		if slices.Contains(*owners, "") {
			return errors.New("a name is empty")
		}
		return nil
	})
}

// each does something for every operand, reports every failure, and ends with
// the status of the last. Only an absent server stops it early.
func (s *session) each(operands []string, do func(operand string) error) error {
	status := 0
	for _, operand := range operands {
		err := do(strings.TrimSpace(operand)) // tools pass on qsub's output, line end and all
		if refused(err, api.Unreachable) {
			return err
		} else if err != nil {
			status = s.Report(err)
		}
	}
	if status != 0 {
		return &cli.Exit{Status: status}
	}
	return nil
}

// eachJob is each for operands that are jobs' ids.
func (s *session) eachJob(ctx context.Context, ids []string, do func(id string) error) error {
	return s.each(ids, func(id string) error {
		if err := s.checkID(id); err != nil {
			return err
		}
		return s.aboutJob(ctx, id, do(id))
	})
}

func (s *session) checkID(id string) error {
	if _, _, err := job.ParseID(id); err != nil {
		return s.Failf(1, "%s", request.Printable(err.Error()))
	}
	return nil
}

// aboutJob puts a refusal in TORQUE's form, which ends with the job's id.
func (s *session) aboutJob(ctx context.Context, id string, err error) error {
	refusal, ok := errors.AsType[*api.Error](err)
	if !ok || refusal.Code == api.Unreachable {
		return err
	}
	id = " " + s.fullID(ctx, id)
	return s.Failf(refusal.ExitStatus(), "%s%s", strings.TrimSuffix(refusal.Error(), id), id)
}

// fullID is an id as typed, with the server's name if that is missing and can be had.
func (s *session) fullID(ctx context.Context, id string) string {
	id, at, _ := strings.Cut(request.Printable(id), "@")
	if s.checkServer(ctx, at) != nil {
		return id + "@" + at // with this server's name it would be the id of another job
	}
	if !strings.Contains(id, ".") && s.learnServer(ctx) == nil {
		return id + "." + s.server
	}
	return id
}

func (s *session) learnServer(ctx context.Context) error {
	if s.server != "" {
		return nil
	}
	identity, err := s.client.Identity(ctx)
	s.server = identity.Server
	return err
}

// checkServer refuses the name of another server: there is no reaching one.
func (s *session) checkServer(ctx context.Context, typed string) error {
	if typed == "" {
		return nil
	}
	identity, err := s.client.Identity(ctx)
	if err != nil {
		return err
	}
	s.server = identity.Server
	if identity.AnswersTo(typed) {
		return nil
	}
	return s.Failf(int(api.Unreachable), "%v %s: this cluster's server is %s", api.Unreachable, request.Printable(typed), s.server)
}

// queueOf reads queue, queue@server or @server.
func (s *session) queueOf(ctx context.Context, destination string) (string, error) {
	queue, server, _ := strings.Cut(destination, "@")
	return queue, s.checkServer(ctx, server)
}

func refused(err error, code api.Code) bool {
	refusal, ok := errors.AsType[*api.Error](err)
	return ok && refusal.Code == code
}

// misuse gives a mistake in qsub's or qalter's options TORQUE's form. Other errors pass.
func (s *session) misuse(err error) error {
	m, ok := errors.AsType[*request.Misuse](err)
	switch {
	case !ok:
		return err
	case m.Status != 2:
		return s.Failf(m.Status, "%v", m)
	}
	return &cli.Exit{Status: 2, Message: fmt.Sprintf("[%s: %s] %s\n\nusage: %s %s  (see --help)", s.Name, m.Lead, m.Cause, s.Name, s.Usage)}
}

// exitWith replaces the status of a failure, for commands that have one for all.
func exitWith(status int, c *cli.Call, err error) error {
	if c.Report(err) == 0 {
		return nil
	}
	return &cli.Exit{Status: status}
}
