#include "process/proc.h"

#include <dirent.h>
#include <elf.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/memory.h"

enum {
	READ_SIZE = 16384,
	ANCESTORS_MAX = 4096,
	PROC_PATH_SIZE = 96
};

struct proc_path {
	char text[PROC_PATH_SIZE];
};

static struct proc_path proc_path(pid_t tid, const char *name)
{
	struct proc_path path;

	snprintf(path.text, sizeof(path.text), "/proc/%d/%s", tid, name);
	return path;
}

int proc_open(pid_t tid, const char *name, int flags)
{
	struct proc_path path = proc_path(tid, name);

	return open(path.text, flags | O_CLOEXEC);
}

bool proc_read(pid_t tid, const char *name, struct buffer *text)
{
	AUTO_CLOSE int fd = proc_open(tid, name, O_RDONLY);
	ssize_t got = -1;

	text->size = 0;
	while (fd >= 0 && (got = read(fd, buffer_reserve(text, READ_SIZE), READ_SIZE)) > 0)
		text->size += (size_t)got;
	*buffer_reserve(text, 1) = '\0';
	return got == 0;
}

char *proc_link(pid_t tid, const char *name)
{
	struct proc_path path = proc_path(tid, name);
	char target[PATH_MAX];
	ssize_t length = readlink(path.text, target, sizeof(target));

	return length < 0 ? NULL : xstrndup(target, (size_t)length);
}

// Reads the next number on the current line.
static bool next_number(const char **text, int base, uint64_t *number)
{
	const char *start = *text + strspn(*text, " \t");
	char *end;

	if (*start == '\n')
		return false;
	*number = strtoull(start, &end, base);
	*text = end;
	return end != start;
}

// `label` is "\nName:". A missing line reads as an empty one.
static const char *status_line(const struct buffer *text, const char *label)
{
	const char *line = strstr((const char *)text->bytes, label);

	return line ? line + strlen(label) : "";
}

static uint64_t last_number(const struct buffer *text, const char *label, int base)
{
	const char *line = status_line(text, label);
	uint64_t last = 0;

	for (uint64_t number; next_number(&line, base, &number);)
		last = number;
	return last;
}

static size_t count_numbers(const char *line)
{
	size_t count = 0;

	for (uint64_t number; next_number(&line, 10, &number);)
		count++;
	return count;
}

bool task_status_init(struct task_status *status, pid_t tid)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	*status = (struct task_status){ 0 };
	if (!proc_read(tid, "status", &text))
		return false;
	*status = (struct task_status){
		.pid = (pid_t)last_number(&text, "\nTgid:", 10),
		.parent_pid = (pid_t)last_number(&text, "\nPPid:", 10),
		.tracer_pid = (pid_t)last_number(&text, "\nTracerPid:", 10),
		.inner_pid = (pid_t)(last_number(&text, "\nNStgid:", 10)
					     ?: last_number(&text, "\nTgid:", 10)),
		.state = *status_line(&text, "\nState:\t"),
		.threads = (uint32_t)last_number(&text, "\nThreads:", 10),
		.private_size = last_number(&text, "\nRssAnon:", 10) << 10,
		.caught_signals = last_number(&text, "\nSigCgt:", 16),
		.is_seccomp_strict = last_number(&text, "\nSeccomp:", 10) == SECCOMP_MODE_STRICT,
		.inner_tid = (pid_t)last_number(&text, "\nNSpid:", 10) ?: tid,
		.in_child_namespace = count_numbers(status_line(&text, "\nNSpid:")) > 1,
		.uid = (uid_t)last_number(&text, "\nUid:", 10),
		.gid = (gid_t)last_number(&text, "\nGid:", 10),
		.capabilities = last_number(&text, "\nCapEff:", 16),
		.no_new_privileges = last_number(&text, "\nNoNewPrivs:", 10),
		.seccomp_filters = last_number(&text, "\nSeccomp_filters:", 10)
					   ?: !!last_number(&text, "\nSeccomp:", 10),
	};
	const char *groups = status_line(&text, "\nGroups:");

	for (uint64_t group; next_number(&groups, 10, &group);)
		VECTOR_PUSH(&status->groups, (gid_t)group);
	return true;
}

void task_status_deinit(struct task_status *status)
{
	VECTOR_DEINIT(&status->groups);
}

bool task_name(pid_t tid, char name[TASK_NAME_SIZE])
{
	AUTO_CLOSE int fd = proc_open(tid, "comm", O_RDONLY);
	ssize_t length = fd < 0 ? -1 : read(fd, name, TASK_NAME_SIZE);

	if (length <= 0)
		return false;
	name[length - 1] = '\0';
	return true;
}

bool task_exists(pid_t pid, pid_t tid)
{
	return tgkill(pid, tid, 0) == 0 || errno == EPERM;
}

char task_state(pid_t tid)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	proc_read(tid, "status", &text);
	return *status_line(&text, "\nState:\t");
}

bool task_has_ended(pid_t tid)
{
	char state = task_state(tid);

	return !state || state == 'Z' || state == 'X';
}

bool task_descends_from(pid_t tid, pid_t ancestor)
{
	for (int step = 0; step < ANCESTORS_MAX && tid > 0; step++) {
		CLEANUP(task_status_deinit) struct task_status status;

		if (!task_status_init(&status, tid))
			return false;
		if (status.parent_pid == ancestor)
			return true;
		tid = status.parent_pid;
	}
	return false;
}

bool task_descends_from_us(pid_t tid)
{
	return task_descends_from(tid, getpid());
}

bool task_system_call(pid_t tid, struct task_call *call)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	uint64_t number;

	proc_read(tid, "syscall", &text);
	const char *next = (const char *)text.bytes;

	if (!next_number(&next, 10, &number) || number > INT32_MAX)
		return false;
	call->number = (uint32_t)number;
	for (size_t i = 0; i < ARRAY_LENGTH(call->arguments); i++)
		if (!next_number(&next, 16, &call->arguments[i]))
			return false;
	return true;
}

void list_threads(pid_t pid, pid_list *tids)
{
	struct proc_path path = proc_path(pid, "task");
	DIR *folder = opendir(path.text);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (entry->d_name[0] != '.')
			VECTOR_PUSH(tids, (pid_t)strtol(entry->d_name, NULL, 10));
	closedir(folder);
}

pid_t live_thread(pid_t pid)
{
	CLEANUP(pid_list_deinit) pid_list tids = { 0 };

	list_threads(pid, &tids);
	VECTOR_FOR_EACH(tid, &tids)
		if (!task_has_ended(*tid))
			return *tid;
	return 0;
}

static bool has_class(pid_t tid, unsigned class)
{
	AUTO_CLOSE int fd = proc_open(tid, "exe", O_RDONLY);
	unsigned char identity[EI_NIDENT];

	return fd >= 0 && read(fd, identity, sizeof(identity)) == sizeof(identity) &&
	       identity[EI_CLASS] == class;
}

bool process_is_64_bit(pid_t tid)
{
	return has_class(tid, ELFCLASS64);
}

bool process_is_32_bit(pid_t tid)
{
	return has_class(tid, ELFCLASS32);
}

void list_children(pid_t tid, pid_list *pids)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };
	AUTO_FREE char *file = xasprintf("task/%d/children", tid);

	proc_read(tid, file, &text);
	const char *next = (const char *)text.bytes;

	for (uint64_t child; next_number(&next, 10, &child);)
		VECTOR_PUSH(pids, (pid_t)child);
}

void list_descendant_tasks(pid_list *tids)
{
	CLEANUP(pid_list_deinit) pid_list children = { 0 };

	for (size_t i = 0; i < tids->count; i++) {
		children.count = 0;
		list_children(tids->items[i], &children);
		VECTOR_FOR_EACH(child, &children)
			list_threads(*child, tids);
	}
}

uint64_t proc_auxv(pid_t pid, uint64_t type)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

	proc_read(pid, "auxv", &bytes);
	const Elf64_auxv_t *entries = (const Elf64_auxv_t *)bytes.bytes;

	for (size_t i = 0; i < bytes.size / sizeof(*entries); i++)
		if (entries[i].a_type == type)
			return entries[i].a_un.a_val;
	return 0;
}
