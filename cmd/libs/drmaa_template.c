/* A job template is only names and strings. The helper knows what they mean. */
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "drmaa_private.h"

struct attribute {
	struct attribute *next;
	struct list values;
	char name[];
};

struct drmaa_job_template_s {
	struct attribute *attributes;
};

/* live is a tree of the templates that exist, so that a deleted one gives an error. Python's drmaa lets scripts use one. */
static void *live;

static int by_address(const void *a, const void *b) { return (a > b) - (a < b); }

static bool exists(const drmaa_job_template_t *jt) { return tfind(jt, &live, by_address) != NULL; }

static int no_template(DIAGNOSIS) { return FAIL(DRMAA_ERRNO_INVALID_ARGUMENT, "there is no such job template"); }

int drmaa_allocate_job_template(drmaa_job_template_t **jt, DIAGNOSIS) {
	if (!jt)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	*jt = NULL;
	int code = begin(NULL, diagnosis, diagnosis_size);
	if (code)
		return code;
	drmaa_job_template_t *fresh = calloc(1, sizeof *fresh);
	lock();
	bool kept = fresh && tsearch(fresh, &live, by_address);
	unlock();
	if (!kept) {
		free(fresh);
		return FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
	}
	*jt = fresh;
	return DRMAA_ERRNO_SUCCESS;
}

/* drmaa_delete_job_template works after the session too, for programs that tidy up in that order. */
int drmaa_delete_job_template(drmaa_job_template_t *jt, DIAGNOSIS) {
	lock();
	bool existed = tdelete(jt, &live, by_address) != NULL;
	unlock();
	if (!existed)
		return no_template(diagnosis, diagnosis_size);
	for (struct attribute *a = jt->attributes, *next; a; a = next) {
		next = a->next;
		clear_list(&a->values);
		free(a);
	}
	free(jt);
	return DRMAA_ERRNO_SUCCESS;
}

/* find returns an attribute, which it adds without values if the template lacks it. Hold the lock. */
static int find(drmaa_job_template_t *jt, const char *name, bool vector, struct attribute **found, DIAGNOSIS) {
	if (!session())
		return FAIL_PLAINLY(DRMAA_ERRNO_NO_ACTIVE_SESSION);
	if (!exists(jt))
		return no_template(diagnosis, diagnosis_size);
	enum attribute_kind kind = kind_of(name);
	if (kind == UNKNOWN || (kind == VECTOR) != vector) {
		char text[160];
		snprintf(text, sizeof text, "Torsion has no %sattribute %.80s", vector ? "vector " : "", name);
		return FAIL(DRMAA_ERRNO_INVALID_ARGUMENT, text);
	}
	struct attribute **place = &jt->attributes;
	while (*place && strcmp((*place)->name, name) != 0)
		place = &(*place)->next;
	if (!*place) {
		*place = calloc(1, sizeof **place + strlen(name) + 1);
		if (!*place)
			return FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
		strcpy((*place)->name, name);
	}
	*found = *place;
	return DRMAA_ERRNO_SUCCESS;
}

static int set(drmaa_job_template_t *jt, const char *name, bool vector, const char *values[], DIAGNOSIS) {
	struct list copies = {0};
	for (; *values; values++) {
		if (!append_text(&copies, *values)) {
			clear_list(&copies);
			return FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
		}
	}
	struct attribute *a;
	lock();
	int code = find(jt, name, vector, &a, diagnosis, diagnosis_size);
	if (code) {
		clear_list(&copies);
	} else {
		clear_list(&a->values);
		a->values = copies;
	}
	unlock();
	return code;
}

static int check(const char *name, const char *value, DIAGNOSIS) {
	lock();
	enum attribute_kind kind = kind_of(name);
	unlock();
	if (kind != CHECKED)
		return DRMAA_ERRNO_SUCCESS;
	struct request r = new_request("drmaa", "check");
	add_text(&r, name);
	add_text(&r, value);
	struct answer a;
	int code = CALL(&r, &a);
	free_answer(&a);
	return code;
}

int drmaa_set_attribute(drmaa_job_template_t *jt, const char *name, const char *value, DIAGNOSIS) {
	if (!jt || !name || !value)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	int code = check(name, value, diagnosis, diagnosis_size);
	const char *values[] = {value, NULL};
	return code ? code : set(jt, name, false, values, diagnosis, diagnosis_size);
}

int drmaa_set_vector_attribute(drmaa_job_template_t *jt, const char *name, const char *values[], DIAGNOSIS) {
	if (!name || !values)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	return set(jt, name, true, values, diagnosis, diagnosis_size);
}

int drmaa_get_attribute(drmaa_job_template_t *jt, const char *name, char *value, size_t size, DIAGNOSIS) {
	if (!name || !value || size == 0)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	struct attribute *a;
	lock();
	int code = find(jt, name, false, &a, diagnosis, diagnosis_size);
	if (!code)
		copy_text(value, size, a->values.count ? a->values.items[0] : "");
	unlock();
	return code;
}

int drmaa_get_vector_attribute(drmaa_job_template_t *jt, const char *name, drmaa_attr_values_t **values, DIAGNOSIS) {
	if (!name || !values)
		return FAIL_PLAINLY(DRMAA_ERRNO_INVALID_ARGUMENT);
	*values = calloc(1, sizeof **values);
	if (!*values)
		return FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
	struct attribute *a;
	lock();
	int code = find(jt, name, true, &a, diagnosis, diagnosis_size);
	for (size_t i = 0; !code && i < a->values.count; i++) {
		if (!append_text(&(*values)->list, a->values.items[i]))
			code = FAIL_PLAINLY(DRMAA_ERRNO_NO_MEMORY);
	}
	unlock();
	if (code) {
		drmaa_release_attr_values(*values);
		*values = NULL;
	}
	return code;
}

int add_template(struct request *r, const drmaa_job_template_t *jt, DIAGNOSIS) {
	lock();
	bool known = exists(jt);
	for (const struct attribute *a = known ? jt->attributes : NULL; a; a = a->next) {
		for (size_t i = 0; i < a->values.count; i++) {
			add_text(r, a->name);
			add_text(r, a->values.items[i]);
		}
	}
	unlock();
	return known ? DRMAA_ERRNO_SUCCESS : no_template(diagnosis, diagnosis_size);
}
