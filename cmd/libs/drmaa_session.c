/* The one session of a process. It holds no connection, so the child of a fork can go on with its copy. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "drmaa_private.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static unsigned long current, begun;
/* greeting is the helper's answer to init: the contact, and then each attribute's name and kind. */
static struct answer greeting;
static const char *contact_in_use;

void lock(void) { pthread_mutex_lock(&mutex); }
void unlock(void) { pthread_mutex_unlock(&mutex); }

static void unlock_in_child(void) {
	forget_waiters();
	unlock();
}

__attribute__((constructor)) static void prepare_session(void) { pthread_atfork(lock, unlock, unlock_in_child); }

unsigned long session(void) { return current; }

int begin(unsigned long *number, DIAGNOSIS) {
	lock();
	unsigned long found = current;
	unlock();
	if (number)
		*number = found;
	return found ? DRMAA_ERRNO_SUCCESS : FAIL_PLAINLY(DRMAA_ERRNO_NO_ACTIVE_SESSION);
}

int drmaa_init(const char *contact, DIAGNOSIS) {
	if (begin(NULL, NULL, 0) == DRMAA_ERRNO_SUCCESS)
		return FAIL_PLAINLY(DRMAA_ERRNO_ALREADY_ACTIVE_SESSION);
	struct request r = new_request("drmaa", "init");
	add_text(&r, contact);
	struct answer a;
	int code = CALL(&r, &a);
	lock();
	if (!code && current)
		code = FAIL_PLAINLY(DRMAA_ERRNO_ALREADY_ACTIVE_SESSION);
	if (code) {
		free_answer(&a);
	} else {
		current = ++begun;
		greeting = a;
		contact_in_use = next_text(&greeting);
	}
	unlock();
	return code;
}

/* drmaa_exit leaves the jobs as they are. */
int drmaa_exit(DIAGNOSIS) {
	lock();
	bool active = current != 0;
	current = 0;
	contact_in_use = NULL;
	free_answer(&greeting);
	forget_jobs();
	wake_waiters(true);
	unlock();
	return active ? DRMAA_ERRNO_SUCCESS : FAIL_PLAINLY(DRMAA_ERRNO_NO_ACTIVE_SESSION);
}

/* next_attribute is UNKNOWN after the last. */
static enum attribute_kind next_attribute(struct answer *rest, const char **name) {
	*name = next_text(rest);
	const char *kind = next_text(rest);
	if (!kind)
		return UNKNOWN;
	if (strcmp(kind, "vector") == 0)
		return VECTOR;
	return strcmp(kind, "checked") == 0 ? CHECKED : TEXT;
}

enum attribute_kind kind_of(const char *attribute) {
	struct answer rest = greeting;
	for (;;) {
		const char *name;
		enum attribute_kind kind = next_attribute(&rest, &name);
		if (kind == UNKNOWN || strcmp(name, attribute) == 0)
			return kind;
	}
}

static bool list_attributes(struct list *names, bool vectors) {
	struct answer rest = greeting;
	for (;;) {
		const char *name;
		enum attribute_kind kind = next_attribute(&rest, &name);
		if (kind == UNKNOWN)
			return true;
		if ((kind == VECTOR) == vectors && !append_text(names, name))
			return false;
	}
}

static int get_names(drmaa_attr_names_t **names, bool vectors, DIAGNOSIS) {
	if (!names)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	*names = calloc(1, sizeof **names);
	int code = DRMAA_ERRNO_SUCCESS;
	lock();
	if (!current)
		code = FAIL_PLAINLY(DRMAA_ERRNO_NO_ACTIVE_SESSION);
	else if (!*names || !list_attributes(&(*names)->list, vectors))
		code = FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
	unlock();
	if (code) {
		drmaa_release_attr_names(*names);
		*names = NULL;
	}
	return code;
}

int drmaa_get_attribute_names(drmaa_attr_names_t **names, DIAGNOSIS) { return get_names(names, false, diagnosis, diagnosis_size); }
int drmaa_get_vector_attribute_names(drmaa_attr_names_t **names, DIAGNOSIS) { return get_names(names, true, diagnosis, diagnosis_size); }

int drmaa_version(unsigned int *major, unsigned int *minor, DIAGNOSIS) {
	if (!major || !minor)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	*major = 1;
	*minor = 0;
	return DRMAA_ERRNO_SUCCESS;
}

/* drmaa_get_contact gives the default, which is empty, while there is no session. */
int drmaa_get_contact(char *contact, size_t size, DIAGNOSIS) {
	if (!contact || size == 0)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	lock();
	copy_text(contact, size, contact_in_use ? contact_in_use : "");
	unlock();
	return DRMAA_ERRNO_SUCCESS;
}

static int get_name(bool of_implementation, char *name, size_t size, DIAGNOSIS) {
	if (!name || size == 0)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	struct request r = new_request("drmaa", "about");
	struct answer a;
	int code = CALL(&r, &a);
	const char *text = next_text(&a);
	if (of_implementation)
		text = next_text(&a);
	copy_text(name, size, text ? text : "");
	free_answer(&a);
	return code;
}

int drmaa_get_DRM_system(char *name, size_t size, DIAGNOSIS) { return get_name(false, name, size, diagnosis, diagnosis_size); }
int drmaa_get_DRMAA_implementation(char *name, size_t size, DIAGNOSIS) { return get_name(true, name, size, diagnosis, diagnosis_size); }
