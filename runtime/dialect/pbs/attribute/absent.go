package attribute

import (
	"slices"
	"strings"

	"github.com/torsion-hpc/torsion/runtime/api"
)

func among(name, names string) bool { return slices.Contains(strings.Fields(names), name) }

// obsolete says why an attribute of TORQUE needs no counterpart, or is "".
func (o Object) obsolete(name, value string) string {
	on, _ := ParseFlag(value)
	off := !on && value != "" // unsetting asks for neither
	switch {
	case o == Node && among(name, "mom_service_port mom_manager_port"):
		return "moms dial the server and listen on no port"
	case o == Node && name == "power_state" && strings.EqualFold(value, "running"),
		o == Node && name == "num_node_boards" && value == "1":
		return "every node is like that"
	case o == Queue && name == "acl_group_sloppy" && !off:
		return "every group of a user counts for acl_groups"
	case o != Server:
		return ""
	case among(name, "scheduler_iteration node_pack"):
		return "jobs are scheduled when something changes, by the scheduler's own settings"
	case among(name, "node_check_rate node_ping_rate job_stat_rate poll_jobs mom_job_sync job_sync_timeout"):
		return "moms report by themselves; server.nodeDownAfter says when a silent one is down"
	case strings.HasPrefix(name, "log_") || strings.HasPrefix(name, "job_log_") || among(name, "record_job_info record_job_script"):
		return "the daemons log to the journal, and tracejob has each job's events"
	case strings.HasPrefix(name, "timeout_for_") || strings.HasSuffix(name, "_threads") ||
		among(name, "tcp_timeout tcp_incoming_timeout job_start_timeout job_force_cancel_time thread_idle_seconds lock_file lock_file_update_time lock_file_check_time"):
		return "the server needs no such tuning"
	case among(name, "acl_hosts acl_host_enable authorized_users"):
		return "only declared hosts can connect, by certificate, and users submit from submit_hosts"
	case among(name, "moab_array_compatible note_append_on_error down_on_error nppcu disable_server_id_check server_name use_jobs_subdirs legacy_vmem clone_batch_size clone_batch_delay display_job_server_suffix"):
		return "Torsion has no such switch"
	case name == "acl_user_enable" && !on:
		return "the server admits every user; queues have access lists"
	}
	return ""
}

// absent is the refusal of an attribute that cannot be set.
func (o Object) absent(name string) error {
	kind, _, _ := strings.Cut(name, ".")
	switch {
	case among(kind, "total_jobs state_count mtime resources_assigned server_state pbs_version status jobs net_counter"):
		return api.Errorf(api.ReadOnly, "%s only reports", name)
	case among(kind, "resources_default resources_min resources_max") && kind != name:
		return api.Errorf(api.UnknownResource, "%.80s", name)
	case name == "acl_group_sloppy":
		return api.Errorf(api.BadValue, "acl_group_sloppy is always True: every group of a user counts")
	case kind == "resources_available":
		return api.Errorf(api.UnknownAttribute, "Torsion has no %.80s: use the scheduler's limits in the files", name)
	case o == Server && among(name, "max_running max_user_run max_group_run"):
		return api.Errorf(api.UnknownAttribute, `qmgr has %s only for queues: the files have limits, users."*".limits and groups."*".limits`, name)
	case o == Server && among(name, "acl_users acl_user_enable acl_groups acl_group_enable acl_logic_or max_user_queuable"):
		return api.Errorf(api.UnknownAttribute, "Torsion has %s only for queues", name)
	}
	return api.Errorf(api.UnknownAttribute, "Torsion has no %s attribute %.80q; qmgr -c help lists them", o, name)
}
