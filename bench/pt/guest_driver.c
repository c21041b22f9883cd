// guest_driver SAVE CMD [ARG]...: runs CMD between the plugin's markers, in a guest with one CPU.
//
// It leaves its own `pid`, the `vdso`, and the `records` that the kernel made meanwhile of
// switches, tasks and mappings. Then it runs the shell command SAVE with the event still open,
// since closing that patches the kernel's code.
#include <elf.h>
#include <err.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "plugin/markers.h"

enum {
	PAGE = 4096,
	RING_SIZE = 4 << 20
};

static void save(const char *name, const void *bytes, size_t size)
{
	FILE *file = fopen(name, "we");

	if (!file || fwrite(bytes, 1, size, file) != size || fclose(file))
		err(1, "%s", name);
}

static void save_surroundings(void)
{
	const Elf64_Ehdr *vdso = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	char pid[16];

	save("vdso", vdso, vdso->e_shoff + (size_t)vdso->e_shnum * vdso->e_shentsize);
	save("pid", pid, (size_t)snprintf(pid, sizeof(pid), "%d\n", getpid()));
}

static int open_sideband(void)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.sample_type = PERF_SAMPLE_TID,
		.sample_id_all = 1,
		.context_switch = 1,
		.task = 1,
		.comm = 1,
		.comm_exec = 1,
		.mmap = 1,
		.mmap2 = 1,
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		err(1, "perf_event_open");
	return fd;
}

static int run(char **command)
{
	pid_t child = fork();
	int status = -1;

	if (!child) {
		execvp(command[0], command);
		err(127, "%s", command[0]);
	}
	waitpid(child, &status, 0);
	return status;
}

int main(int argc, char **argv)
{
	// Nothing may come between a marker and the reading of the ring's head.
	struct sched_param highest = { .sched_priority = 99 };
	int fd = open_sideband();
	volatile struct perf_event_mmap_page *ring =
		mmap(NULL, PAGE + RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (argc < 3)
		errx(2, "usage: guest_driver SAVE CMD [ARG]...");
	if (ring == MAP_FAILED || sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &highest))
		err(1, "cannot prepare");
	MARK(MARKER_PREPARE);
	save_surroundings();
	uint64_t start = ring->data_head;

	MARK(MARKER_START);
	int status = run(argv + 2);

	MARK(MARKER_STOP);
	uint64_t end = ring->data_head;

	ioctl(fd, PERF_EVENT_IOC_DISABLE, 0);
	if (status)
		errx(1, "%s ended with the wait status %#x", argv[2], status);
	save("records", (const char *)ring + PAGE + start, end - start);
	return run((char *[]){ "sh", "-ec", argv[1], NULL }) != 0;
}
