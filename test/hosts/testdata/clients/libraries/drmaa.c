/* Bad arguments, and a program that is hard on a library: threads, forks, signals and closed streams. */
#include <drmaa.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static _Thread_local char diagnosis[DRMAA_ERROR_STRING_BUFFER];
#define D diagnosis, sizeof diagnosis
#define OK(call) CHECK((call) == DRMAA_ERRNO_SUCCESS)
#define INVALID(call) CHECK((call) == DRMAA_ERRNO_INVALID_ARGUMENT)

static const char *last_error(void) { return diagnosis; }

static drmaa_job_template_t *shell(const char *script, const char *state) {
	drmaa_job_template_t *jt;
	const char *arguments[] = {"-c", script, NULL};
	OK(drmaa_allocate_job_template(&jt, D));
	OK(drmaa_set_attribute(jt, DRMAA_REMOTE_COMMAND, "sh", D));
	OK(drmaa_set_attribute(jt, DRMAA_JS_STATE, state, D));
	OK(drmaa_set_vector_attribute(jt, DRMAA_V_ARGV, arguments, D));
	return jt;
}

static void submit(char id[64], const char *script, const char *state) {
	drmaa_job_template_t *jt = shell(script, state);
	OK(drmaa_run_job(id, 64, jt, D));
	OK(drmaa_delete_job_template(jt, D));
}

static void run_one(void) {
	char id[64];
	int status, code;
	drmaa_attr_values_t *usage;
	submit(id, "exit 3", DRMAA_SUBMISSION_STATE_ACTIVE);
	OK(drmaa_wait(id, NULL, 0, &status, DRMAA_TIMEOUT_WAIT_FOREVER, &usage, D));
	drmaa_release_attr_values(usage);
	OK(drmaa_wexitstatus(&code, status, D));
	CHECK(code == 3);
}

static void without_a_session(void) {
	drmaa_job_template_t *jt;
	const char *all[] = {DRMAA_JOB_IDS_SESSION_ALL, NULL};
	int n;
	CHECK(drmaa_allocate_job_template(&jt, NULL, 99) == DRMAA_ERRNO_NO_ACTIVE_SESSION);
	CHECK(drmaa_job_ps("0", &n, D) == DRMAA_ERRNO_NO_ACTIVE_SESSION);
	CHECK(drmaa_wait("0", NULL, 0, NULL, 0, NULL, D) == DRMAA_ERRNO_NO_ACTIVE_SESSION);
	CHECK(drmaa_synchronize(all, 0, 1, D) == DRMAA_ERRNO_NO_ACTIVE_SESSION);
	CHECK(drmaa_exit(diagnosis, 0) == DRMAA_ERRNO_NO_ACTIVE_SESSION);
	char tiny[3];
	CHECK(drmaa_init("other", tiny, sizeof tiny) == DRMAA_ERRNO_INVALID_CONTACT_STRING && strlen(tiny) == 2);
}

static void bad_arguments(void) {
	char text[64];
	int n;
	const char *none[] = {NULL};
	const char *unknown[] = {"999999", NULL};
	drmaa_job_ids_t *ids;
	drmaa_attr_values_t *values;
	drmaa_job_template_t *jt = shell("true", DRMAA_SUBMISSION_STATE_HOLD);
	CHECK(drmaa_init(NULL, D) == DRMAA_ERRNO_ALREADY_ACTIVE_SESSION);
	INVALID(drmaa_allocate_job_template(NULL, D));
	INVALID(drmaa_delete_job_template(NULL, D));
	INVALID(drmaa_set_attribute(NULL, DRMAA_WD, "/", D));
	INVALID(drmaa_set_attribute(jt, NULL, "/", D));
	INVALID(drmaa_set_attribute(jt, DRMAA_WD, NULL, D));
	INVALID(drmaa_set_attribute(jt, DRMAA_V_ARGV, "x", D));
	INVALID(drmaa_set_attribute(jt, DRMAA_DEADLINE_TIME, "10:00", D));
	CHECK(drmaa_set_attribute(jt, DRMAA_JOIN_FILES, "maybe", D) == DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE);
	CHECK(drmaa_set_attribute(jt, DRMAA_START_TIME, "25:00", D) == DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT);
	INVALID(drmaa_set_vector_attribute(jt, DRMAA_V_ENV, NULL, D));
	INVALID(drmaa_set_vector_attribute(jt, DRMAA_WD, none, D));
	INVALID(drmaa_get_attribute(jt, DRMAA_WD, NULL, 9, D));
	INVALID(drmaa_get_attribute(jt, DRMAA_WD, text, 0, D));
	INVALID(drmaa_get_vector_attribute(NULL, DRMAA_V_ENV, &values, D));
	INVALID(drmaa_get_vector_attribute(jt, DRMAA_V_ENV, NULL, D));
	INVALID(drmaa_get_attribute_names(NULL, D));
	INVALID(drmaa_run_job(NULL, 9, jt, D));
	INVALID(drmaa_run_job(text, sizeof text, NULL, D));
	INVALID(drmaa_run_job(text, 2, jt, D));
	INVALID(drmaa_run_bulk_jobs(NULL, jt, 1, 2, 1, D));
	INVALID(drmaa_run_bulk_jobs(&ids, jt, 1, 2, 0, D));
	INVALID(drmaa_run_bulk_jobs(&ids, jt, 2, 1, 1, D));
	INVALID(drmaa_run_bulk_jobs(&ids, jt, INT_MIN, INT_MAX, 1, D));
	INVALID(drmaa_run_bulk_jobs(&ids, jt, 1, 900000000, 1, D));
	INVALID(drmaa_control(NULL, DRMAA_CONTROL_HOLD, D));
	INVALID(drmaa_control("0", 99, D));
	CHECK(drmaa_control("all", DRMAA_CONTROL_TERMINATE, D) == DRMAA_ERRNO_INVALID_JOB);
	INVALID(drmaa_job_ps("0", NULL, D));
	CHECK(drmaa_job_ps("", &n, D) == DRMAA_ERRNO_INVALID_JOB);
	INVALID(drmaa_wait(NULL, NULL, 0, NULL, 0, NULL, D));
	INVALID(drmaa_wait("0", NULL, 0, NULL, LONG_MIN, NULL, D));
	CHECK(drmaa_wait("999999", NULL, 0, NULL, LONG_MAX, NULL, D) == DRMAA_ERRNO_INVALID_JOB);
	CHECK(drmaa_wait("", NULL, 0, NULL, -1, NULL, D) == DRMAA_ERRNO_INVALID_JOB);
	INVALID(drmaa_synchronize(NULL, 0, 0, D));
	CHECK(drmaa_synchronize(unknown, -1, 1, D) == DRMAA_ERRNO_INVALID_JOB);
	OK(drmaa_synchronize(none, -1, 1, D));
	INVALID(drmaa_wifexited(NULL, 0, D));
	INVALID(drmaa_wtermsig(NULL, 9, 0, D));
	OK(drmaa_wtermsig(text, 1, -1, D));
	INVALID(drmaa_version(NULL, NULL, D));
	INVALID(drmaa_get_contact(NULL, 9, D));
	INVALID(drmaa_get_DRM_system(NULL, 9, D));
	INVALID(drmaa_get_next_job_id(NULL, text, sizeof text));
	INVALID(drmaa_get_num_attr_names(NULL, &n));
	drmaa_release_job_ids(NULL);
	CHECK(drmaa_strerror(INT_MIN) && drmaa_strerror(INT_MAX));
	OK(drmaa_delete_job_template(jt, D));
	INVALID(drmaa_delete_job_template(jt, D));
	INVALID(drmaa_run_job(text, sizeof text, jt, D));
}

static void *wait_for_any(void *code) {
	*(int *)code = drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, DRMAA_TIMEOUT_WAIT_FOREVER, NULL, D);
	return NULL;
}

/* The session has a held job. A wait sees a job that is submitted meanwhile, and the session's end. */
static void waits_follow_the_session(void) {
	pthread_t thread;
	char id[64];
	int code;
	CHECK(pthread_create(&thread, NULL, wait_for_any, &code) == 0);
	CHECK(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 1, NULL, D) == DRMAA_ERRNO_EXIT_TIMEOUT);
	submit(id, "true", DRMAA_SUBMISSION_STATE_ACTIVE);
	CHECK(pthread_join(thread, NULL) == 0 && code == DRMAA_ERRNO_SUCCESS);
	CHECK(pthread_create(&thread, NULL, wait_for_any, &code) == 0);
	CHECK(drmaa_wait(id, NULL, 0, NULL, 0, NULL, D) == DRMAA_ERRNO_INVALID_JOB);
	CHECK(drmaa_wait(DRMAA_JOB_IDS_SESSION_ANY, NULL, 0, NULL, 0, NULL, D) == DRMAA_ERRNO_EXIT_TIMEOUT);
	OK(drmaa_exit(D));
	CHECK(pthread_join(thread, NULL) == 0 && code == DRMAA_ERRNO_NO_ACTIVE_SESSION);
	OK(drmaa_init("lab", D));
}

static atomic_int working;

static void *work(void *unused) {
	for (int i = 0; i < 3; i++)
		run_one();
	working--;
	return unused;
}

/* with_threads forks while threads make calls. Each child takes the library's lock, and then lingers with the sockets. */
static void with_threads(void) {
	pthread_t threads[4];
	int alive[2];
	CHECK(pipe(alive) == 0);
	working = 4;
	for (int i = 0; i < 4; i++)
		CHECK(pthread_create(&threads[i], NULL, work, NULL) == 0);
	int forks = 0;
	int done[2];
	CHECK(pipe(done) == 0);
	for (; working > 0 && forks < 20; forks++) {
		char contact[64];
		if (fork() == 0) {
			close(alive[1]);
			drmaa_get_contact(contact, sizeof contact, NULL, 0);
			_exit(write(done[1], contact, 1) != 1 || read(alive[0], contact, 1) != 0);
		}
		usleep(5000);
	}
	for (int i = 0; i < 4; i++)
		CHECK(pthread_join(threads[i], NULL) == 0);
	for (char letter; forks > 0;) {
		if (read(done[0], &letter, 1) == 1 && letter == 'l')
			forks--;
	}
	close(alive[1]);
}

static void reap(int signal) {
	(void)signal;
	int saved = errno;
	while (waitpid(-1, NULL, WNOHANG) > 0)
		continue;
	errno = saved;
}

int main(void) {
	without_a_session();
	OK(drmaa_init(NULL, D));
	bad_arguments();
	waits_follow_the_session();
	CHECK(waitpid(-1, NULL, WNOHANG) == -1); /* no helper is left, not even as a zombie */

	int status;
	if (fork() == 0) { /* a daemon goes on with the session */
		for (int fd = 0; fd < 64; fd++)
			close(fd);
		run_one();
		_exit(0);
	}
	CHECK(wait(&status) > 0 && status == 0);

	signal(SIGCHLD, SIG_IGN);
	with_threads();

	struct sigaction reaper = {.sa_handler = reap}; /* without SA_RESTART */
	struct itimerval often = {{0, 2000}, {0, 2000}};
	sigaction(SIGCHLD, &reaper, NULL);
	sigaction(SIGALRM, &reaper, NULL);
	setitimer(ITIMER_REAL, &often, NULL);
	run_one();
	with_threads();
	setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);

	OK(drmaa_exit(D));
	puts("libdrmaa passed");
	return 0;
}
