#include "import/simple_pt.h"

#include <errno.h>

#include "base/map.h"
#include "base/numbers.h"
#include "base/units.h"
#include "import/simple_pt_sideband.h"
#include "pt/packet.h"

#define SIDEBAND_SUFFIX ".sideband"

enum {
	SIDEBAND_SIZE_MAX = 256 << 20,
	CPUS_MAX = IMPORT_NUMBERED_MAX,
	PAGE = 4096,
	BUS_CYCLE_NS = 10,
	SCALE_SHIFT = 32,
};

// An address space. Its number, from 1, stands for a pid in the code map, since an exec keeps the
// pid and the sideband's times are on another clock.
struct space {
	int32_t pid;
	const char *name;
};

struct simple_pt {
	struct import_target *target;
	struct simple_pt_sideband sideband;
	bool has_sideband;
	VECTOR(struct pt_stream) streams;
	VECTOR(struct space) spaces;
	struct map space_of_cr3, thread_of_task;
	int32_t newest_space; // or 0
	struct tick_scale scale;
};

static bool is_trace(const struct buffer *head)
{
	return head->size && pt_first_psb(head->bytes, head->bytes + head->size);
}

// A program that handles PT holds a PSB too.
bool simple_pt_suits(struct import_input *input)
{
	const struct buffer *head = &input->head;

	return !input->is_stream && !input->folder &&
	       (simple_pt_sideband_suits(head) ||
		(is_trace(head) && memcmp(head->bytes, "\177ELF", 4) != 0));
}

static void add_stream(struct simple_pt *import, int32_t cpu, int fd, uint64_t size)
{
	struct pt_stream stream = { cpu, -1 };

	VECTOR_PUSH(&stream.pieces, (struct pt_piece){ fd, 0, size });
	VECTOR_PUSH(&import->streams, stream);
}

static struct error *read_sideband(struct simple_pt *import, const char *name, int fd,
				   uint64_t size)
{
	CLEANUP(buffer_deinit) struct buffer text = { 0 };

	if (size > SIDEBAND_SIZE_MAX)
		return error_new("%s is over the limit of %s for a sideband file", name,
				 format_size(SIDEBAND_SIZE_MAX).text);
	if (!import_read_at(fd, 0, size, &text))
		return error_errno("cannot read %s", name);
	simple_pt_sideband_parse(&import->sideband, &text);
	import->has_sideband = true;
	return NULL;
}

static char *prefix_of(const char *path)
{
	const char *dot = strrchr(basename(path), '.');

	return dot ? xstrndup(path, (size_t)(dot - path)) : xstrdup(path);
}

static struct error *open_trace(struct simple_pt *import, struct import_input *input)
{
	AUTO_FREE char *prefix = prefix_of(input->name);
	AUTO_FREE char *path = xasprintf("%s" SIDEBAND_SUFFIX, prefix);
	int32_t cpu = import_suffix_number(input->name + strlen(prefix));
	AUTO_CLOSE int fd = -1;
	uint64_t size;

	add_stream(import, cpu < 0 ? 0 : cpu, take_fd(&input->fd), input->size);
	if (access(path, F_OK) < 0 && errno == ENOENT)
		return NULL;
	TRY(import_open_file(path, &fd, &size));
	return read_sideband(import, path, fd, size);
}

// sptdump leaves no file for a CPU that traced nothing.
static struct error *open_sideband(struct simple_pt *import, const struct import_input *input)
{
	AUTO_FREE char *prefix = prefix_of(input->name);
	CLEANUP(number_list_deinit) number_list cpus = { 0 };

	TRY(read_sideband(import, input->name, input->fd, input->size));
	TRY(import_list_numbered(prefix, &cpus));
	VECTOR_FOR_EACH(cpu, &cpus) {
		AUTO_FREE char *path = xasprintf("%s.%d", prefix, *cpu);
		uint64_t size;
		int fd;

		TRY(import_open_file(path, &fd, &size));
		add_stream(import, *cpu, fd, size);
	}
	if (import->streams.count)
		return NULL;
	return error_remedy(
		error_new("%s is simple-pt's sideband, and has no trace beside it", input->name),
		"put %s.0 and the other CPUs' files there", prefix);
}

static int32_t space_of(struct simple_pt *import, const struct sideband_mapping *mapping)
{
	uint64_t *number = map_insert(&import->space_of_cr3, mapping->cr3 / PAGE);

	if (!*number) {
		VECTOR_PUSH(&import->spaces,
			    (struct space){ mapping->pid, basename(mapping->path) });
		*number = import->spaces.count;
	}
	if (!mapping->was_there)
		import->newest_space = (int32_t)*number;
	return (int32_t)*number;
}

static struct elf_file *open_program(const struct simple_pt *import, const char *path)
{
	AUTO_FREE char *rooted =
		xasprintf("%s%s", import->target->options->search.sysroot ?: "", path);
	int fd = own_file_opener.open(own_file_opener.context, rooted);
	struct elf_file *file = NULL;

	if (fd >= 0)
		error_free(elf_file_open(fd, rooted, &own_file_opener, &file));
	return file;
}

// The line gives at most where the file starts, so the file must tell the rest.
static bool map_whole_file(struct simple_pt *import, int32_t space,
			   const struct sideband_mapping *mapping)
{
	AUTO_DESTROY(elf_file) struct elf_file *file = open_program(import, mapping->path);

	if (!file || !file->segments.count || (file->position_independent && !mapping->address))
		return false;

	uint64_t bias =
		file->position_independent ? mapping->address - file->segments.items[0].address : 0;

	VECTOR_FOR_EACH(segment, &file->segments) {
		uint64_t start = bias + segment->address;

		if (segment->executable && start + segment->file_size > start)
			code_map_add(
				import->target->map, space, 0,
				&(struct code_mapping){ start,
							start + segment->file_size,
							segment->offset,
							{ mapping->path, NULL, mapping->pid } });
	}
	return true;
}

// The driver notes the address that a program asked for, which is 0 if it left that to the kernel.
static bool add_mapping(struct simple_pt *import, const struct sideband_mapping *mapping)
{
	int32_t space = space_of(import, mapping);
	uint64_t end = mapping->address + mapping->size;

	if (!mapping->address || !mapping->size)
		return map_whole_file(import, space, mapping);
	if (end < mapping->address)
		return false;
	code_map_add(import->target->map, space, 0,
		     &(struct code_mapping){ mapping->address,
					     end,
					     mapping->offset,
					     { mapping->path, NULL, mapping->pid } });
	return true;
}

// New mappings come first in the file, and cover those that were there.
static void add_mappings(struct simple_pt *import)
{
	uint64_t unplaced = 0;

	for (int is_new = 0; is_new <= 1; is_new++)
		VECTOR_FOR_EACH(mapping, &import->sideband.mappings)
			if (mapping->was_there != is_new)
				unplaced += !add_mapping(import, mapping);
	if (unplaced)
		import_target_remark(import->target,
				     "mappings that the sideband does not place: %s",
				     format_count(unplaced).text);
}

static struct tick_scale scale_at(void *context, uint64_t tsc)
{
	return ((const struct simple_pt *)context)->scale;
}

// Nothing tells a process's threads apart, so each CPU that ran it counts as one. Without the
// kernel there are no PIP packets, and sptcmd traces only the program that it started last.
static struct pt_task task_at(void *context, const struct pt_stream *stream, uint64_t time_ns,
			      uint64_t cr3, enum pt_moment moment)
{
	const struct simple_pt *import = context;
	// With page-table isolation, user code runs on the page after the kernel's table.
	const uint64_t *known =
		map_find(&import->space_of_cr3, cr3 / PAGE)
			?: map_find(&import->space_of_cr3, cr3 / PAGE & ~UINT64_C(1));
	int32_t space = known ? (int32_t)*known : 0;

	if (!cr3 && !known)
		space = import->spaces.count == 1 ? 1 : import->newest_space;
	if (!space || space >= INT32_MAX / CPUS_MAX)
		return (struct pt_task){ -1, -2 - stream->cpu };
	return (struct pt_task){ space, space * CPUS_MAX + stream->cpu };
}

static uint32_t thread_of(void *context, struct pt_task task, uint64_t time_ns)
{
	struct simple_pt *import = context;
	const uint64_t *known = map_find(&import->thread_of_task, (uint32_t)task.tid);

	if (known)
		return (uint32_t)*known;

	struct space space =
		task.pid > 0 ? import->spaces.items[task.pid - 1] : (struct space){ -1, "unknown" };
	AUTO_FREE char *name =
		xasprintf("%s/%d", space.name, task.pid > 0 ? task.tid % CPUS_MAX : -2 - task.tid);
	uint32_t thread = trace_writer_add_thread(
		import->target->writer,
		&(struct trace_thread){ space.pid ?: -1, space.pid ?: -1, name });

	*map_insert(&import->thread_of_task, (uint32_t)task.tid) = thread;
	return thread;
}

static void add_gap(void *context, uint32_t thread, uint64_t time_ns, const char *reason)
{
	import_target_add_gap(((struct simple_pt *)context)->target, thread, time_ns,
			      &(struct gap){ LOST_UNKNOWN, reason });
}

// Returns the trace's start. The TSC's rate is known only as a multiple of the bus clock's.
static uint64_t set_clock(struct simple_pt *import)
{
	struct pt_setup *setup = &import->sideband.setup;

	if (!setup->nominal_ratio)
		return 0;
	import->scale = (struct tick_scale){
		0, ((uint64_t)BUS_CYCLE_NS << SCALE_SHIFT) / setup->nominal_ratio, SCALE_SHIFT
	};

	uint64_t start_ns =
		import_first_pt_time(import->streams.items, import->streams.count, &import->scale);

	setup->has_tsc = start_ns != UINT64_MAX;
	import->scale.zero_ns -= start_ns;
	return setup->has_tsc ? start_ns : 0;
}

static void simple_pt_deinit(struct simple_pt *import)
{
	VECTOR_FOR_EACH(stream, &import->streams) {
		close(stream->pieces.items[0].fd);
		VECTOR_DEINIT(&stream->pieces);
	}
	VECTOR_DEINIT(&import->streams);
	VECTOR_DEINIT(&import->spaces);
	map_deinit(&import->space_of_cr3);
	map_deinit(&import->thread_of_task);
	simple_pt_sideband_deinit(&import->sideband);
}

static void begin_trace(struct simple_pt *import, const char *name)
{
	struct trace_header header = { set_clock(import), .sources = "pt" };
	struct import_target *target = import->target;

	header.clock = import->sideband.setup.has_tsc ? "intel-pt" : "instructions";
	import_target_begin(target, header, NULL, 0);
	if (!import->has_sideband)
		import_target_remark(
			target, "%s has no " SIDEBAND_SUFFIX " file beside it to name its code",
			name);
	if (import->sideband.bad_lines)
		import_target_remark(target, "lines of the sideband that were not understood: %s",
				     format_count(import->sideband.bad_lines).text);
}

struct error *simple_pt_import(struct import_input *input, struct import_target *target)
{
	CLEANUP(simple_pt_deinit) struct simple_pt import = { target };
	const struct pt_sideband sideband = { &import, scale_at, task_at, thread_of, add_gap };

	TRY(simple_pt_sideband_suits(&input->head) ? open_sideband(&import, input)
						   : open_trace(&import, input));
	begin_trace(&import, input->name);
	TRY(code_finder_check(target->finder));
	add_mappings(&import);
	TRY(import_target_decode_pt(target, &import.sideband.setup, sideband, import.streams.items,
				    import.streams.count));
	return import_target_finish(target, 0);
}
