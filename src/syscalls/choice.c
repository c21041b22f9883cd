// Parses -e lists.
#include "syscalls/capturing.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "syscalls/put.h"
#include "syscalls/table.h"

static const struct {
	const char *name;
	enum syscall_class class;
} classes[] = {
	{ "file", CLASS_FILE },     { "desc", CLASS_DESC },       { "net", CLASS_NET },
	{ "network", CLASS_NET },   { "process", CLASS_PROCESS }, { "memory", CLASS_MEMORY },
	{ "signal", CLASS_SIGNAL }, { "ipc", CLASS_IPC },         { "creds", CLASS_CREDS },
	{ "clock", CLASS_CLOCK },   { "stat", CLASS_STAT },       { "sched", CLASS_SCHED },
};

static unsigned find_class(const char *name)
{
	for (size_t i = 0; i < ARRAY_LENGTH(classes); i++)
		if (strcmp(classes[i].name, name) == 0)
			return classes[i].class;
	return 0;
}

static void mark_all(struct syscall_choice *choice, bool is_wanted)
{
	memset(choice->wanted, is_wanted, sizeof(choice->wanted));
	choice->wants_unknown = choice->wants_foreign = is_wanted;
}

// Marks the calls of that name or in that class. False if there is none.
static bool mark(struct syscall_choice *choice, const char *name, unsigned class, bool is_wanted)
{
	bool is_found = false;

	for (unsigned abi = 0; abi < SYSCALL_ABIS; abi++) {
		for (unsigned number = 0; number < CAPTURED_NUMBER_LIMIT; number++) {
			const struct signature *call = signature_find(abi, number);

			if (call && (call->classes & class || strcmp(call->name, name) == 0)) {
				choice->wanted[abi][number] = is_wanted;
				is_found = true;
			}
		}
	}
	choice->wants_foreign |= is_wanted;
	return is_found;
}

// strace also takes patterns, and qualifiers such as signal=.
static struct error *describe_unknown(const char *item)
{
	if (strchr(item, '='))
		return error_new("'%s' is not supported: -e only chooses system calls", item);
	if (item[0] == '/' || strpbrk(item, "*?["))
		return error_new("'%s' is a pattern, and -e takes only whole names and classes",
				 item);
	return error_new("no %s is called '%s'",
			 item[0] == '%' ? "class of system calls" : "system call", item);
}

static struct error *unknown_item(const char *item)
{
	CLEANUP(buffer_deinit) struct buffer names = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(classes); i++) {
		put_word(&names, " %");
		put_word(&names, classes[i].name);
	}
	put_char(&names, '\0');
	return error_remedy(
		describe_unknown(item),
		"give the kernel's names with commas, as in open,openat, or any of: all%s",
		(const char *)names.bytes);
}

static struct error *apply_item(struct syscall_choice *choice, const char *item, bool is_wanted)
{
	// As in strace a class may go without its '%', but `stat` alone is the call.
	unsigned class = item[0] == '%' ? find_class(item + 1) : find_class(item) & ~CLASS_STAT;

	if (!choice->is_narrowed)
		mark_all(choice, !is_wanted);
	choice->is_narrowed = true;
	if (strcmp(item, "all") == 0)
		mark_all(choice, is_wanted);
	else if (strcmp(item, "none") != 0 && !mark(choice, item, class, is_wanted))
		return unknown_item(item);
	return NULL;
}

struct error *syscall_choice_add(struct syscall_choice *choice, const char *list)
{
	static const char prefix[] = "trace=";
	AUTO_FREE char *copy = xstrdup(list);
	char *rest = copy + (strncmp(copy, prefix, strlen(prefix)) == 0 ? strlen(prefix) : 0);
	struct syscall_choice changed = *choice;
	bool is_wanted = true;

	for (char *item; (item = strsep(&rest, ","));) {
		if (item[0] == '!') {
			is_wanted = false;
			item++;
		}
		if (!item[0])
			return error_remedy(error_new("a name is missing in the list '%s'", list),
					    "write it as in: openat,close,%%net");
		TRY(apply_item(&changed, item, is_wanted));
	}
	*choice = changed;
	return NULL;
}
