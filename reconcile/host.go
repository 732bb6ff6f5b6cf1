package reconcile

import (
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/torsion-hpc/torsion/provision"
	"github.com/torsion-hpc/torsion/provision/remote"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// host is a host as it was last seen.
type host struct {
	provision.Role
	address     string // for SSH; empty to go by its name
	conn        *remote.Conn
	unreachable error // why there is no conn
	state       *provision.State
	err         error // why there is no state
	// unlisted is a removed host that the server knows and the inventory lacks, as on a new head after a restore.
	unlisted bool
	// undelivered is set once the host has been uninstalled, if it keeps output of jobs.
	undelivered bool
}

// declaredHosts gives each host its role.
func declaredHosts(config *spec.Spec) []*host {
	servers := slices.Compact(slices.SortedFunc(slices.Values(config.Server.Hosts), hostlist.Compare))
	byName := map[string]*host{}
	named := func(name string) *host {
		if byName[name] == nil {
			byName[name] = &host{Role: provision.Role{Member: provision.Member{Name: name, Servers: servers}, Port: config.Server.Port}}
		}
		return byName[name]
	}
	for _, node := range config.ExpandNodes() {
		named(node.Name).address = node.Address
		named(node.Name).Compute = true
	}
	for _, name := range spec.ExpandHosts(config.Server.SubmitHosts...) {
		named(name).Submit = true
	}
	var hosts []*host
	for _, name := range servers {
		h := named(name)
		h.Server, h.Submit = true, true
		hosts = append(hosts, h)
	}
	for _, name := range slices.SortedFunc(maps.Keys(byName), hostlist.Compare) {
		h := byName[name]
		h.Logins = loginsOf(config, h)
		h.SlurmCommands = config.Server.SlurmCommands
		for _, server := range servers {
			address := cmp.Or(config.Server.Address, byName[server].address, server)
			if server == name {
				address = "127.0.0.1" // depends on no name and no interface
			}
			h.ServerAddresses = append(h.ServerAddresses, address)
		}
		if !h.Server {
			hosts = append(hosts, h)
		}
	}
	return hosts
}

// Failure is what went wrong on one host.
type Failure struct {
	Host  string
	Cause error
}

func (f *Failure) Error() string { return f.Host + ": " + f.Cause.Error() }
func (f *Failure) Unwrap() error { return f.Cause }

// MarshalJSON writes the cause as text.
func (f *Failure) MarshalJSON() ([]byte, error) {
	return json.Marshal(struct {
		Host  string `json:"host"`
		Cause string `json:"cause"`
	}{f.Host, f.Cause.Error()})
}

// each works on the hosts in parallel, and returns the failures in the hosts' order.
func each(hosts []*host, work func(*host) error) (failures []*Failure) {
	var group errgroup.Group
	group.SetLimit(atOnce)
	errs := make([]error, len(hosts))
	for i, h := range hosts {
		group.Go(func() error {
			errs[i] = work(h)
			return nil
		})
	}
	_ = group.Wait()
	for i, err := range errs {
		if err != nil {
			failures = append(failures, &Failure{hosts[i].Name, err})
		}
	}
	return failures
}

func those(hosts []*host, wanted func(*host) bool) []*host {
	return slices.DeleteFunc(slices.Clone(hosts), func(h *host) bool { return !wanted(h) })
}

func joined(failures []*Failure) (err error) {
	for _, f := range failures {
		err = errors.Join(err, f)
	}
	return err
}
