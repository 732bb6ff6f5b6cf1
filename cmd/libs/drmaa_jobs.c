/* Submitting and controlling jobs. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drmaa_private.h"

/* submit frees the request, and adds the new jobs to ids and to the session. */
static int submit(struct request *r, const drmaa_job_template_t *jt, struct list *ids, DIAGNOSIS) {
	unsigned long number;
	int code = begin(&number, diagnosis, diagnosis_size);
	if (!code)
		code = add_template(r, jt, diagnosis, diagnosis_size);
	if (code) {
		free(r->bytes);
		return code;
	}
	struct answer a;
	code = CALL(r, &a);
	lock();
	for (const char *id = next_text(&a); id && !code; id = next_text(&a)) {
		if (!append_text(ids, id) || (session() == number && !adopt_job(id)))
			code = FAIL(DRMAA_ERRNO_NO_MEMORY, "out of memory, after the job was submitted");
	}
	if (ids->count > 0)
		wake_waiters(false);
	unlock();
	if (!code && ids->count == 0)
		code = FAIL_PLAINLY(DRMAA_ERRNO_INTERNAL_ERROR);
	free_answer(&a);
	return code;
}

int drmaa_run_job(char *id, size_t size, const drmaa_job_template_t *jt, DIAGNOSIS) {
	if (!id || size == 0)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	struct request r = new_request("drmaa", "run");
	struct list ids = {0};
	int code = submit(&r, jt, &ids, diagnosis, diagnosis_size);
	if (!code && strlen(ids.items[0]) >= size) {
		/* The start of an id may be the whole of another job's. */
		char text[DRMAA_ERROR_STRING_BUFFER];
		snprintf(text, sizeof text, "job %.300s was submitted, but its id does not fit the buffer", ids.items[0]);
		code = FAIL(DRMAA_ERRNO_INVALID_ARGUMENT, text);
	}
	copy_text(id, size, code ? "" : ids.items[0]);
	clear_list(&ids);
	return code;
}

int drmaa_run_bulk_jobs(drmaa_job_ids_t **ids, const drmaa_job_template_t *jt, int first, int last, int step, DIAGNOSIS) {
	if (!ids)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	*ids = calloc(1, sizeof **ids);
	if (!*ids)
		return FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
	struct request r = new_request("drmaa", "bulk");
	add_number(&r, first);
	add_number(&r, last);
	add_number(&r, step);
	int code = submit(&r, jt, &(*ids)->list, diagnosis, diagnosis_size);
	if (code) {
		drmaa_release_job_ids(*ids);
		*ids = NULL;
	}
	return code;
}

int drmaa_control(const char *id, int action, DIAGNOSIS) {
	if (!id)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	int code = begin(NULL, diagnosis, diagnosis_size);
	if (code)
		return code;
	struct request r = new_request("drmaa", "control");
	add_number(&r, action);
	if (strcmp(id, DRMAA_JOB_IDS_SESSION_ALL) == 0) {
		add_text(&r, "session");
		lock();
		add_unfinished_jobs(&r);
		unlock();
	} else {
		add_text(&r, "one");
		add_text(&r, id);
	}
	struct answer a;
	code = CALL(&r, &a);
	free_answer(&a);
	return code;
}

int drmaa_job_ps(const char *id, int *state, DIAGNOSIS) {
	if (!id || !state)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	int code = begin(NULL, diagnosis, diagnosis_size);
	if (code)
		return code;
	struct request r = new_request("drmaa", "ps");
	add_text(&r, id);
	struct answer a;
	code = CALL(&r, &a);
	const char *number = next_text(&a);
	*state = number ? atoi(number) : DRMAA_PS_UNDETERMINED;
	free_answer(&a);
	return code;
}
