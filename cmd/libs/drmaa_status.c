/* Errors, and the status of a job that has ended. */
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "drmaa_private.h"

/* A status has the exit code in its lowest byte, the signal in the next, and then these. */
#define EXITED (1 << 16)
#define SIGNALED (1 << 17)
#define ABORTED (1 << 18)

void copy_text(char *buffer, size_t size, const char *text) {
	if (!buffer || size == 0)
		return;
	size_t length = strnlen(text, size - 1);
	/* Python fails on half a character of UTF-8. */
	while (length > 0 && (text[length] & 0xc0) == 0x80)
		length--;
	memcpy(buffer, text, length);
	buffer[length] = '\0';
}

int fail(int code, const char *text, DIAGNOSIS) {
	copy_text(diagnosis, diagnosis_size, text);
	return code;
}

int code_of(enum outcome outcome, const struct answer *a, DIAGNOSIS) {
	switch (outcome) {
	case ANSWERED:
		return a->code ? FAIL(a->code, a->text) : DRMAA_ERRNO_SUCCESS;
	case NO_MEMORY:
		return FAIL(DRMAA_ERRNO_NO_MEMORY, a->text);
	case TOO_LARGE:
		return FAIL(DRMAA_ERRNO_INVALID_ARGUMENT, a->text);
	default:
		return FAIL(DRMAA_ERRNO_INTERNAL_ERROR, a->text);
	}
}

int call(struct request *r, struct answer *a, DIAGNOSIS) {
	enum outcome outcome = ask(r, a, -1);
	return code_of(outcome, a, diagnosis, diagnosis_size);
}

const char *drmaa_strerror(int code) {
	static const char *const texts[] = {
		[DRMAA_ERRNO_SUCCESS] = "no error",
		[DRMAA_ERRNO_INTERNAL_ERROR] = "internal error",
		[DRMAA_ERRNO_DRM_COMMUNICATION_FAILURE] = "the server does not answer",
		[DRMAA_ERRNO_AUTH_FAILURE] = "not allowed",
		[DRMAA_ERRNO_INVALID_ARGUMENT] = "an argument is missing or invalid",
		[DRMAA_ERRNO_NO_ACTIVE_SESSION] = "there is no session",
		[DRMAA_ERRNO_NO_MEMORY] = "out of memory",
		[DRMAA_ERRNO_INVALID_CONTACT_STRING] = "the contact is not this cluster's server",
		[DRMAA_ERRNO_DEFAULT_CONTACT_STRING_ERROR] = "the default contact cannot be used",
		[DRMAA_ERRNO_NO_DEFAULT_CONTACT_STRING_SELECTED] = "there is no default contact",
		[DRMAA_ERRNO_DRMS_INIT_FAILED] = "the session cannot begin",
		[DRMAA_ERRNO_ALREADY_ACTIVE_SESSION] = "there is a session already",
		[DRMAA_ERRNO_DRMS_EXIT_ERROR] = "the session cannot end",
		[DRMAA_ERRNO_INVALID_ATTRIBUTE_FORMAT] = "an attribute is malformed",
		[DRMAA_ERRNO_INVALID_ATTRIBUTE_VALUE] = "an attribute has a bad value",
		[DRMAA_ERRNO_CONFLICTING_ATTRIBUTE_VALUES] = "attributes conflict",
		[DRMAA_ERRNO_TRY_LATER] = "try again later",
		[DRMAA_ERRNO_DENIED_BY_DRM] = "the job was refused",
		[DRMAA_ERRNO_INVALID_JOB] = "there is no such job",
		[DRMAA_ERRNO_RESUME_INCONSISTENT_STATE] = "the job is not suspended",
		[DRMAA_ERRNO_SUSPEND_INCONSISTENT_STATE] = "the job is not running",
		[DRMAA_ERRNO_HOLD_INCONSISTENT_STATE] = "the job is not waiting to start",
		[DRMAA_ERRNO_RELEASE_INCONSISTENT_STATE] = "the job is not held",
		[DRMAA_ERRNO_EXIT_TIMEOUT] = "the time ran out before the job ended",
		[DRMAA_ERRNO_NO_RUSAGE] = "the job has ended, but the server no longer knows how",
		[DRMAA_ERRNO_NO_MORE_ELEMENTS] = "the list has no more items",
	};
	return code >= 0 && code <= DRMAA_ERRNO_NO_MORE_ELEMENTS ? texts[code] : "unknown error";
}

static int give(int *result, int value, DIAGNOSIS) {
	if (!result)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	*result = value;
	return DRMAA_ERRNO_SUCCESS;
}

int drmaa_wifexited(int *exited, int status, DIAGNOSIS) { return give(exited, (status & EXITED) != 0, diagnosis, diagnosis_size); }
int drmaa_wifsignaled(int *signaled, int status, DIAGNOSIS) { return give(signaled, (status & SIGNALED) != 0, diagnosis, diagnosis_size); }
int drmaa_wifaborted(int *aborted, int status, DIAGNOSIS) { return give(aborted, (status & ABORTED) != 0, diagnosis, diagnosis_size); }
int drmaa_wexitstatus(int *code, int status, DIAGNOSIS) { return give(code, status & 0xff, diagnosis, diagnosis_size); }

/* drmaa_wcoredump always says no, since a job's record does not tell. */
int drmaa_wcoredump(int *dumped, int status, DIAGNOSIS) {
	(void)status;
	return give(dumped, 0, diagnosis, diagnosis_size);
}

int drmaa_wtermsig(char *name, size_t size, int status, DIAGNOSIS) {
#define NAMED(signal) [signal] = #signal
	static const char *const names[256] = {
		NAMED(SIGHUP), NAMED(SIGINT), NAMED(SIGQUIT), NAMED(SIGILL), NAMED(SIGTRAP), NAMED(SIGABRT), NAMED(SIGBUS),
		NAMED(SIGFPE), NAMED(SIGKILL), NAMED(SIGUSR1), NAMED(SIGSEGV), NAMED(SIGUSR2), NAMED(SIGPIPE), NAMED(SIGALRM),
		NAMED(SIGTERM), NAMED(SIGXCPU), NAMED(SIGXFSZ), NAMED(SIGVTALRM), NAMED(SIGPROF), NAMED(SIGIO), NAMED(SIGPWR),
		NAMED(SIGSYS),
	};
	if (!name || size == 0)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	int number = (status >> 8) & 0xff;
	if (!(status & SIGNALED))
		copy_text(name, size, "");
	else if (names[number])
		copy_text(name, size, names[number]);
	else
		snprintf(name, size, "SIG%d", number);
	return DRMAA_ERRNO_SUCCESS;
}
