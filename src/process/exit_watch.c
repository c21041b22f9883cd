#include "process/exit_watch.h"

#include <poll.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "process/proc.h"

// The first version of the kernel's struct pidfd_info, which few systems' headers have yet.
struct pidfd_facts {
	uint64_t mask, cgroup;
	uint32_t ids[11];
	int32_t status;
};

#define GET_PIDFD_FACTS _IOWR(0xff, 11, struct pidfd_facts)

enum {
	FACT_OF_EXIT = 1 << 3,
	// In /proc/PID/stat.
	STATE_FIELD = 3,
	EXIT_CODE_FIELD = 52,
};

void exit_watch_init(struct exit_watch *watch, pid_t pid)
{
	*watch = (struct exit_watch){ pid, (int)syscall(SYS_pidfd_open, pid, 0),
				      .leader_left = task_state(pid) == 'Z' };
}

void exit_watch_deinit(struct exit_watch *watch)
{
	cleanup_close(&watch->fd);
}

void exit_watch_poll(struct exit_watch *watch)
{
	if (watch->fd >= 0 && !watch->has_ended)
		watch->has_ended = poll(&(struct pollfd){ watch->fd, POLLIN }, 1, 0) == 1;
}

// The kernel shows 0 to those who may not know.
static int status_of_zombie(pid_t pid)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	proc_read(pid, "stat", &text);
	const char *space = strrchr((const char *)text.bytes, ')');

	if (!space || strncmp(++space, " Z ", 3) != 0)
		return -1;
	for (int field = STATE_FIELD; space && field < EXIT_CODE_FIELD; field++)
		space = strchr(space + 1, ' ');
	return (space ? (int)strtol(space, NULL, 10) : 0) ?: -1;
}

static int status_of_reaped(const struct exit_watch *watch)
{
	struct pidfd_facts facts = { FACT_OF_EXIT };

	if (watch->fd < 0 || ioctl(watch->fd, GET_PIDFD_FACTS, &facts) ||
	    !(facts.mask & FACT_OF_EXIT))
		return -1;
	return facts.status == 0 && watch->leader_left ? -1 : facts.status;
}

// In this order, since it may be reaped meanwhile.
int exit_watch_status(const struct exit_watch *watch)
{
	int status = status_of_zombie(watch->pid);

	return status >= 0 ? status : status_of_reaped(watch);
}
