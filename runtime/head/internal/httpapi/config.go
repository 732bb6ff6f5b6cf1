package httpapi

import (
	"errors"
	"slices"
	"strconv"

	"github.com/torsion-hpc/torsion/runtime/api"
	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/config"
	"github.com/torsion-hpc/torsion/runtime/head/internal/loop"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/state"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

const readFiles = "read the configuration's files"

// Config is the routes that read and change the configuration.
type Config struct {
	Loop   *loop.Loop
	Store  store.Reader
	Keeper *config.Keeper
}

func (h *Config) addTo(mux *router) {
	route(mux, socketOnly("GET /v1/config"), func(r request, _ *api.None) (api.Config, error) {
		c := r.view.Config
		return api.Config{Source: c.Source, Base: c.Base, Overrides: c.Overrides, InForce: c.InForce, Refused: c.Refused},
			r.caller.Require(access.Manager, readFiles)
	})
	route(mux, socketOnly("GET /v1/config/revisions"), func(r request, _ *api.None) ([]api.Revision, error) {
		if err := r.caller.Require(access.Manager, readFiles); err != nil {
			return nil, err
		}
		return records.History(h.Store)
	})
	route(mux, socketOnly("GET /v1/config/revisions/{number}"), h.source)
	route(mux, socketOnly("POST /v1/config/revisions/{number}/git"), func(r request, c *api.GitCommit) (api.None, error) {
		number, _ := strconv.ParseInt(r.PathValue("number"), 10, 64) // there is no revision 0
		return api.None{}, h.Keeper.NoteCommit(r.caller, number, *c)
	})
	route(mux, reads("GET /v1/config/settings", "Show the settings that every user may see"), func(r request, _ *api.None) (spec.Spec, error) {
		c := r.view.Config.InForce
		mail := spec.Mail{Enabled: c.Mail.Enabled, From: c.Mail.From, Domain: c.Mail.Domain}
		return spec.Spec{Server: c.Server, Queues: c.Queues, Nodes: c.PublicNodes(), Mail: mail, Policy: spec.Policy{Gres: c.Gres}}, nil
	})
	route(mux, socketOnly("POST /v1/config"), func(r request, c *api.Commit) (api.Outcome, error) {
		return h.Keeper.Commit(r.caller, c)
	})
	route(mux, socketOnly("POST /v1/config/edits"), func(r request, in *api.Edits) (api.Edited, error) {
		if err := mayEdit(r.caller, in.Edits); err != nil {
			return api.Edited{}, err
		}
		return h.Keeper.Edit(r.caller, in.Edits)
	})
	route(mux, socketOnly("POST /v1/config/numbering"), h.numberAbove)
}

func (h *Config) numberAbove(r request, n *api.Numbering) (api.Numbered, error) {
	if err := h.Loop.Do(func(m *state.State) error { return m.NumberAbove(r.caller, n.Used) }); err != nil {
		return api.Numbered{}, err
	}
	return api.Numbered{Next: h.Loop.View().NextNumber}, nil
}

func (h *Config) source(r request, _ *api.None) (api.Source, error) {
	if err := r.caller.Require(access.Manager, readFiles); err != nil {
		return api.Source{}, err
	}
	number, _ := strconv.ParseInt(r.PathValue("number"), 10, 64) // there is no revision 0
	source, err := records.Source(h.Store, number)
	// A crash can leave the files of a revision that never came into force.
	if newest := r.view.Config.Revision; errors.Is(err, store.ErrNotFound) || number > newest {
		err = api.Errorf(api.BadValue, "there is no revision %.20s: the newest is %d, and torsion history lists them", r.PathValue("number"), newest)
	}
	return source, err
}

// seesConfiguration reports whether the caller may be shown what could quote a secret of the files.
func seesConfiguration(c access.Caller) bool { return c.Role >= access.Manager && !c.Remote() }

func configStatus(v *state.View, caller access.Caller) api.ConfigStatus {
	c := v.Config
	if !seesConfiguration(caller) {
		c.Refused = c.PublicRefused
		c.Overrides = slices.Clone(c.Overrides)
		for i, o := range c.Overrides {
			c.Overrides[i].Change = o.Public()
		}
		c.Source.Dropped = slices.Clone(c.Source.Dropped)
		for i, d := range c.Source.Dropped {
			c.Source.Dropped[i].Change = d.Public()
		}
	}
	return api.ConfigStatus{Revision: c.Revision, Refused: c.Refused, Overrides: c.Overrides, Dropped: c.Source.Dropped}
}
