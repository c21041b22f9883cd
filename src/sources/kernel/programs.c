#include "sources/kernel/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <linux/capability.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/embedded.h"
#include "base/memory.h"
#include "process/proc.h"

#define KERNEL_TYPES "/sys/kernel/btf/vmlinux"
#define USE_SUDO "run weft with sudo, which still runs the command as you"

extern const struct embedded_file bpf_objects[];

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
	PRINTF_LIKE(2, 0);

static int print_if_asked(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level == LIBBPF_WARN && getenv("WEFT_BPF_LOG") ? vfprintf(stderr, format, arguments)
							      : 0;
}

void programs_quieten_libbpf(void)
{
	libbpf_set_print(print_if_asked);
}

struct bpf_object *programs_open(const char *name, const struct bpf_object_open_opts *options)
{
	const struct embedded_file *file = embedded_find(bpf_objects, name);

	programs_quieten_libbpf();
	return bpf_object__open_mem(file->bytes, file->size, options);
}

static struct error *check_permission(void)
{
	CLEANUP(task_status_deinit) struct task_status own;

	if (!task_status_init(&own, getpid()) || own.capabilities >> CAP_SYS_ADMIN & 1)
		return NULL;
	bool has_bpf = own.capabilities >> CAP_BPF & 1;
	bool has_perfmon = own.capabilities >> CAP_PERFMON & 1;

	if (has_bpf && has_perfmon)
		return NULL;
	return error_remedy(error_new("weft lacks %s", has_bpf       ? "CAP_PERFMON"
						       : has_perfmon ? "CAP_BPF"
								     : "CAP_BPF and CAP_PERFMON"),
			    geteuid() ? USE_SUDO : "start the container with them");
}

struct error *programs_refusal(const char *what)
{
	struct error *error = error_errno("the kernel refuses to %s", what);

	if (error->errnum == EPERM)
		return error_remedy(error,
				    "BPF needs CAP_BPF and CAP_PERFMON outside any user "
				    "namespace, and neither lockdown nor seccomp in its way");
	return error_remedy(error,
			    "weft needs Linux 6.1 or later; WEFT_BPF_LOG=1 shows the details");
}

static bool is_needed(const struct bpf_program *program, unsigned parts)
{
	const char *name = bpf_program__name(program);

	if (strncmp(name, "syscall_", strlen("syscall_")) == 0)
		return parts & KERNEL_PART(KERNEL_SYSCALLS);
	if (strncmp(name, "sched_", strlen("sched_")) == 0)
		return parts & KERNEL_PART(KERNEL_SCHED);
	return parts || (strcmp(name, "task_switch") != 0 && strcmp(name, "task_signal") != 0);
}

static struct bpf_map *map_named(const struct programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

struct error *programs_init(struct programs *programs, const struct kernel_config *config,
			    uint32_t ring_size)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "weft");
	unsigned parts = (config->with_syscalls ? KERNEL_PART(KERNEL_SYSCALLS) : 0) |
			 (config->with_sched ? KERNEL_PART(KERNEL_SCHED) : 0);
	struct bpf_program *program;

	*programs = (struct programs){ .config = *config };
	TRY(check_permission());
	if (access(KERNEL_TYPES, R_OK))
		return error_remedy(
			error_errno("cannot read " KERNEL_TYPES),
			"use a kernel built with CONFIG_DEBUG_INFO_BTF, and mount /sys");
	programs->object =
		programs_open(config->with_paths ? "kernel_paths.bpf.o" : "kernel.bpf.o", &options);
	if (!programs->object ||
	    bpf_map__set_initial_value(map_named(programs, ".rodata"), config, sizeof(*config)) ||
	    bpf_map__set_max_entries(map_named(programs, "weft_events"), ring_size))
		return error_errno("cannot prepare weft's BPF programs");
	bpf_object__for_each_program(program, programs->object)
	{
		bpf_program__set_autoload(program, is_needed(program, parts));
		if (bpf_program__autoload(program))
			VECTOR_PUSH(&programs->hooks, (struct hook){ program });
	}
	if (bpf_object__load(programs->object))
		return programs_refusal("load weft's BPF programs");
	programs->tasks_fd = bpf_map__fd(map_named(programs, "weft_tasks"));
	programs->events_fd = bpf_map__fd(map_named(programs, "weft_events"));
	void *shared = mmap(NULL, sizeof(*programs->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map_named(programs, "weft_shared")), 0);

	if (shared == MAP_FAILED)
		return programs_refusal("share a BPF map");
	programs->shared = shared;
	return NULL;
}

struct error *programs_share_maps(const struct programs *programs, struct bpf_object *object)
{
	static const char *const names[] = { "weft_tasks", "weft_events", "weft_shared" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		struct bpf_map *map = bpf_object__find_map_by_name(object, names[i]);

		if (!map)
			return error_new("it lacks the map %s", names[i]);
		if (bpf_map__reuse_fd(map, bpf_map__fd(map_named(programs, names[i]))))
			return error_errno("cannot share the map %s", names[i]);
	}
	return NULL;
}

struct error *programs_mark_child(const struct programs *programs, pid_t pid)
{
	AUTO_CLOSE int handle = (int)syscall(SYS_pidfd_open, pid, 0);
	const struct task_mark mark = { (uint32_t)pid, (uint32_t)pid, .phase = TASK_LAUNCHING,
					.call_phase = CALL_IGNORED };

	if (handle < 0 || bpf_map_update_elem(programs->tasks_fd, &handle, &mark, BPF_ANY))
		return programs_refusal("mark the command's process");
	return NULL;
}

struct error *programs_attach(struct programs *programs, unsigned parts)
{
	VECTOR_FOR_EACH(hook, &programs->hooks) {
		if (hook->link || !is_needed(hook->program, parts))
			continue;
		hook->link = bpf_program__attach(hook->program);
		if (!hook->link)
			return error_context(programs_refusal("attach a BPF program"), "%s",
					     bpf_program__section_name(hook->program));
	}
	return NULL;
}

// The last go first, as they rely on what the earlier ones note.
void programs_narrow(struct programs *programs, unsigned parts)
{
	for (size_t i = programs->hooks.count; i--;)
		if (!is_needed(programs->hooks.items[i].program, parts))
			bpf_link__destroy(TAKE(programs->hooks.items[i].link));
}

void programs_detach(struct programs *programs)
{
	while (programs->hooks.count)
		bpf_link__destroy(programs->hooks.items[--programs->hooks.count].link);
	VECTOR_DEINIT(&programs->hooks);
}

// The end of an interrupt may have gone unseen while its programs were detached.
static void forget_interruptions(const struct programs *programs)
{
	const struct bpf_map *map = map_named(programs, "weft_cpu");
	int cpus = libbpf_num_possible_cpus();
	const uint32_t key = 0;

	if (cpus <= 0)
		return;
	// Each CPU's value is padded to a multiple of 8 bytes.
	AUTO_FREE void *zeroes = xcalloc((size_t)cpus, bpf_map__value_size(map) + sizeof(uint64_t));

	bpf_map_update_elem(bpf_map__fd(map), &key, zeroes, BPF_ANY);
}

void programs_toggle(const struct programs *programs, unsigned parts)
{
	if (parts & KERNEL_PART(KERNEL_SCHED) && programs->shared->epochs[KERNEL_SCHED] & 1)
		forget_interruptions(programs);
	for (enum kernel_part part = 0; part < KERNEL_PARTS; part++)
		if (parts & KERNEL_PART(part))
			__atomic_fetch_add(&programs->shared->epochs[part], 1, __ATOMIC_SEQ_CST);
}

uint64_t program_recursion_misses(int fd)
{
	struct bpf_prog_info facts = { 0 };
	uint32_t size = sizeof(facts);

	return fd >= 0 && !bpf_obj_get_info_by_fd(fd, &facts, &size) ? facts.recursion_misses : 0;
}

// Those that an interrupt can run again only note who wakes a task, and lose no event.
bool programs_were_skipped(const struct programs *programs)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, programs->object)
	{
		if (bpf_program__autoload(program) &&
		    strncmp(bpf_program__name(program), "sched_", strlen("sched_")) != 0 &&
		    program_recursion_misses(bpf_program__fd(program)))
			return true;
	}
	return false;
}

void programs_deinit(struct programs *programs)
{
	programs_detach(programs);
	if (programs->shared)
		munmap(programs->shared, sizeof(*programs->shared));
	bpf_object__close(programs->object);
	*programs = (struct programs){ 0 };
}
