/* The session's jobs, and waiting for them. One request covers any number of jobs, and
 * brings back every end that there is, so that later waits often need none. */
#include <limits.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/queue.h>
#include <time.h>
#include <unistd.h>

#include "drmaa_private.h"

/* STATUS_UNKNOWN is the status of a job that the server does not know. */
#define STATUS_UNKNOWN (-1)

struct job {
	char *id;
	enum { UNFINISHED, ENDED, DISPOSED } stage;
	/* own is a job that this session submitted. Only those are in the two queues. */
	bool own;
	int status;
	char *usage; /* a line for each figure */
	TAILQ_ENTRY(job) queue;
};

TAILQ_HEAD(jobs, job);
static struct jobs unfinished = TAILQ_HEAD_INITIALIZER(unfinished);
static struct jobs ended = TAILQ_HEAD_INITIALIZER(ended);
/* tree has every job that the session has submitted or seen end. */
static void *tree;

/* A waiter is a thread whose request must begin anew if the session changes. */
struct waiter {
	int event;
	bool for_any;
	LIST_ENTRY(waiter) link;
};

static LIST_HEAD(, waiter) waiters;

static int by_id(const void *a, const void *b) { return strcmp(((const struct job *)a)->id, ((const struct job *)b)->id); }

static struct job *find_job(const char *id) {
	struct job key = {.id = (char *)id};
	struct job **found = tfind(&key, &tree, by_id);
	return found ? *found : NULL;
}

static void free_job(void *job) {
	free(((struct job *)job)->usage);
	free(job);
}

static struct job *new_job(const char *id) {
	struct job *j = calloc(1, sizeof *j + strlen(id) + 1);
	if (!j)
		return NULL;
	j->id = strcpy((char *)(j + 1), id);
	if (tsearch(j, &tree, by_id))
		return j;
	free(j);
	return NULL;
}

bool adopt_job(const char *id) {
	if (find_job(id)) /* another thread has guessed the id, and seen the end */
		return true;
	struct job *j = new_job(id);
	if (!j)
		return false;
	j->own = true;
	TAILQ_INSERT_TAIL(&unfinished, j, queue);
	return true;
}

void add_unfinished_jobs(struct request *r) {
	struct job *j;
	TAILQ_FOREACH(j, &unfinished, queue)
		add_text(r, j->id);
}

void forget_jobs(void) {
	tdestroy(tree, free_job);
	tree = NULL;
	TAILQ_INIT(&unfinished);
	TAILQ_INIT(&ended);
}

void wake_waiters(bool session_ends) {
	struct waiter *w;
	LIST_FOREACH(w, &waiters, link) {
		if (session_ends || w->for_any)
			eventfd_write(w->event, 1);
	}
}

/* forget_waiters is for the child of a fork, which lacks their threads. */
void forget_waiters(void) { LIST_INIT(&waiters); }

static int note_end(const char *id, int status, const char *usage, DIAGNOSIS) {
	struct job *j = find_job(id);
	if (!j && status == STATUS_UNKNOWN)
		return FAIL(DRMAA_ERRNO_INVALID_JOB, usage);
	if (j && j->stage != UNFINISHED)
		return DRMAA_ERRNO_SUCCESS;
	char *copy = strdup(usage);
	if (copy && !j)
		j = new_job(id);
	if (!copy || !j) {
		free(copy);
		return FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
	}
	j->stage = ENDED;
	j->status = status;
	j->usage = copy;
	if (j->own) {
		TAILQ_REMOVE(&unfinished, j, queue);
		TAILQ_INSERT_TAIL(&ended, j, queue);
	}
	return DRMAA_ERRNO_SUCCESS;
}

static int note_ends(struct answer *a, DIAGNOSIS) {
	for (;;) {
		const char *id = next_text(a);
		const char *status = next_text(a);
		const char *usage = next_text(a);
		if (!usage)
			return DRMAA_ERRNO_SUCCESS;
		int code = note_end(id, atoi(status), usage, diagnosis, diagnosis_size);
		if (code)
			return code;
	}
}

static void dispose_of(struct job *j) {
	if (j->own && j->stage == ENDED)
		TAILQ_REMOVE(&ended, j, queue);
	j->stage = DISPOSED;
	free(j->usage);
	j->usage = NULL;
}

/* A timer counts down one call's timeout. */
struct timer {
	long timeout;
	struct timespec start;
	/* expired is set once a request has run to the end of the time. */
	bool expired;
};

static struct timer start_timer(long timeout) {
	struct timer t = {.timeout = timeout > INT_MAX ? DRMAA_TIMEOUT_WAIT_FOREVER : timeout};
	clock_gettime(CLOCK_MONOTONIC, &t.start);
	return t;
}

/* seconds_left rounds up. */
static long seconds_left(const struct timer *t) {
	if (t->timeout == DRMAA_TIMEOUT_WAIT_FOREVER)
		return t->timeout;
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC, &now);
	long passed = now.tv_sec - t->start.tv_sec - (now.tv_nsec < t->start.tv_nsec);
	return passed < t->timeout ? t->timeout - passed : 0;
}

static struct request wait_request(const char *mode, const struct timer *t) {
	struct request r = new_request("drmaa", "wait");
	add_text(&r, mode);
	add_number(&r, seconds_left(t));
	return r;
}

/* await_ends makes the request and notes what it brings. Hold the lock, which it gives up meanwhile. */
static int await_ends(struct request *r, bool for_any, struct timer *t, DIAGNOSIS) {
	unsigned long number = session();
	/* A last look is not interrupted, so that a wait with a timeout ends however busy other threads are. */
	bool last_look = seconds_left(t) == 0;
	struct waiter w = {.event = eventfd(0, EFD_CLOEXEC), .for_any = for_any && !last_look};
	if (w.event < 0) {
		free(r->bytes);
		return FAIL(DRMAA_ERRNO_INTERNAL_ERROR, "too many files are open");
	}
	/* A thread that was cancelled here would leave its waiter in the list, or the lock held. */
	int cancellable;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	LIST_INSERT_HEAD(&waiters, &w, link);
	unlock();
	struct answer a;
	enum outcome outcome = ask(r, &a, w.event);
	lock();
	LIST_REMOVE(&w, link);
	close(w.event);
	int code = DRMAA_ERRNO_SUCCESS;
	if (session() != number) {
		code = FAIL(DRMAA_ERRNO_NO_ACTIVE_SESSION, "the session ended during the wait");
	} else if (outcome != INTERRUPTED) {
		t->expired = seconds_left(t) == 0;
		code = code_of(outcome, &a, diagnosis, diagnosis_size);
		if (!code)
			code = note_ends(&a, diagnosis, diagnosis_size);
	}
	free_answer(&a);
	pthread_setcancelstate(cancellable, NULL);
	return code;
}

/* await_job finds an ended job that has not been disposed of. Without an id it is any of the session's. */
static int await_job(const char *id, long timeout, struct job **found, DIAGNOSIS) {
	for (struct timer t = start_timer(timeout);;) {
		*found = id ? find_job(id) : TAILQ_FIRST(&ended);
		if (*found && (*found)->stage == ENDED)
			return DRMAA_ERRNO_SUCCESS;
		if (*found && (*found)->stage == DISPOSED)
			return FAIL(DRMAA_ERRNO_INVALID_JOB, "the job has been waited for already");
		if (!id && TAILQ_EMPTY(&unfinished))
			return FAIL(DRMAA_ERRNO_INVALID_JOB, "the session has no job left to wait for");
		if (t.expired)
			return FAIL_PLAINLY(DRMAA_ERRNO_EXIT_TIMEOUT);
		struct request r = wait_request("any", &t);
		if (id)
			add_text(&r, id);
		else
			add_unfinished_jobs(&r);
		int code = await_ends(&r, !id, &t, diagnosis, diagnosis_size);
		if (code)
			return code;
	}
}

static drmaa_attr_values_t *split_usage(const char *lines) {
	drmaa_attr_values_t *usage = calloc(1, sizeof *usage);
	while (usage && *lines) {
		size_t length = strcspn(lines, "\n");
		if (!append(&usage->list, lines, length)) {
			drmaa_release_attr_values(usage);
			return NULL;
		}
		lines += length + (lines[length] != '\0');
	}
	return usage;
}

static int reap(struct job *j, char *id, size_t size, int *status, drmaa_attr_values_t **usage, DIAGNOSIS) {
	if (id && size > 0 && strlen(j->id) >= size)
		return FAIL(DRMAA_ERRNO_INVALID_ARGUMENT, "the job's id does not fit the buffer");
	copy_text(id, size, j->id);
	bool known = j->status != STATUS_UNKNOWN;
	if (usage && known) {
		*usage = split_usage(j->usage);
		if (!*usage)
			return FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
	}
	if (status)
		*status = known ? j->status : UCHAR_MAX;
	dispose_of(j);
	return known ? DRMAA_ERRNO_SUCCESS : FAIL_PLAINLY(DRMAA_ERRNO_NO_RUSAGE);
}

int drmaa_wait(const char *id, char *ended_id, size_t size, int *status, long timeout, drmaa_attr_values_t **usage, DIAGNOSIS) {
	if (usage)
		*usage = NULL;
	if (!id || timeout < DRMAA_TIMEOUT_WAIT_FOREVER)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	if (strcmp(id, DRMAA_JOB_IDS_SESSION_ANY) == 0)
		id = NULL;
	struct job *j = NULL;
	lock();
	int code = session() ? await_job(id, timeout, &j, diagnosis, diagnosis_size) : FAIL_PLAINLY(DRMAA_ERRNO_NO_ACTIVE_SESSION);
	if (!code)
		code = reap(j, ended_id, size, status, usage, diagnosis, diagnosis_size);
	unlock();
	return code;
}

static bool append_jobs(struct list *ids, struct jobs *jobs) {
	struct job *j;
	TAILQ_FOREACH(j, jobs, queue) {
		if (!append_text(ids, j->id))
			return false;
	}
	return true;
}

/* expand replaces DRMAA_JOB_IDS_SESSION_ALL by the jobs that the session has now. */
static bool expand(const char *given[], struct list *ids) {
	bool all = false;
	for (; *given; given++) {
		if (strcmp(*given, DRMAA_JOB_IDS_SESSION_ALL) == 0)
			all = true;
		else if (!append_text(ids, *given))
			return false;
	}
	return !all || (append_jobs(ids, &unfinished) && append_jobs(ids, &ended));
}

static int await_all(const struct list *ids, long timeout, DIAGNOSIS) {
	for (struct timer t = start_timer(timeout);;) {
		struct request r = wait_request("all", &t);
		size_t left = 0;
		for (size_t i = 0; i < ids->count; i++) {
			struct job *j = find_job(ids->items[i]);
			if (!j || j->stage == UNFINISHED) {
				add_text(&r, ids->items[i]);
				left++;
			}
		}
		if (left == 0 || t.expired) {
			free(r.bytes);
			return left == 0 ? DRMAA_ERRNO_SUCCESS : FAIL_PLAINLY(DRMAA_ERRNO_EXIT_TIMEOUT);
		}
		int code = await_ends(&r, false, &t, diagnosis, diagnosis_size);
		if (code)
			return code;
	}
}

int drmaa_synchronize(const char *given[], long timeout, int dispose, DIAGNOSIS) {
	if (!given || timeout < DRMAA_TIMEOUT_WAIT_FOREVER)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	struct list ids = {0};
	int code;
	lock();
	if (!session())
		code = FAIL_PLAINLY(DRMAA_ERRNO_NO_ACTIVE_SESSION);
	else if (!expand(given, &ids))
		code = FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
	else
		code = await_all(&ids, timeout, diagnosis, diagnosis_size);
	for (size_t i = 0; !code && dispose && i < ids.count; i++)
		dispose_of(find_job(ids.items[i]));
	unlock();
	clear_list(&ids);
	return code;
}
