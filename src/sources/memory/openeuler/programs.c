#include "sources/memory/openeuler/programs.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "sources/kernel/programs.h"

struct error *openeuler_programs_check(void)
{
	programs_quieten_libbpf();
	if (libbpf_probe_bpf_prog_type(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL) == 1)
		return NULL;
	return error_remedy(error_new("it needs BPF, with CAP_BPF and CAP_PERFMON"),
			    "run weft with sudo, which still runs the command as you");
}

static struct bpf_map *map_named(const struct openeuler_programs *programs, const char *name)
{
	return bpf_object__find_map_by_name(programs->object, name);
}

static struct bpf_program *program_named(const struct openeuler_programs *programs,
					 const char *name)
{
	return bpf_object__find_program_by_name(programs->object, name);
}

static struct error *open_object(struct openeuler_programs *programs,
				 const struct pmu_target *target)
{
	LIBBPF_OPTS(bpf_object_open_opts, options, .object_name = "weft_spe");
	struct stat own_namespace;

	if (stat("/proc/self/ns/pid", &own_namespace))
		return error_remedy(error_errno("cannot read /proc/self/ns/pid"), "mount /proc");
	const struct kernel_config config = {
		.pid_namespace = (uint32_t)own_namespace.st_ino,
		.attach_pid = (uint32_t)(target->child ?: target->attach_pid),
		.all_processes = target->all_processes,
	};

	programs->object = programs_open("openeuler.bpf.o", &options);
	if (!programs->object ||
	    bpf_map__set_initial_value(map_named(programs, ".rodata"), &config, sizeof(config)) ||
	    bpf_map__set_max_entries(map_named(programs, "weft_events"), OPENEULER_RING_SIZE) ||
	    bpf_map__set_autocreate(map_named(programs, "weft_tasks"), false) ||
	    bpf_map__set_autocreate(map_named(programs, "weft_shared"), false))
		return error_errno("cannot prepare weft's BPF programs");
	return NULL;
}

static struct error *load(struct openeuler_programs *programs)
{
	if (bpf_object__load(programs->object))
		return programs_refusal("load weft's BPF programs");
	programs->ring_fd = bpf_map__fd(map_named(programs, "weft_events"));
	void *shared = mmap(NULL, sizeof(*programs->shared), PROT_READ | PROT_WRITE, MAP_SHARED,
			    bpf_map__fd(map_named(programs, "weft_route")), 0);

	if (shared == MAP_FAILED)
		return programs_refusal("share a BPF map");
	programs->shared = shared;
	return NULL;
}

static bool keep_link(struct openeuler_programs *programs, struct bpf_link *link)
{
	if (link)
		VECTOR_PUSH(&programs->links, link);
	return link;
}

static struct error *attach_tracepoint(struct openeuler_programs *programs)
{
	// The record has grown since the second came, so that name alone does not tell its layout.
	static const struct {
		const char *name;
		bool has_first_layout;
	} tracepoints[] = { { "spe_record", true }, { "mm_spe_record", false } };
	const struct bpf_program *program = program_named(programs, "spe_hit");

	for (size_t i = 0; i < ARRAY_LENGTH(tracepoints); i++) {
		programs->tracepoint = tracepoints[i].name;
		programs->shared->has_first_layout = tracepoints[i].has_first_layout;
		if (keep_link(programs,
			      bpf_program__attach_raw_tracepoint(program, programs->tracepoint)))
			return NULL;
		if (errno != ENOENT)
			return programs_refusal("attach a BPF program");
	}
	return error_remedy(error_new("this kernel has neither spe_record nor mm_spe_record"),
			    "choose another --mem-route");
}

// The iterator writes nothing. It pauses with EAGAIN after a great many tasks.
static struct error *find_tasks(struct openeuler_programs *programs)
{
	struct bpf_link *link = bpf_program__attach(program_named(programs, "spe_find_tasks"));
	AUTO_CLOSE int tasks = keep_link(programs, link) ? bpf_iter_create(bpf_link__fd(link)) : -1;
	char nothing;

	while (tasks >= 0 && read(tasks, &nothing, sizeof(nothing)) < 0)
		if (errno != EAGAIN && errno != EINTR)
			cleanup_close(&tasks);
	return tasks < 0 ? programs_refusal("list the tasks for BPF") : NULL;
}

static struct error *follow_tasks(struct openeuler_programs *programs)
{
	static const char *const names[] = { "spe_task_exit", "spe_task_exec", "spe_task_fork" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (!keep_link(programs, bpf_program__attach(program_named(programs, names[i]))))
			return programs_refusal("attach a BPF program");
	return find_tasks(programs);
}

struct error *openeuler_programs_init(struct openeuler_programs *programs,
				      const struct pmu_target *target)
{
	*programs = (struct openeuler_programs){ 0 };
	TRY(open_object(programs, target));
	TRY(load(programs));
	programs->shared->awaits_exec = target->child && !target->all_processes;
	TRY(attach_tracepoint(programs));
	return follow_tasks(programs);
}

void openeuler_programs_deinit(struct openeuler_programs *programs)
{
	VECTOR_FOR_EACH(link, &programs->links)
		bpf_link__destroy(*link);
	VECTOR_DEINIT(&programs->links);
	if (programs->shared)
		munmap(programs->shared, sizeof(*programs->shared));
	bpf_object__close(programs->object);
	*programs = (struct openeuler_programs){ 0 };
}
