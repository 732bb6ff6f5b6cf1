#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CHECK(condition) \
	do { \
		if (!(condition)) { \
			fprintf(stderr, "%s:%d: not so: %s (%s)\n", __FILE__, __LINE__, #condition, last_error()); \
			exit(1); \
		} \
	} while (0)

#define SAME(a, b) ((a) && strcmp(a, b) == 0)
