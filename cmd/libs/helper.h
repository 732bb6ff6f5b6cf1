/* The one way in which both libraries get anything done: they start "torsion-node library", send it
 * a list of strings, and read another. cmd/internal/library is the other side. */
#ifndef TORSION_HELPER_H
#define TORSION_HELPER_H

#include <stdbool.h>
#include <stddef.h>

enum outcome {
	ANSWERED,
	NO_MEMORY,
	TOO_LARGE,
	NO_HELPER, /* it did not start, or died */
	INTERRUPTED,
};

/* A request remembers its first failure, so that its writer need not check each step. */
struct request {
	char *bytes;
	size_t size, room;
	enum outcome failure;
};

struct request new_request(const char *library, const char *verb);
/* add_text takes NULL for an empty string. */
void add_text(struct request *r, const char *text);
void add_number(struct request *r, long number);

struct answer {
	/* code is the library's own number for an error, or 0. Without an answer, text says why not. */
	int code;
	const char *text;
	char *bytes;
	size_t size, at;
};

/* ask frees the request. It gives up once the descriptor interrupt, unless it is -1, can be read.
 * Whatever the outcome, the answer has a text and needs free_answer. */
enum outcome ask(struct request *r, struct answer *a, int interrupt);
/* next_text is NULL after the last result. */
const char *next_text(struct answer *a);
void free_answer(struct answer *a);

#endif
