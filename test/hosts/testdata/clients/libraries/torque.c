/* The calls of Open OnDemand's TORQUE adapter (ood_core 0.31.1), then the other calls, then bad arguments. */
#include <dlfcn.h>
#include <limits.h>
#include <pbs_ifl.h>
#include <unistd.h>

#include "check.h"

static int c;

static const char *last_error(void) { return pbs_geterrmsg(c) ? pbs_geterrmsg(c) : "no error"; }

/* The adapter connects for each call, and reads and clears pbs_errno only once it has disconnected. */
#define ADAPTER(call, code) \
	do { \
		c = pbs_connect("lab"); \
		CHECK(c > 0); \
		call; \
		CHECK(pbs_disconnect(c) == 0); \
		CHECK(pbs_errno == (code)); \
		pbs_errno = 0; \
	} while (0)

static const char *value(struct batch_status *s, const char *name, const char *resource) {
	for (struct attrl *a = s ? s->attribs : NULL; a; a = a->next) {
		if (SAME(a->name, name) && (resource ? SAME(a->resource, resource) : !a->resource))
			return a->value;
	}
	return NULL;
}

static int count_and_free(struct batch_status *list) {
	int n = 0;
	for (struct batch_status *s = list; s; s = s->next)
		n++;
	pbs_statfree(list);
	return n;
}

static int has(const char *id, const char *name, const char *want) {
	struct attrl wanted = {.name = (char *)name};
	struct batch_status *s;
	ADAPTER(s = pbs_statjob(c, id, &wanted, NULL), 0);
	int same = SAME(value(s, name, NULL), want) && !s->attribs->next;
	pbs_statfree(s);
	return same;
}

static void await(const char *id, const char *name, const char *want) {
	while (!has(id, name, want))
		usleep(20000);
}

static void await_file(const char *path) {
	while (access(path, F_OK) != 0)
		usleep(20000);
}

static void as_the_adapter(void) {
	const char *bound[] = {"pbs_errno", "pbs_server", "pbs_strerror", "pbs_default", "pbs_connect", "pbs_disconnect",
		"pbs_deljob", "pbs_holdjob", "pbs_rlsjob", "pbs_statfree", "pbs_statjob", "pbs_statnode", "pbs_statque",
		"pbs_statserver", "pbs_selstat", "pbs_submit"};
	void *library = dlopen("libtorque.so", RTLD_LAZY);
	for (size_t i = 0; i < sizeof bound / sizeof *bound; i++)
		CHECK(library && dlsym(library, bound[i]));

	struct batch_status *s;
	ADAPTER(s = pbs_statjob(c, "", NULL, NULL), 0);
	CHECK(!s && SAME(pbs_server, "lab") && SAME(pbs_default(), "lab"));
	CHECK(system("echo sleep 600 | PBS_DEFAULT=lab qsub -h -r n -N ood -A proj -l walltime=00:10:00 -j oe -l nodes=1:ppn=2") == 0);
	CHECK(system("echo true | qsub -h -t 1-3") == 0);

	ADAPTER(s = pbs_statjob(c, "0.lab", NULL, NULL), 0);
	CHECK(SAME(s->name, "0.lab") && !s->next && SAME(value(s, "Job_Name", NULL), "ood") && SAME(value(s, "Account_Name", NULL), "proj"));
	CHECK(SAME(value(s, "Resource_List", "walltime"), "00:10:00") && SAME(value(s, "Resource_List", "nodect"), "1"));
	CHECK(atol(value(s, "ctime", NULL)) > 1700000000 && strncmp(value(s, "Job_Owner", NULL), "root@", 5) == 0);
	pbs_statfree(s);
	ADAPTER(s = pbs_statjob(c, "1[].lab", NULL, NULL), 0);
	CHECK(SAME(s->name, "1[1].lab") && count_and_free(s) == 3);

	struct attropl owners = {NULL, "User_List", "", "nobody,root", EQ};
	ADAPTER(s = pbs_selstat(c, &owners, NULL), 0);
	CHECK(count_and_free(s) == 4);
	owners.value = "nobody";
	ADAPTER(s = pbs_selstat(c, &owners, NULL), 0);
	CHECK(!s);

	ADAPTER(pbs_rlsjob(c, "0.lab", "u", NULL), 0);
	await("0.lab", "job_state", "R");
	ADAPTER(s = pbs_statjob(c, "0.lab", NULL, NULL), 0);
	CHECK(strstr(value(s, "exec_host", NULL), "/0-1") && value(s, "resources_used", "walltime") && value(s, "start_time", NULL));
	pbs_statfree(s);
	CHECK(system("echo true | qsub -W depend=afterany:0.lab -a 209901010000.00") == 0);
	ADAPTER(pbs_holdjob(c, "2.lab", "u", NULL), 0);
	CHECK(has("2.lab", "Hold_Types", "su"));
	ADAPTER(pbs_deljob(c, "0.lab", NULL), 0);
	await("0.lab", "job_state", "C");
	ADAPTER(pbs_deljob(c, "0.lab", NULL), PBSE_BADSTATE);
	ADAPTER(pbs_statjob(c, "99.lab", NULL, NULL), PBSE_UNKJOBID);
	ADAPTER(pbs_holdjob(c, "99.lab", "u", NULL), PBSE_UNKJOBID);
	CHECK(SAME(pbs_strerror(PBSE_UNKJOBID), "Unknown Job Id Error"));

	ADAPTER(s = pbs_statserver(c, NULL, NULL), 0);
	CHECK(SAME(value(s, "default_queue", NULL), "batch") && count_and_free(s) == 1);
	ADAPTER(s = pbs_statque(c, "", NULL, NULL), 0);
	CHECK(SAME(s->name, "batch") && count_and_free(s) == 1);
	ADAPTER(s = pbs_statnode(c, "", NULL, NULL), 0);
	CHECK(SAME(value(s, "np", NULL), "2") && count_and_free(s) == 2);
}

static void other_calls(void) {
	struct attropl walltime = {NULL, ATTR_l, "walltime", "600", SET};
	struct attropl variables = {&walltime, ATTR_v, NULL, "WORD=hello", SET};
	struct attropl hold = {&variables, ATTR_h, NULL, USER_HOLD, SET};
	char *id;
	ADAPTER(id = pbs_submit(c, &hold, "job.sh", "batch@lab", NULL), 0);
	CHECK(SAME(id, "3.lab") && has(id, ATTR_N, "job.sh"));
	struct attrl release = {NULL, ATTR_h, NULL, NO_HOLD, SET};
	struct attrl name = {&release, ATTR_N, NULL, "renamed", SET};
	ADAPTER(pbs_movejob(c, id, "nowhere", NULL), PBSE_UNKQUE);
	ADAPTER(pbs_alterjob(c, id, &name, NULL), 0);
	CHECK(has(id, ATTR_N, "renamed"));
	await_file("hello");

	struct attropl running = {NULL, ATTR_state, NULL, "RE", EQ};
	struct attropl longer = {&running, ATTR_l, "walltime", "5:00", GT};
	char **ids;
	ADAPTER(ids = pbs_selectjob(c, &longer, NULL), 0);
	CHECK(SAME(ids[0], id) && !ids[1]);
	free(ids);

	CHECK(unlink("hello") == 0);
	ADAPTER(pbs_rerunjob(c, id, NULL), 0);
	await_file("hello");
	await(id, "start_count", "2");
	ADAPTER(pbs_sigjob(c, id, "nonsense", NULL), PBSE_UNKSIG);
	ADAPTER(pbs_sigjob(c, id, "SIGUSR1", NULL), 0);
	await(id, ATTR_state, "C");
	CHECK(has(id, ATTR_exitstat, "7"));
	free(id);

	ADAPTER(pbs_deljob(c, "1[]", ARRAY_RANGE), PBSE_BAD_ARRAY_REQ);
	ADAPTER(pbs_deljob(c, "1[]", ARRAY_RANGE "2"), 0);
	CHECK(has("1[1]", ATTR_state, "H") && has("1[2]", ATTR_state, "C"));
}

static void bad_arguments(void) {
	CHECK(pbs_connect("other") == -PBSE_SERVER_NOT_FOUND);
	int closed[] = {INT_MIN, -1, 0, 7, 1025, INT_MAX};
	for (size_t i = 0; i < sizeof closed / sizeof *closed; i++) {
		CHECK(!pbs_statjob(closed[i], NULL, NULL, NULL) && pbs_errno == PBSE_IVALREQ);
		CHECK(pbs_deljob(closed[i], "2", NULL) == PBSE_IVALREQ && pbs_disconnect(closed[i]) != 0 && pbs_strerror(closed[i]));
	}
	pbs_statfree(NULL);
	ADAPTER(pbs_deljob(c, NULL, NULL), PBSE_UNKJOBID);
	ADAPTER(pbs_deljob(c, "all", NULL), PBSE_UNKJOBID);
	ADAPTER(pbs_rerunjob(c, "\xff%s\n", NULL), PBSE_UNKJOBID);
	ADAPTER(pbs_sigjob(c, "2", NULL, NULL), PBSE_UNKSIG);
	ADAPTER(pbs_holdjob(c, "2", "?", NULL), PBSE_BADATVAL);
	ADAPTER(pbs_alterjob(c, "2", NULL, NULL), PBSE_IVALREQ);
	ADAPTER(pbs_submit(c, NULL, NULL, NULL, NULL), PBSE_IVALREQ);
	ADAPTER(pbs_submit(c, NULL, "missing.sh", NULL, NULL), PBSE_IVALREQ);
	CHECK(strstr(last_error(), "missing.sh"));
	ADAPTER(pbs_statnode(c, "n9", NULL, NULL), PBSE_UNKNODE);
	ADAPTER(pbs_statque(c, "nowhere", NULL, NULL), PBSE_UNKQUE);

	struct attropl empty = {0};
	struct attropl size = {NULL, ATTR_l, "mem", "lots", EQ};
	struct attropl nobody = {NULL, ATTR_u, NULL, NULL, EQ};
	ADAPTER(pbs_submit(c, &empty, "job.sh", NULL, NULL), PBSE_NOATTR);
	ADAPTER(pbs_submit(c, &size, "job.sh", NULL, NULL), PBSE_BADATVAL);
	ADAPTER(pbs_selstat(c, &empty, NULL), PBSE_BADATVAL);
	ADAPTER(pbs_selstat(c, &size, NULL), PBSE_BADATVAL);
	ADAPTER(pbs_selectjob(c, &nobody, NULL), PBSE_BADATVAL);
	static char large[1 << 16];
	struct attropl circle = {&circle, ATTR_N, NULL, memset(large, 'x', sizeof large - 1), EQ};
	ADAPTER(pbs_selstat(c, &circle, NULL), PBSE_IVALREQ);

	setenv("TORSION_SOCKET", "missing.sock", 1);
	CHECK(pbs_connect(NULL) == -PBSE_NOSERVER && !pbs_default());
}

int main(void) {
	as_the_adapter();
	other_calls();
	bad_arguments();
	puts("libtorque passed");
	return 0;
}
