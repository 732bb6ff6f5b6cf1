package importer

import (
	"path"
	"strconv"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/dialect/pbs/attribute"
	"github.com/torsion-hpc/torsion/runtime/hostlist"
	"github.com/torsion-hpc/torsion/runtime/spec"
)

// momPoll is the seconds of which $node_check_interval counts multiples, unless $check_poll_time says otherwise.
const momPoll = 45

// momConfig gathers the directives that depend on each other.
type momConfig struct {
	*importer
	check         *Entry
	interval      *Entry
	polls, period int
	triggers      []string // the settings for checks around jobs
}

// readMomConfig reads mom_priv/config.
func (im *importer) readMomConfig() {
	m := momConfig{importer: im, polls: 1, period: momPoll}
	for line := range im.lines(im.MomConfig) {
		if fields := words(line); len(fields) > 0 {
			m.directive(im.entry(im.MomConfig, line.Number, strings.Join(fields, " ")), strings.ToLower(fields[0]), fields[1:])
		}
	}
	for _, trigger := range m.triggers {
		if m.check != nil {
			im.carry(m.interval, set(true, "mom", "healthChecks", "site", trigger))
		}
	}
	switch {
	case m.check != nil && m.polls > 0:
		im.carry(m.interval, set(m.polls*m.period, "mom", "healthChecks", "site", "interval"))
	case m.check != nil:
		m.interval.is(Unsupported, "there is always an interval: the check also runs every minute")
	case m.interval != nil:
		m.interval.is(NoEffect, "there is no $node_check_script")
	}
	if im.MomConfig.Name != "" {
		im.note("Prologue and epilogue scripts in mom_priv are not among the inputs: if the site has any, set mom.prologue and mom.epilogue.")
	}
}

func (m *momConfig) directive(e *Entry, name string, args []string) {
	value := strings.Join(args, " ")
	on, _ := attribute.ParseFlag(value)
	switch name, isDirective := strings.CutPrefix(name, "$"); {
	case !isDirective && (len(args) == 0 && !strings.Contains(name, "[") || among(name, "pbs_server pbsserver")):
		e.is(NoEffect, "a line without $ is no directive, and names no server")
	case !isDirective:
		e.is(Unsupported, "nodes report no such resource, so jobs cannot choose nodes by it; a property can stand in")
	case len(args) == 0:
		e.is(Unreadable, "the value is missing")
	case among(name, "pbsserver headnode"):
		host, _, _ := strings.Cut(strings.ReplaceAll(args[0], ",", ":"), ":")
		m.claims = append(m.claims, claim{e, host, 1})
	case name == "usecp":
		m.readUsecp(e, args)
	case name == "spool_as_final_name" && on:
		m.carry(e, set(true, "mom", "writeInPlace"))
	case name == "tmpdir":
		m.carry(e, set(path.Clean(value), "mom", "tmpDir"))
	case name == "node_check_script" && path.IsAbs(value):
		m.check = e
		m.carry(e, set(value, "mom", "healthChecks", "site", "path"))
	case name == "node_check_script":
		e.is(Unsupported, "nodes are not checked: give mom.healthChecks the script's full path")
	case name == "node_check_interval":
		m.readInterval(e, strings.Split(strings.ToLower(strings.Join(args, "")), ","))
	case name == "check_poll_time":
		if n, err := strconv.Atoi(value); err == nil && n > 0 {
			m.period = n
		}
		e.is(Obsolete, "limits are enforced when they are reached, not by polling")
	case among(name, "ignwalltime ignmem ignvmem igncput spool_as_final_name") && !on,
		name == "source_login_batch" && on, among(name, "cputmult wallmult") && strings.Trim(value, "0.") == "1" && value[0] == '1':
		e.is(Obsolete, "that is how Torsion behaves")
	default:
		otherDirective(e, name)
	}
}

func (m *momConfig) readUsecp(e *Entry, args []string) {
	hosts, from, _ := strings.Cut(args[0], ":")
	if len(args) != 2 || !path.IsAbs(from) || !path.IsAbs(args[1]) {
		e.is(Unreadable, "the form is $usecp HOST:/FROM /TO")
		return
	}
	for host := range strings.SplitSeq(hosts, ",") {
		if err := hostlist.CheckName(strings.ReplaceAll(host, "*", "x")); err != nil {
			e.is(Unreadable, "the host %v", err)
			return
		}
		m.usecp = append(m.usecp, spec.Usecp{Host: host, From: path.Clean(from), To: path.Clean(args[1])})
	}
}

func (m *momConfig) readInterval(e *Entry, items []string) {
	m.interval, m.polls, m.triggers = e, 0, nil
	for _, item := range items {
		if n, err := strconv.ParseUint(item, 10, 20); err == nil {
			m.polls = int(n)
		} else if among(item, "jobstart jobend") {
			m.triggers = append(m.triggers, map[string]string{"jobstart": "atJobStart", "jobend": "atJobEnd"}[item])
		} else {
			e.is(Unreadable, "%.40q is not a number, jobstart or jobend", item)
			m.polls = 1
			return
		}
	}
}

func otherDirective(e *Entry, name string) {
	for _, d := range []struct {
		names   string
		outcome Outcome
		note    string
	}{
		{"logevent loglevel logdir log_directory log_file_max_size log_file_roll_depth log_file_suffix log_keep_days", Obsolete, "moms log to the journal"},
		{"restricted clienthost pbsclient mom_host remote_reconfig alias_server_name configversion", Obsolete, "moms dial the server, and both are known by certificate"},
		{"status_update_time max_conn_timeout_micro_sec timeout max_updates_before_sending rpp_throttle thread_unlink_calls max_join_job_wait_time resend_join_job_wait_time", Obsolete, "moms need no such tuning"},
		{"rcpcmd rcp_cmd", Obsolete, "output that usecp does not cover travels over Torsion's own connections"},
		{"down_on_error", Obsolete, "a node is always down while its health check fails"},
		{"prologalarm", Unsupported, "each hook has its own timeout, 5 minutes unless set, as in mom.prologue.timeout"},
		{"nospool_dir_list", Unsupported, "output reaches its file when the job ends; mom.writeInPlace changes that for every shared folder"},
		{"cputmult wallmult", Unsupported, "times are not scaled, which changes when limits are reached and what accounting records"},
		{"ideal_load max_load auto_ideal_load auto_max_load", Unsupported, "a node takes jobs by its free slots, whatever its load; a health check can take it out"},
		{"ignwalltime ignmem ignvmem igncput", Unsupported, "the limit is enforced, so jobs that pass it now end"},
		{"source_login_batch source_login_interactive job_starter exec_with_exec preexec jobstarter", Unsupported, "every job is started by its owner's login shell"},
		{"job_output_file_umask", Unsupported, "output files get the usual mode, unless the job has -W umask"},
		{
			"enablemomrestart checkpoint_script restart_script checkpoint_interval checkpoint_run_exe remote_checkpoint_dirs varattr xauthpath " +
				"use_smt memory_pressure_threshold memory_pressure_duration reduce_prolog_checks reject_job_submission attempt_to_make_dir " +
				"ext_pwd_retry job_oom_score_adjust mom_oom_immunize job_exit_wait_time cuda_visible_devices jobdirectory_sticky mom_hierarchy_retry_time",
			Unsupported, "Torsion has no counterpart, and behaves as if the line were not there",
		},
	} {
		if among(name, d.names) {
			e.is(d.outcome, "%s", d.note)
			return
		}
	}
	e.is(NoEffect, "$%s is not a known directive, and pbs_mom skips those", name)
}
