/* DRMAA's three kinds of list, which are alike. */
#include <stdlib.h>
#include <string.h>

#include "drmaa_private.h"

bool append(struct list *l, const char *text, size_t size) {
	if (l->count == l->room) {
		size_t room = 2 * l->room + 4;
		char **larger = realloc(l->items, room * sizeof *larger);
		if (!larger)
			return false;
		l->items = larger;
		l->room = room;
	}
	char *copy = strndup(text, size);
	if (copy)
		l->items[l->count++] = copy;
	return copy != NULL;
}

bool append_text(struct list *l, const char *text) { return append(l, text, strlen(text)); }

void clear_list(struct list *l) {
	for (size_t i = 0; i < l->count; i++)
		free(l->items[i]);
	free(l->items);
	*l = (struct list){0};
}

static int next_item(struct list *l, char *buffer, size_t size) {
	if (!l || !buffer || size == 0)
		return DRMAA_ERRNO_INVALID_ARGUMENT;
	if (l->next == l->count)
		return DRMAA_ERRNO_NO_MORE_ELEMENTS;
	copy_text(buffer, size, l->items[l->next++]);
	return DRMAA_ERRNO_SUCCESS;
}

static int count_items(const struct list *l, int *count) {
	if (!l || !count)
		return DRMAA_ERRNO_INVALID_ARGUMENT;
	*count = l->count;
	return DRMAA_ERRNO_SUCCESS;
}

static void release(struct list *l) {
	if (l)
		clear_list(l);
	free(l);
}

/* The list is the first member of each, so these casts hold for NULL too. */

int drmaa_get_next_attr_name(drmaa_attr_names_t *names, char *name, size_t size) { return next_item((struct list *)names, name, size); }
int drmaa_get_next_attr_value(drmaa_attr_values_t *values, char *value, size_t size) { return next_item((struct list *)values, value, size); }
int drmaa_get_next_job_id(drmaa_job_ids_t *ids, char *id, size_t size) { return next_item((struct list *)ids, id, size); }

int drmaa_get_num_attr_names(drmaa_attr_names_t *names, int *count) { return count_items((struct list *)names, count); }
int drmaa_get_num_attr_values(drmaa_attr_values_t *values, int *count) { return count_items((struct list *)values, count); }
int drmaa_get_num_job_ids(drmaa_job_ids_t *ids, int *count) { return count_items((struct list *)ids, count); }

void drmaa_release_attr_names(drmaa_attr_names_t *names) { release((struct list *)names); }
void drmaa_release_attr_values(drmaa_attr_values_t *values) { release((struct list *)values); }
void drmaa_release_job_ids(drmaa_job_ids_t *ids) { release((struct list *)ids); }
