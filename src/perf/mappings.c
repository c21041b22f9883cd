#include <string.h>
#include <xxhash.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "perf/session_state.h"

#define GIB (UINT64_C(1) << 30)

void perf_session_add_build_id(struct perf_session *session, const char *path, const char *build_id)
{
	*map_insert(&session->build_id_of_hash, XXH3_64bits(path, strlen(path))) =
		session->build_ids.count;
	VECTOR_PUSH(&session->build_ids,
		    (struct perf_build_id){ xstrdup(path), xstrdup(build_id) });
}

static const char *listed_build_id(const struct perf_session *session, const char *path)
{
	const uint64_t *index =
		map_find(&session->build_id_of_hash, XXH3_64bits(path, strlen(path)));
	const struct perf_build_id *id = index ? &session->build_ids.items[*index] : NULL;

	return id && strcmp(id->path, path) == 0 ? id->hex : NULL;
}

void perf_session_set_kernel(struct perf_session *session, const char *release, const char *arch)
{
	free(session->release);
	free(session->arch);
	session->release = release ? xstrdup(release) : NULL;
	session->arch = arch ? xstrdup(arch) : NULL;
	// A recording of user code alone has no record that maps the kernel.
	code_finder_set_kernel(
		session->setup.finder,
		&(struct recorded_kernel){ listed_build_id(session, PERF_KERNEL_PATH), release });
}

static uint64_t end_of(const struct perf_mapping *mapping)
{
	return mapping->start + smaller(mapping->size, UINT64_MAX - mapping->start);
}

// A 32-bit kernel lies in the top one to three quarters of 4 GiB.
static void note_kernel_address(struct perf_session *session, uint64_t address)
{
	if (address < GIB || address >= 4 * GIB || address >= session->kernel_start ||
	    (session->arch && strncmp(session->arch, "s390", 4) == 0))
		return;
	session->kernel_start = address;
	code_map_set_kernel_start(session->setup.map, address);
}

static void take_kernel(struct perf_session *session, const struct perf_mapping *mapping,
			const char *anchor)
{
	struct recorded_kernel kernel = {
		*mapping->build_id ? mapping->build_id : listed_build_id(session, PERF_KERNEL_PATH),
		session->release,
	};

	// Addresses that were hidden from perf are 0.
	if (*anchor && mapping->file_offset) {
		kernel.anchor = anchor;
		kernel.anchor_address = mapping->file_offset;
		// Old versions start it at the per-CPU symbols, which are far below the text.
		kernel.start = kernel.anchor_address - mapping->start < GIB ? mapping->start
									    : kernel.anchor_address;
		kernel.end = larger(kernel.start, end_of(mapping));
		note_kernel_address(session, kernel.start);
	}
	code_finder_set_kernel(session->setup.finder, &kernel);
}

static struct recorded_file file_of(const struct perf_session *session,
				    const struct perf_mapping *mapping)
{
	return (struct recorded_file){
		mapping->path,
		*mapping->build_id ? mapping->build_id : listed_build_id(session, mapping->path),
		mapping->pid,
	};
}

static void take_module(struct perf_session *session, const struct perf_mapping *mapping)
{
	const struct recorded_file file = file_of(session, mapping);

	// The others are aliases of the kernel's own text, such as entry trampolines.
	if (!mapping->start || (mapping->path[0] != '/' && mapping->path[0] != '['))
		return;
	note_kernel_address(session, mapping->start);
	code_finder_add_kernel_module(session->setup.finder, &file, mapping->start,
				      end_of(mapping));
}

static void take_user_mapping(struct perf_session *session, const struct perf_mapping *mapping)
{
	const struct code_mapping mapped = { mapping->start, end_of(mapping), mapping->file_offset,
					     file_of(session, mapping) };

	(mapping->is_code ? code_map_add : code_map_add_data)(session->setup.map, mapping->pid,
							      session->totals.end_ns, &mapped);
	// An exec maps the program before its loader.
	if (mapping->path[0] == '/' && mapping->path[1] != '/')
		session_finish_exec(session, mapping->pid, mapping->path);
}

void session_take_mapping(struct perf_session *session, const struct perf_record *record)
{
	const struct perf_mapping *mapping = &record->mapping;
	unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
	const char *anchor = perf_kernel_anchor(record);

	if (anchor)
		take_kernel(session, mapping, anchor);
	else if (!(mapping->is_code || session->namer) || end_of(mapping) == mapping->start)
		return;
	else if (mode == PERF_RECORD_MISC_KERNEL && mapping->is_code)
		take_module(session, mapping);
	else if (mode == PERF_RECORD_MISC_USER || mode == PERF_RECORD_MISC_CPUMODE_UNKNOWN)
		take_user_mapping(session, mapping);
}
