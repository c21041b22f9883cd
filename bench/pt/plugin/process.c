// An instruction retires when the next one is reached, since only that tells where it went.
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

#include "plugin.h"
#include "scheduler.h"

enum {
	TURN_CYCLES = 20000,
	KERNEL_ENTRY_CYCLES = 1500
};

struct mapping {
	uint64_t address, size, offset;
	char *path;
};

struct thread {
	struct task task;
	const struct instruction *pending; // NULL in the kernel
	uint64_t next_interrupt, turn_end;
	struct mapping mapping; // that the last system call made
	long log_offset;
};

static __thread struct thread self __attribute__((tls_model("initial-exec")));
static uint64_t handlers[NSIG];
static bool has_handlers, is_forked_child;
static char *guest_base;

// Only QEMU's log tells where a signal's frame is, and so where the thread was. 0 for no signal.
static uint64_t read_interrupted_ip(void)
{
	char name[32], line[256];
	uint64_t ip = 0;

	snprintf(name, sizeof(name), "qemu-log.%d", gettid());
	FILE *log = open_input(name);

	if (!log)
		return 0;
	fseek(log, self.log_offset, SEEK_SET);
	while (fgets(line, sizeof(line), log)) {
		const char *field = strstr(line, "frame_addr=");

		if (field && !ip) {
			// The frame begins with the handler's return address.
			char *frame = guest_base + strtoull(strchr(field, '=') + 1, NULL, 16);

			ip = (uint64_t)((ucontext_t *)(frame + 8))->uc_mcontext.gregs[REG_RIP];
		}
	}
	self.log_offset = ftell(log);
	fclose(log);
	return ip;
}

static uint64_t interrupted_ip(uint64_t reached)
{
	for (int signal = 1; signal < NSIG; signal++)
		if (handlers[signal] == reached)
			return read_interrupted_ip();
	return 0;
}

static void enter_kernel(void)
{
	self.pending = NULL;
	tracer_wait(self.task.tracer, KERNEL_ENTRY_CYCLES);
	scheduler_end_turn();
}

static void announce_mapping(void)
{
	struct mapping *mapping = &self.mapping;

	journal("map %lu %lu %lu %lu %s", self.task.tracer->count, mapping->address, mapping->size,
		mapping->offset, mapping->path);
	free(mapping->path);
	*mapping = (struct mapping){ 0 };
	// Otherwise no packet would tell that the code which follows ran later.
	if (!settings.mtc)
		scheduler_reschedule(&self.task);
}

static void leave_kernel(const struct instruction *next)
{
	if (is_forked_child || !scheduler_take_turn(&self.task))
		return;
	if (self.mapping.address)
		announce_mapping();
	scheduler_return_to_user(&self.task);
	self.turn_end = cycles + TURN_CYCLES;
	self.next_interrupt = random_cycle(settings.interrupt_every);
	tracer_arrive(self.task.tracer, next->address);
	self.pending = next;
}

static void interrupt(uint64_t ip)
{
	tracer_interrupt(self.task.tracer, ip, 0);
	enter_kernel();
}

static void take_signal(uint64_t ip)
{
	const struct instruction *last = self.pending;
	bool has_faulted = ip == last->address && last->kind != RETURN;

	if (last->kind == FAR && !has_faulted) {
		tracer_retire(self.task.tracer, last, 0);
		enter_kernel();
		return;
	}
	if (!has_faulted)
		tracer_retire(self.task.tracer, last, ip);
	interrupt(ip);
}

static bool is_interrupt_due(void)
{
	if (cycles >= self.next_interrupt)
		return true;
	if (cycles < self.turn_end)
		return false;
	self.turn_end = cycles + TURN_CYCLES;
	return scheduler_has_waiters() || cycles >= self.task.next_migration;
}

static void advance(const struct instruction *next)
{
	if (is_repeated(self.pending, next->address))
		return;
	tracer_retire(self.task.tracer, self.pending, next->address);
	if (is_interrupt_due()) {
		interrupt(next->address);
		return;
	}
	tracer_arrive(self.task.tracer, next->address);
	self.pending = next;
}

static void reached(unsigned cpu, void *instruction)
{
	const struct instruction *next = instruction;
	bool may_be_handler = has_handlers && (!self.pending || self.pending->end != next->address);
	uint64_t ip = may_be_handler ? interrupted_ip(next->address) : 0;

	if (self.pending && ip)
		take_signal(ip);
	else if (self.pending)
		advance(next);
	if (!self.pending)
		leave_kernel(next);
}

static char *path_of(int fd)
{
	char link[64];

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	char *path = realpath(link, NULL);

	return path ? path : strdup("//anon");
}

static void entered_system_call(uint64_t plugin, unsigned cpu, int64_t number, uint64_t first,
				uint64_t second, uint64_t third, uint64_t fourth, uint64_t fifth,
				uint64_t sixth, uint64_t seventh, uint64_t eighth)
{
	if (!self.pending)
		return;
	tracer_retire(self.task.tracer, self.pending, 0);
	if (number == SYS_execve || number == SYS_execveat)
		die("the program calls exec, which QEMU does not follow");
	if (number == SYS_rt_sigaction && second && first < NSIG) {
		memcpy(&handlers[first], guest_base + second, sizeof(handlers[first]));
		has_handlers = true;
	}
	if (number == SYS_mmap && (third & PROT_EXEC))
		self.mapping = (struct mapping){
			.size = second,
			.offset = sixth,
			.path = path_of(fourth & MAP_ANONYMOUS ? -1 : (int)fifth)
		};
	if (number != SYS_exit && number != SYS_exit_group) {
		enter_kernel();
		return;
	}
	(number == SYS_exit ? scheduler_exit_thread : scheduler_exit_process)(&self.task);
	self.pending = NULL;
	scheduler_end_turn();
}

static void left_system_call(uint64_t plugin, unsigned cpu, int64_t number, int64_t result)
{
	if (number == SYS_mmap && self.mapping.path && result > 0)
		self.mapping.address = (uint64_t)result;
	else
		self.mapping = (struct mapping){ 0 };
}

// QEMU itself maps the program and its loader.
static void announce_image(uint64_t address)
{
	uint64_t host = (uint64_t)guest_base + address;
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[PATH_MAX + 128];

	while (maps && fgets(line, sizeof(line), maps)) {
		char *rest, *path = strchr(line, '/');
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);

		if (path && start <= host && host < end) {
			uint64_t offset = strtoull(strchr(rest + 1, ' '), NULL, 16) + host - start;

			journal("image %lu %lu %s", address, offset, strsep(&path, "\n"));
			fclose(maps);
			return;
		}
	}
	die("no file is mapped at %#lx", address);
}

static void translated(uint64_t plugin, struct qemu_plugin_tb *block)
{
	static bool has_begun;

	if (!has_begun) {
		struct qemu_plugin_insn *first = qemu_plugin_tb_get_insn(block, 0);

		has_begun = true;
		guest_base = (char *)qemu_plugin_insn_haddr(first) - qemu_plugin_insn_vaddr(first);
		announce_image(qemu_plugin_start_code());
		announce_image(qemu_plugin_insn_vaddr(first));
	}
	instrument(block, reached);
}

// A child is not traced. It ends with _exit, so it never writes the buffers that it inherits.
static void forked(void)
{
	is_forked_child = true;
}

void trace_process(uint64_t plugin)
{
	pthread_atfork(NULL, NULL, forked);
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
	qemu_plugin_register_vcpu_syscall_cb(plugin, entered_system_call);
	qemu_plugin_register_vcpu_syscall_ret_cb(plugin, left_system_call);
}
