#include "helper.h"

#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define MAX_REQUEST (64u << 20)
#define MAX_ANSWER (1u << 30)
/* CHANNEL is the helper's descriptor for its socket. */
#define CHANNEL 3

/* folder holds this library, or is empty. */
static char folder[PATH_MAX];

/* spawning keeps fork out while the helper's end of a socket is open here.
 * A child that held a copy would hide the helper's death. */
static pthread_mutex_t spawning = PTHREAD_MUTEX_INITIALIZER;

static void lock_spawning(void) { pthread_mutex_lock(&spawning); }
static void unlock_spawning(void) { pthread_mutex_unlock(&spawning); }

/* note_folder is dladdr without that symbol, which would tie a build to glibc 2.34 and later. */
static int note_folder(struct dl_phdr_info *object, size_t size, void *own) {
	(void)size;
	for (int i = 0; i < object->dlpi_phnum; i++) {
		const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
		uintptr_t offset = (uintptr_t)own - object->dlpi_addr - segment->p_vaddr;
		if (segment->p_type != PT_LOAD || offset >= segment->p_memsz)
			continue;
		char *end = realpath(object->dlpi_name, folder) ? strrchr(folder, '/') : folder;
		*end = '\0';
		return 1;
	}
	return 0;
}

__attribute__((constructor)) static void prepare_helper(void) {
	dl_iterate_phdr(note_folder, folder);
	pthread_atfork(lock_spawning, unlock_spawning, unlock_spawning);
}

static void add_bytes(struct request *r, const char *bytes, size_t size) {
	if (r->failure)
		return;
	if (size > MAX_REQUEST - r->size) {
		r->failure = TOO_LARGE;
		return;
	}
	if (r->size + size > r->room) {
		size_t room = 2 * (r->size + size) + 256;
		char *larger = realloc(r->bytes, room);
		if (!larger) {
			r->failure = NO_MEMORY;
			return;
		}
		r->bytes = larger;
		r->room = room;
	}
	memcpy(r->bytes + r->size, bytes, size);
	r->size += size;
}

struct request new_request(const char *library, const char *verb) {
	struct request r = {0};
	add_bytes(&r, "size", sizeof(uint32_t)); /* exchange fills it in */
	add_text(&r, library);
	add_text(&r, verb);
	return r;
}

void add_text(struct request *r, const char *text) {
	text = text ? text : "";
	add_bytes(r, text, strlen(text) + 1);
}

void add_number(struct request *r, long number) {
	char text[24];
	snprintf(text, sizeof text, "%ld", number);
	add_text(r, text);
}

/* spawn_program prefers the torsion-node that came with this library. */
static bool spawn_program(pid_t *pid, const posix_spawn_file_actions_t *files, const posix_spawnattr_t *attributes) {
	char *arguments[] = {"torsion-node", "library", NULL};
	const char *beside[] = {"../bin", "../../bin"};
	for (size_t i = 0; folder[0] && i < sizeof beside / sizeof *beside; i++) {
		char path[PATH_MAX + 32];
		snprintf(path, sizeof path, "%s/%s/torsion-node", folder, beside[i]);
		if (access(path, X_OK) == 0)
			return posix_spawn(pid, path, files, attributes, arguments, environ) == 0;
	}
	const char *applied = "/usr/local/bin/torsion-node";
	if (access(applied, X_OK) == 0)
		return posix_spawn(pid, applied, files, attributes, arguments, environ) == 0;
	/* A setuid program cannot trust PATH. */
	return !getauxval(AT_SECURE) && posix_spawnp(pid, arguments[0], files, attributes, arguments, environ) == 0;
}

/* spawn starts the helper with none of the program's streams or signal settings,
 * and in a process group of its own, where Ctrl-C cannot cut a submission in two. */
static bool spawn(pid_t *pid, int channel) {
	posix_spawn_file_actions_t files;
	posix_spawnattr_t attributes;
	sigset_t all, none;
	sigfillset(&all);
	sigemptyset(&none);
	if (posix_spawn_file_actions_init(&files))
		return false;
	bool started = false;
	if (posix_spawnattr_init(&attributes) == 0) {
		started = !posix_spawn_file_actions_adddup2(&files, channel, CHANNEL) &&
			!posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0) &&
			!posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "/dev/null", O_WRONLY, 0) &&
			!posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "/dev/null", O_WRONLY, 0) &&
			!posix_spawnattr_setsigdefault(&attributes, &all) &&
			!posix_spawnattr_setsigmask(&attributes, &none) &&
			!posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETPGROUP) &&
			spawn_program(pid, &files, &attributes);
		posix_spawnattr_destroy(&attributes);
	}
	posix_spawn_file_actions_destroy(&files);
	return started;
}

/* move_up keeps a socket off the numbers of the standard streams, which a daemon may have closed. */
static int move_up(int fd) {
	if (fd > CHANNEL)
		return fd;
	int moved = fcntl(fd, F_DUPFD_CLOEXEC, CHANNEL + 1);
	close(fd);
	return moved;
}

/* start returns the socket to a new helper, or -1. */
static int start(pid_t *pid) {
	int ends[2];
	int own = -1;
	lock_spawning();
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == 0) {
		own = move_up(ends[0]);
		int theirs = move_up(ends[1]);
		if (own >= 0 && (theirs < 0 || !spawn(pid, theirs))) {
			close(own);
			own = -1;
		}
		if (theirs >= 0)
			close(theirs);
	}
	unlock_spawning();
	return own;
}

static enum outcome send_all(int channel, const char *bytes, size_t size) {
	while (size > 0) {
		ssize_t sent = send(channel, bytes, size, MSG_NOSIGNAL);
		if (sent < 0 && errno == EINTR)
			continue;
		if (sent < 0)
			return NO_HELPER;
		bytes += sent;
		size -= sent;
	}
	return ANSWERED;
}

static enum outcome receive_all(int channel, char *bytes, size_t size) {
	while (size > 0) {
		ssize_t received = recv(channel, bytes, size, 0);
		if (received < 0 && errno == EINTR)
			continue;
		if (received <= 0)
			return NO_HELPER;
		bytes += received;
		size -= received;
	}
	return ANSWERED;
}

static enum outcome await_answer(int channel, int interrupt) {
	struct pollfd watched[] = {{.fd = channel, .events = POLLIN}, {.fd = interrupt, .events = POLLIN}};
	while (poll(watched, 2, -1) < 0) {
		if (errno != EINTR)
			return NO_MEMORY;
	}
	return watched[0].revents ? ANSWERED : INTERRUPTED;
}

static enum outcome exchange(int channel, struct request *r, struct answer *a, int interrupt) {
	uint32_t size = htonl(r->size - sizeof size);
	memcpy(r->bytes, &size, sizeof size);
	enum outcome outcome = send_all(channel, r->bytes, r->size);
	if (outcome == ANSWERED)
		outcome = await_answer(channel, interrupt);
	if (outcome == ANSWERED)
		outcome = receive_all(channel, (char *)&size, sizeof size);
	if (outcome != ANSWERED)
		return outcome;
	size = ntohl(size);
	if (size > MAX_ANSWER)
		return NO_HELPER;
	a->bytes = calloc(size + 1, 1); /* so the last string has its end */
	if (!a->bytes)
		return NO_MEMORY;
	outcome = receive_all(channel, a->bytes, size);
	if (outcome != ANSWERED)
		return outcome;
	a->size = size;
	const char *code = next_text(a);
	a->text = next_text(a);
	if (!a->text)
		return NO_HELPER;
	a->code = atoi(code);
	return ANSWERED;
}

static enum outcome converse(struct request *r, struct answer *a, int interrupt) {
	pid_t pid;
	int channel = start(&pid);
	if (channel < 0)
		return NO_HELPER;
	enum outcome outcome = exchange(channel, r, a, interrupt);
	/* Unlike close, this ends the helper even if a fork has copied the socket. */
	shutdown(channel, SHUT_RDWR);
	close(channel);
	/* Its status says nothing, since the program may reap children itself, or ignore SIGCHLD. */
	while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
		continue;
	return outcome;
}

enum outcome ask(struct request *r, struct answer *a, int interrupt) {
	static const char *const failures[] = {
		[NO_MEMORY] = "out of memory",
		[TOO_LARGE] = "the arguments are larger than 64 MiB",
		[NO_HELPER] = "cannot run torsion-node, which must be in the bin beside this library's folder, in /usr/local/bin or on PATH",
		[INTERRUPTED] = "interrupted",
	};
	*a = (struct answer){0};
	int cancellable;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	enum outcome outcome = r->failure ? r->failure : converse(r, a, interrupt);
	free(r->bytes);
	pthread_setcancelstate(cancellable, NULL);
	if (outcome != ANSWERED) {
		a->text = failures[outcome];
		a->size = 0;
	}
	return outcome;
}

const char *next_text(struct answer *a) {
	if (a->at >= a->size)
		return NULL;
	const char *text = a->bytes + a->at;
	a->at += strlen(text) + 1;
	return text;
}

void free_answer(struct answer *a) {
	free(a->bytes);
	*a = (struct answer){0};
}
