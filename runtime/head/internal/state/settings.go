package state

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/torsion-hpc/torsion/runtime/head/internal/access"
	"github.com/torsion-hpc/torsion/runtime/head/internal/records"
	"github.com/torsion-hpc/torsion/runtime/head/internal/rules"
	"github.com/torsion-hpc/torsion/runtime/head/internal/store"
	"github.com/torsion-hpc/torsion/runtime/internal/link"
	"github.com/torsion-hpc/torsion/runtime/job"
	"github.com/torsion-hpc/torsion/runtime/resource"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// Settings is the configuration in force. It is replaced, never changed.
type Settings struct {
	// Spec has the overrides applied, and the draining queues added.
	Spec     *spec.Spec
	Revision int64 // 0 until there is one
	Changed  time.Time
	Name     string
	// FormerNames are those that the server had before.
	FormerNames []string
	// Draining is the queues that have left the configuration but still have jobs.
	Draining map[string]bool
	Access   *access.Rules

	rules     *rules.Book
	retention Retention
	// moms is the merged settings of the nodes that have their own.
	moms map[*spec.NodeMom]spec.Mom
}

func noSettings(site Site) *Settings {
	return &Settings{
		Spec: &spec.Spec{Queues: map[string]spec.Queue{}}, Draining: map[string]bool{},
		Access: access.NewRules(new(spec.Spec), site.Host, site.RootIsOrdinary),
	}
}

// AnswersTo reports whether a server's name in a job id or destination, which may be empty, means this one.
func (t *Settings) AnswersTo(server string) bool {
	return job.NamesServer(server, append(t.Aliases(), t.Name)...)
}

// Aliases are the other names that the server answers to.
func (t *Settings) Aliases() []string { return slices.Concat(t.Spec.Server.Hosts, t.FormerNames) }

func (t *Settings) keepCompleted(queue string) time.Duration {
	return cmp.Or(t.Spec.Queues[queue].KeepCompleted, &t.Spec.Server.KeepCompleted).Std()
}

// LongestListed is the longest that any finished job stays in qstat.
func (t *Settings) LongestListed() time.Duration {
	keep := t.keepCompleted("")
	for name := range t.Spec.Queues {
		keep = max(keep, t.keepCompleted(name))
	}
	return keep
}

// KeepHistory is how long the store keeps a finished job.
func (t *Settings) KeepHistory() time.Duration {
	return max(t.Spec.Server.KeepHistory.Std(), t.LongestListed())
}

// KeepHistoryAt is KeepHistory, but longer for a while after the setting has gone with the end of a file.
func (t *Settings) KeepHistoryAt(now time.Time) time.Duration {
	if now.Before(t.retention.Until) {
		return max(t.KeepHistory(), t.retention.Keep)
	}
	return t.KeepHistory()
}

func (t *Settings) killDelay(j *job.Job) resource.Duration {
	return t.boundDelay(j, *cmp.Or(j.KillDelay, t.Spec.Queues[j.Queue].KillDelay, &t.Spec.Server.KillDelay))
}

// adopt brings a checked configuration into force. It disturbs no job: a node or
// queue that it leaves out stays, draining, until its jobs are done.
func (s *State) adopt(config *spec.Spec, revision int64, changed time.Time) {
	old, inForce := s.Settings, *config
	inForce.Queues = map[string]spec.Queue{}
	maps.Copy(inForce.Queues, config.Queues)
	t := &Settings{
		Spec: &inForce, Revision: revision, Changed: changed,
		Name:      cmp.Or(config.Server.Name, s.Site.Host),
		Draining:  map[string]bool{},
		Access:    access.NewRules(config, s.Site.Host, s.Site.RootIsOrdinary),
		retention: s.Config.Retention,
		moms:      mergeMoms(config),
	}
	s.Config.Names = withName(s.Config.Names, t.Name)
	t.FormerNames = s.Config.Names[:max(0, len(s.Config.Names)-1)]
	for _, name := range slices.Sorted(maps.Keys(old.Spec.Queues)) {
		q := old.Spec.Queues[name]
		if _, kept := config.Queues[name]; !kept {
			q.Enabled = false
			inForce.Queues[name], t.Draining[name] = q, true
			if !old.Draining[name] {
				s.write(store.Put(records.DrainingPrefix+name, q))
			}
		} else if old.Draining[name] {
			s.write(store.Delete(records.DrainingPrefix + name))
		}
	}
	t.rules = rules.New(&inForce)
	s.Settings = t
	s.NextNumber = max(s.NextNumber, config.Server.NextJobNumber)
	s.adoptPower(old.Spec, config)
	s.adoptHosts(config)
	s.retireDrained()
	s.queueConfigs()
	s.policyReconfigured()
	s.reroute, s.reschedule = true, true
}

func (s *State) momConfig(h *Host) *link.Config {
	config := s.Settings.Spec
	silence := config.Server.NodeDownAfter.Std()
	keepOutput := config.Server.KeepHistory.Std()
	if r := s.Settings.retention; s.now.Before(r.Until) {
		keepOutput = max(keepOutput, r.Keep)
	}
	c := &link.Config{
		Revision: s.Settings.Revision, Server: s.Name(), Node: withoutMom(h.Node), Usecp: config.UsecpOf(h.Node), Mom: s.Settings.momOf(h.Node),
		BeatEvery: silence / 4, Silence: silence, KeepOutput: keepOutput,
		Memo: s.memoOf(h),
	}
	if h.Node != nil && h.Node.GPUs == spec.AutoGPUs {
		c.Node = new(*c.Node)
		c.Node.GPUs = 0
		c.AutoGPUs = true
	}
	return c
}

func (s *State) retireDrained() {
	if !s.loaded {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(s.Settings.Draining)) {
		s.retireQueue(name)
	}
	for _, h := range slices.Collect(s.Hosts()) {
		s.retireHost(h)
	}
}

func (s *State) retireQueue(name string) {
	if !s.Settings.Draining[name] || s.loads[load{queue: name}] > 0 {
		return
	}
	s.changeQueues(func(queues map[string]spec.Queue, draining map[string]bool) {
		delete(queues, name)
		delete(draining, name)
	})
	s.write(store.Delete(records.DrainingPrefix + name))
}

func (s *State) changeQueues(change func(queues map[string]spec.Queue, draining map[string]bool)) {
	t, config := *s.Settings, *s.Settings.Spec
	t.Spec = &config
	t.Draining = maps.Clone(t.Draining)
	config.Queues = maps.Clone(config.Queues)
	change(config.Queues, t.Draining)
	s.Settings = &t
}
