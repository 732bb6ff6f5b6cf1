/* What the files of libdrmaa.so share. */
#ifndef TORSION_DRMAA_PRIVATE_H
#define TORSION_DRMAA_PRIVATE_H

#include "drmaa.h"
#include "helper.h"

/* Every call ends with these two parameters, and passes them on. */
#define DIAGNOSIS char *diagnosis, size_t diagnosis_size
#define FAIL(code, text) fail(code, text, diagnosis, diagnosis_size)
#define FAIL_PLAINLY(code) FAIL(code, drmaa_strerror(code))
#define CALL(request, answer) call(request, answer, diagnosis, diagnosis_size)

/* drmaa_status.c */
void copy_text(char *buffer, size_t size, const char *text);
int fail(int code, const char *text, DIAGNOSIS);
/* code_of is the result of ask as a DRMAA_ERRNO. */
int code_of(enum outcome outcome, const struct answer *a, DIAGNOSIS);
int call(struct request *r, struct answer *a, DIAGNOSIS);

/* drmaa_lists.c */
struct list {
	char **items;
	size_t count, room, next;
};
struct drmaa_attr_names_s { struct list list; };
struct drmaa_attr_values_s { struct list list; };
struct drmaa_job_ids_s { struct list list; };
/* append adds a copy of so many bytes. */
bool append(struct list *l, const char *text, size_t size);
bool append_text(struct list *l, const char *text);
void clear_list(struct list *l);

/* drmaa_session.c. The lock guards the session, its jobs and all templates. It is never held during a request. */
enum attribute_kind { UNKNOWN, TEXT, CHECKED, VECTOR };
void lock(void);
void unlock(void);
/* session is 0 while there is none, and else a number that no earlier one had. Hold the lock. */
unsigned long session(void);
/* Hold the lock for this too. */
enum attribute_kind kind_of(const char *attribute);
/* begin finds the session, or fails. number may be NULL. */
int begin(unsigned long *number, DIAGNOSIS);

/* drmaa_template.c */
int add_template(struct request *r, const drmaa_job_template_t *jt, DIAGNOSIS);

/* drmaa_wait.c. Hold the lock. */
bool adopt_job(const char *id);
void add_unfinished_jobs(struct request *r);
void forget_jobs(void);
void wake_waiters(bool session_ends);
void forget_waiters(void);

#endif
