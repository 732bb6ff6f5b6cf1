/* Torsion's libtorque.so: the client calls of TORQUE. Link with -ltorque. */
#ifndef TORSION_PBS_IFL_H
#define TORSION_PBS_IFL_H

#include "pbs_error.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Attributes, by the names that qstat -f and pbsnodes show. */
#define ATTR_a "Execution_Time"
#define ATTR_c "Checkpoint"
#define ATTR_e "Error_Path"
#define ATTR_g "group_list"
#define ATTR_h "Hold_Types"
#define ATTR_j "Join_Path"
#define ATTR_k "Keep_Files"
#define ATTR_l "Resource_List"
#define ATTR_m "Mail_Points"
#define ATTR_o "Output_Path"
#define ATTR_p "Priority"
#define ATTR_q "destination"
#define ATTR_r "Rerunable"
#define ATTR_t "job_array_request"
#define ATTR_u "User_List"
#define ATTR_v "Variable_List"
#define ATTR_A "Account_Name"
#define ATTR_M "Mail_Users"
#define ATTR_N "Job_Name"
#define ATTR_S "Shell_Path_List"
#define ATTR_args "job_arguments"
#define ATTR_ctime "ctime"
#define ATTR_comment "comment"
#define ATTR_depend "depend"
#define ATTR_egroup "egroup"
#define ATTR_etime "etime"
#define ATTR_euser "euser"
#define ATTR_exechost "exec_host"
#define ATTR_exitstat "exit_status"
#define ATTR_init_work_dir "init_work_dir"
#define ATTR_mtime "mtime"
#define ATTR_name "Job_Name"
#define ATTR_owner "Job_Owner"
#define ATTR_qtime "qtime"
#define ATTR_queue "queue"
#define ATTR_server "server"
#define ATTR_session "session_id"
#define ATTR_stagein "stagein"
#define ATTR_stageout "stageout"
#define ATTR_start_time "start_time"
#define ATTR_state "job_state"
#define ATTR_submit_host "submit_host"
#define ATTR_umask "umask"
#define ATTR_used "resources_used"
#define ATTR_NODE_jobs "jobs"
#define ATTR_NODE_note "note"
#define ATTR_NODE_np "np"
#define ATTR_NODE_ntype "ntype"
#define ATTR_NODE_properties "properties"
#define ATTR_NODE_state "state"
#define ATTR_NODE_status "status"

#define USER_HOLD "u"
#define OTHER_HOLD "o"
#define SYSTEM_HOLD "s"
#define NO_HOLD "n"

/* What extend may begin with. Any other text for pbs_deljob is a message to the job's owner. */
#define ARRAY_RANGE "array_range=" /* delete, hold, release or alter only these elements */
#define DELDELAY "deldelay="       /* seconds between TERM and KILL */
#define DELPURGE "delpurge="       /* qdel -p */
#define RERUNFORCE "force"

/* Only a selection reads an operator, and only those from EQ to LT. */
enum batch_op { SET, UNSET, INCR, DECR, EQ, NE, GE, GT, LE, LT, DFLT, MERGE, INCR_OLD };

struct attrl {
	struct attrl *next;
	char *name;
	char *resource; /* NULL unless the attribute is a list of resources */
	char *value;
	enum batch_op op;
};

struct attropl {
	struct attropl *next;
	char *name;
	char *resource;
	char *value;
	enum batch_op op;
};

struct batch_status {
	struct batch_status *next;
	char *name;
	struct attrl *attribs;
	char *text;
};

/* The server's name, once a connection has been made. */
extern char *pbs_server;

/* The server's name, or NULL if it does not answer. Do not free it. */
char *pbs_default(void);
/* Returns a connection, or minus the error. The server may be NULL. */
int pbs_connect(const char *server);
int pbs_disconnect(int connection);
/* The cause of this thread's last failure, if that was on this connection. Do not free it. */
char *pbs_geterrmsg(int connection);

/* These return a list for pbs_statfree. NULL is an error if pbs_errno is not 0, and else an empty list.
 * An id that is NULL or empty means every object, and so it is with the attributes wanted. */
struct batch_status *pbs_statjob(int connection, const char *id, const struct attrl *wanted, const char *extend);
struct batch_status *pbs_statnode(int connection, const char *id, const struct attrl *wanted, const char *extend);
struct batch_status *pbs_statque(int connection, const char *id, const struct attrl *wanted, const char *extend);
struct batch_status *pbs_statserver(int connection, const struct attrl *wanted, const char *extend);
struct batch_status *pbs_selstat(int connection, const struct attropl *criteria, const char *extend);
void pbs_statfree(struct batch_status *status);

/* These return NULL after an error. Give the result to free, once. The ids of a selection end with NULL. */
char **pbs_selectjob(int connection, const struct attropl *criteria, const char *extend);
char *pbs_submit(int connection, const struct attropl *attributes, const char *script, const char *destination, const char *extend);

/* These return 0 or the error. */
int pbs_alterjob(int connection, const char *id, const struct attrl *attributes, const char *extend);
int pbs_deljob(int connection, const char *id, const char *extend);
int pbs_holdjob(int connection, const char *id, const char *holds, const char *extend);
int pbs_movejob(int connection, const char *id, const char *destination, const char *extend);
int pbs_rerunjob(int connection, const char *id, const char *extend);
int pbs_rlsjob(int connection, const char *id, const char *holds, const char *extend);
int pbs_sigjob(int connection, const char *id, const char *signal, const char *extend);

#ifdef __cplusplus
}
#endif

#endif
