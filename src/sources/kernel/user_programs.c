#include "sources/kernel/user_programs.h"

#include <bpf/libbpf.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/cleanup.h"
#include "base/memory.h"
#include "sources/kernel/tracefs.h"

#define HOW_TO_BUILD "build it with `clang -target bpf -O2 -g -c`, and include <weft/bpf.h>"

static struct error *join_maps(struct bpf_object *object, const struct programs *own,
			       uint32_t number)
{
	static const char *const names[] = { "weft_tasks", "weft_events", "weft_shared" };
	struct bpf_map *identity = bpf_object__find_map_by_name(object, ".rodata.weft");

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++) {
		struct bpf_map *map = bpf_object__find_map_by_name(object, names[i]);

		if (!map || !identity)
			return error_remedy(error_new("it has no way to send events to weft"),
					    HOW_TO_BUILD);
		if (bpf_map__reuse_fd(map, bpf_object__find_map_fd_by_name(own->object, names[i])))
			return error_errno("cannot share the map %s", names[i]);
	}
	if (bpf_map__set_initial_value(identity, &number, sizeof(number)))
		return error_errno("cannot number it");
	return NULL;
}

// Other kinds of program change what the machine does, and a pinned map would outlive weft.
static struct error *check_kinds(struct bpf_object *object)
{
	struct bpf_program *program;
	struct bpf_map *map;

	bpf_object__for_each_program(program, object)
	{
		enum bpf_prog_type type = bpf_program__type(program);

		if (type != BPF_PROG_TYPE_TRACEPOINT && type != BPF_PROG_TYPE_RAW_TRACEPOINT &&
		    (type != BPF_PROG_TYPE_TRACING ||
		     bpf_program__expected_attach_type(program) != BPF_TRACE_RAW_TP))
			return error_remedy(
				error_new("%s is not a tracepoint program",
					  bpf_program__name(program)),
				"put it in a section tracepoint/GROUP/NAME, raw_tp/NAME or "
				"tp_btf/NAME");
	}
	bpf_object__for_each_map(map, object) bpf_map__set_pin_path(map, NULL);
	return NULL;
}

// `name` is GROUP/NAME.
static struct error *open_tracepoint(const char *name, int *event)
{
	AUTO_CLOSE int tracefs = tracefs_open();
	AUTO_FREE char *path = xasprintf("events/%s/id", name);
	char id[24] = "";

	if (tracefs < 0)
		return error_remedy(error_errno("cannot reach tracefs"),
				    "mount it at " TRACEFS ", or use a raw_tp/ section");
	AUTO_CLOSE int file = openat(tracefs, path, O_RDONLY | O_CLOEXEC);

	if (file < 0 || read(file, id, sizeof(id) - 1) <= 0)
		return error_remedy(error_new("this kernel has no tracepoint %s", name),
				    TRACEFS "/available_events lists those that it has");
	struct perf_event_attr attributes = { PERF_TYPE_TRACEPOINT, sizeof(attributes),
					      strtoull(id, NULL, 10) };

	*event = (int)syscall(SYS_perf_event_open, &attributes, -1, 0, -1, PERF_FLAG_FD_CLOEXEC);
	return *event < 0 ? error_errno("cannot open the tracepoint %s", name) : NULL;
}

static struct error *attach(struct user_programs *user, struct bpf_program *program)
{
	const char *section = bpf_program__section_name(program), *name = strchr(section, '/');
	AUTO_CLOSE int event = -1;

	if (name && bpf_program__type(program) == BPF_PROG_TYPE_TRACEPOINT)
		TRY(open_tracepoint(name + 1, &event));
	struct bpf_link *link = event < 0 ? bpf_program__attach(program)
					  : bpf_program__attach_perf_event(program, event);

	if (!link)
		return error_remedy(error_errno("cannot attach to %s", section),
				    "check the tracepoint's name, and the fields that are read");
	take_fd(&event);
	VECTOR_PUSH(&user->links, link);
	return NULL;
}

static struct error *attach_all(struct user_programs *user, struct bpf_object *object)
{
	struct bpf_program *program;

	bpf_object__for_each_program(program, object) if (bpf_program__autoload(program))
		TRY(attach(user, program));
	return NULL;
}

static struct error *load(struct user_programs *user, const struct programs *own, const char *path)
{
	if (access(path, R_OK))
		return error_remedy(error_errno("cannot read it"), "give --bpf a compiled object");
	struct bpf_object *object = bpf_object__open_file(path, NULL);

	if (!object)
		return error_remedy(error_new("it is not a BPF object with type information"),
				    HOW_TO_BUILD);
	VECTOR_PUSH(&user->objects, object);
	TRY(check_kinds(object));
	TRY(join_maps(object, own, (uint32_t)user->objects.count - 1));
	if (bpf_object__load(object))
		return error_remedy(error_new("the kernel does not accept it"),
				    "check its licence section, and that it tests each pointer; "
				    "WEFT_BPF_LOG=1 shows the verifier's reasons");
	return attach_all(user, object);
}

struct error *user_programs_add(struct user_programs *user, const struct programs *own,
				const char *path)
{
	return error_context(load(user, own, path), "%s", path);
}

const struct btf *user_programs_types(const struct user_programs *user, uint32_t object)
{
	return object < user->objects.count ? bpf_object__btf(user->objects.items[object]) : NULL;
}

void user_programs_detach(struct user_programs *user)
{
	VECTOR_FOR_EACH(link, &user->links)
		bpf_link__destroy(*link);
	VECTOR_DEINIT(&user->links);
}

struct error *user_programs_attach_again(struct user_programs *user)
{
	VECTOR_FOR_EACH(object, &user->objects)
		TRY(attach_all(user, *object));
	return NULL;
}

void user_programs_deinit(struct user_programs *user)
{
	user_programs_detach(user);
	VECTOR_FOR_EACH(object, &user->objects)
		bpf_object__close(*object);
	VECTOR_DEINIT(&user->objects);
}
