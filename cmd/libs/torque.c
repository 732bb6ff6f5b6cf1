/* libtorque.so: TORQUE's client calls. No connection stays open: each call asks a helper. */
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "helper.h"
#include "pbs_ifl.h"

#define MAX_CONNECTIONS 1024

int pbs_errno;
char *pbs_server;

/* Number 0 is never given out, because some programs take it for a failure. */
static atomic_bool connected[MAX_CONNECTIONS + 1];

/* The thread's last failure. */
static _Thread_local struct {
	int connection;
	char text[1024];
} failure;

/* finish records the end of a call, and returns its code. */
static int finish(int connection, int code, const char *text) {
	failure.connection = connection;
	snprintf(failure.text, sizeof failure.text, "%s", text);
	__atomic_store_n(&pbs_errno, code, __ATOMIC_RELAXED);
	return code;
}

static bool is_open(int connection) {
	return connection > 0 && connection <= MAX_CONNECTIONS && connected[connection];
}

static int ask_helper(struct request *r, struct answer *a) {
	switch (ask(r, a, -1)) {
	case ANSWERED:
		return a->code;
	case NO_MEMORY:
		return PBSE_MEM_MALLOC;
	case TOO_LARGE:
		return PBSE_IVALREQ;
	default:
		return PBSE_SYSTEM;
	}
}

/* call frees the request. The answer needs free_answer. */
static int call(int connection, struct request *r, struct answer *a) {
	if (!is_open(connection)) {
		free(r->bytes);
		*a = (struct answer){0};
		return finish(connection, PBSE_IVALREQ, "the connection is not open");
	}
	int code = ask_helper(r, a);
	return finish(connection, code, a->text);
}

/* lasting is a copy of text that is never freed. There is only one of each, so they do not pile up. */
static char *lasting(const char *text) {
	struct kept {
		struct kept *next;
		char text[];
	};
	static _Atomic(struct kept *) all;
	if (!text)
		return NULL;
	for (struct kept *k = all; k; k = k->next) {
		if (strcmp(k->text, text) == 0)
			return k->text;
	}
	struct kept *copy = malloc(sizeof *copy + strlen(text) + 1);
	if (!copy)
		return NULL;
	strcpy(copy->text, text);
	copy->next = all;
	while (!atomic_compare_exchange_weak(&all, &copy->next, copy))
		continue;
	return copy->text;
}

/* find_server returns the server's own name, or NULL after an error. */
static char *find_server(const char *server, int *code) {
	struct request r = new_request("torque", "connect");
	add_text(&r, server);
	struct answer a;
	*code = ask_helper(&r, &a);
	char *name = *code ? NULL : lasting(next_text(&a));
	if (!name)
		*code = finish(0, *code ? *code : PBSE_MEM_MALLOC, a.text);
	free_answer(&a);
	return name;
}

char *pbs_default(void) {
	int code;
	return find_server(NULL, &code);
}

int pbs_connect(const char *server) {
	int code;
	char *name = find_server(server, &code);
	if (!name)
		return -code;
	__atomic_store_n(&pbs_server, name, __ATOMIC_RELEASE);
	for (int connection = 1; connection <= MAX_CONNECTIONS; connection++) {
		if (!atomic_exchange(&connected[connection], true))
			return connection;
	}
	return -finish(0, PBSE_NOCONNECTS, "too many connections are open");
}

/* pbs_disconnect leaves pbs_errno alone: Open OnDemand reads it afterwards. */
int pbs_disconnect(int connection) {
	if (!is_open(connection))
		return PBSE_IVALREQ;
	connected[connection] = false;
	return PBSE_NONE;
}

char *pbs_geterrmsg(int connection) {
	bool failed_to_connect = connection < 0 && failure.connection == 0;
	return failure.text[0] && (failed_to_connect || connection == failure.connection) ? failure.text : NULL;
}

char *pbs_strerror(int code) {
	if (code < 0 || code > 2 * PBSE_FLOOR)
		return "Unknown error";
	struct request r = new_request("torque", "strerror");
	add_number(&r, code);
	struct answer a;
	char *text = lasting(ask_helper(&r, &a) ? a.text : next_text(&a));
	free_answer(&a);
	return text ? text : "Out of memory";
}

/* add_entry is for struct attrl and struct attropl. A list that is a circle ends when the request is full. */
static void add_entry(struct request *r, const char *name, const char *resource, const char *value, int op) {
	add_text(r, name);
	add_text(r, resource);
	add_text(r, value);
	add_number(r, op);
}

static void add_attropl(struct request *r, const struct attropl *list) {
	for (; list && !r->failure; list = list->next)
		add_entry(r, list->name, list->resource, list->value, list->op);
}

void pbs_statfree(struct batch_status *status) {
	while (status) {
		for (struct attrl *a = status->attribs, *next; a; a = next) {
			next = a->next;
			free(a->name);
			free(a->resource);
			free(a->value);
			free(a);
		}
		struct batch_status *next = status->next;
		free(status->name);
		free(status->text);
		free(status);
		status = next;
	}
}

/* read_status appends to *list, which holds what there is even if memory runs out. */
static bool read_status(struct answer *a, struct batch_status **list) {
	struct attrl **last = NULL;
	for (;;) {
		const char *name = next_text(a);
		const char *resource = next_text(a);
		const char *value = next_text(a);
		if (!value)
			return true;
		if (!name[0] || !last) {
			struct batch_status *object = calloc(1, sizeof *object);
			if (!object)
				return false;
			*list = object;
			list = &object->next;
			last = &object->attribs;
			object->name = strdup(value);
			if (!object->name)
				return false;
			continue;
		}
		struct attrl *attribute = calloc(1, sizeof *attribute);
		if (!attribute)
			return false;
		*last = attribute;
		last = &attribute->next;
		attribute->name = strdup(name);
		attribute->resource = resource[0] ? strdup(resource) : NULL;
		attribute->value = strdup(value);
		if (!attribute->name || !attribute->value || (resource[0] && !attribute->resource))
			return false;
	}
}

static struct batch_status *call_for_status(int connection, struct request *r) {
	struct batch_status *list = NULL;
	struct answer a;
	if (call(connection, r, &a) == PBSE_NONE && !read_status(&a, &list)) {
		pbs_statfree(list);
		list = NULL;
		finish(connection, PBSE_MEM_MALLOC, "out of memory");
	}
	free_answer(&a);
	return list;
}

static struct batch_status *status_of(int connection, const char *verb, const char *id, const struct attrl *wanted, const char *extend) {
	struct request r = new_request("torque", verb);
	add_text(&r, id);
	add_text(&r, extend);
	for (; wanted && !r.failure; wanted = wanted->next)
		add_entry(&r, wanted->name, wanted->resource, NULL, SET); /* callers leave the value unset */
	return call_for_status(connection, &r);
}

struct batch_status *pbs_statjob(int connection, const char *id, const struct attrl *wanted, const char *extend) {
	return status_of(connection, "statjob", id, wanted, extend);
}

struct batch_status *pbs_statnode(int connection, const char *id, const struct attrl *wanted, const char *extend) {
	return status_of(connection, "statnode", id, wanted, extend);
}

struct batch_status *pbs_statque(int connection, const char *id, const struct attrl *wanted, const char *extend) {
	return status_of(connection, "statque", id, wanted, extend);
}

struct batch_status *pbs_statserver(int connection, const struct attrl *wanted, const char *extend) {
	return status_of(connection, "statserver", NULL, wanted, extend);
}

struct batch_status *pbs_selstat(int connection, const struct attropl *criteria, const char *extend) {
	struct request r = new_request("torque", "selstat");
	add_text(&r, extend);
	add_attropl(&r, criteria);
	return call_for_status(connection, &r);
}

/* read_ids makes one block of the pointers and their strings, so that one free releases them. */
static char **read_ids(struct answer *a) {
	size_t count = 0;
	for (struct answer counted = *a; next_text(&counted);)
		count++;
	char **ids = calloc(1, (count + 1) * sizeof *ids + a->size + 1);
	if (!ids)
		return NULL;
	char *end = (char *)(ids + count + 1);
	for (size_t i = 0; i < count; i++) {
		ids[i] = end;
		end = stpcpy(end, next_text(a)) + 1;
	}
	return ids;
}

char **pbs_selectjob(int connection, const struct attropl *criteria, const char *extend) {
	struct request r = new_request("torque", "selectjob");
	add_text(&r, extend);
	add_attropl(&r, criteria);
	struct answer a;
	char **ids = NULL;
	if (call(connection, &r, &a) == PBSE_NONE) {
		ids = read_ids(&a);
		if (!ids)
			finish(connection, PBSE_MEM_MALLOC, "out of memory");
	}
	free_answer(&a);
	return ids;
}

char *pbs_submit(int connection, const struct attropl *attributes, const char *script, const char *destination, const char *extend) {
	struct request r = new_request("torque", "submit");
	add_text(&r, script);
	add_text(&r, destination);
	add_text(&r, extend);
	add_attropl(&r, attributes);
	struct answer a;
	const char *id = call(connection, &r, &a) == PBSE_NONE ? next_text(&a) : NULL;
	if (!id) {
		free_answer(&a);
		return NULL;
	}
	/* The job is queued, so nothing may fail now: the caller gets the answer's own memory. */
	return memmove(a.bytes, id, strlen(id) + 1);
}

static int change(int connection, const char *verb, const char *id, const char *value, const struct attrl *attributes, const char *extend) {
	struct request r = new_request("torque", verb);
	add_text(&r, id);
	add_text(&r, value);
	add_text(&r, extend);
	for (; attributes && !r.failure; attributes = attributes->next)
		add_entry(&r, attributes->name, attributes->resource, attributes->value, SET);
	struct answer a;
	int code = call(connection, &r, &a);
	free_answer(&a);
	return code;
}

int pbs_alterjob(int connection, const char *id, const struct attrl *attributes, const char *extend) {
	return change(connection, "alter", id, NULL, attributes, extend);
}

int pbs_deljob(int connection, const char *id, const char *extend) {
	return change(connection, "delete", id, NULL, NULL, extend);
}

int pbs_holdjob(int connection, const char *id, const char *holds, const char *extend) {
	return change(connection, "hold", id, holds, NULL, extend);
}

int pbs_rlsjob(int connection, const char *id, const char *holds, const char *extend) {
	return change(connection, "release", id, holds, NULL, extend);
}

int pbs_movejob(int connection, const char *id, const char *destination, const char *extend) {
	return change(connection, "move", id, destination, NULL, extend);
}

int pbs_rerunjob(int connection, const char *id, const char *extend) {
	return change(connection, "rerun", id, NULL, NULL, extend);
}

int pbs_sigjob(int connection, const char *id, const char *signal, const char *extend) {
	return change(connection, "signal", id, signal, NULL, extend);
}
