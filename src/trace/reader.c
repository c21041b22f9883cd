#include "trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "trace/file/catalog_reader.h"
#include "trace/file/chunk_search.h"
#include "trace/file/thread_table.h"

#define HOW_TO_RECORD "name a trace, or make one with: weft record -- COMMAND"

static struct error *not_a_trace(const struct trace *trace, const char *why, const char *remedy)
{
	return error_remedy(error_new("%s is not a weft trace: %s", trace->path, why), "%s",
			    remedy);
}

static struct error *open_file(struct trace *trace)
{
	struct stat status;

	// Without O_NONBLOCK, opening a FIFO would wait for a writer.
	trace->storage->fd = open(trace->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (trace->storage->fd < 0 || fstat(trace->storage->fd, &status) != 0) {
		struct error *error = error_errno("cannot open %s", trace->path);

		return error_remedy(
			error, "%s",
			error->errnum == EACCES
				? "a trace is private: read it as the user who recorded it"
				: HOW_TO_RECORD);
	}
	if (S_ISDIR(status.st_mode))
		return not_a_trace(trace, "it is a directory", HOW_TO_RECORD);
	if (!S_ISREG(status.st_mode))
		return not_a_trace(trace, "it is a pipe or a device",
				   "save the trace to a file, and name that file");
	if (status.st_size == 0)
		return not_a_trace(trace, "it is empty", HOW_TO_RECORD);
	trace->file_size = (uint64_t)status.st_size;
	return NULL;
}

static struct error *explain_magic(const struct trace *trace, const char *magic)
{
	static const struct {
		const char *magic, *why, *remedy;
	} known[] = {
		{ "\177ELF", "it is an ELF file", "to trace a program: weft record -- COMMAND" },
		{ "PERFILE2", "it is a recording by perf", "make a trace of it: weft import FILE" },
		{ "2ELIFREP", "it is a recording by perf", "make a trace of it: weft import FILE" },
		{ "\x1f\x8b", "it is compressed with gzip", "decompress it first" },
		{ "\x28\xb5\x2f\xfd", "it is compressed with zstd", "decompress it first" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(known); i++)
		if (memcmp(magic, known[i].magic, strlen(known[i].magic)) == 0)
			return not_a_trace(trace, known[i].why, known[i].remedy);
	return not_a_trace(trace, "it does not begin like one", HOW_TO_RECORD);
}

static struct error *read_preamble(struct trace *trace)
{
	struct preamble preamble = { 0 };
	size_t size = trace->file_size < PREAMBLE_SIZE ? trace->file_size : PREAMBLE_SIZE;
	struct error *error = trace_read_at(trace, 0, &preamble, size);

	if (error)
		return error_remedy(error_context(error, "%s", trace->path), HOW_TO_RECORD);
	if (memcmp(preamble.magic, FORMAT_MAGIC, FORMAT_MAGIC_SIZE) != 0)
		return explain_magic(trace, preamble.magic);
	if (size < PREAMBLE_SIZE)
		return error_remedy(error_new("%s is cut off after %zu bytes", trace->path, size),
				    "copy or record it again");
	if (preamble.major < FORMAT_MAJOR || preamble.major > FORMAT_MAJOR_WITH_ARM)
		return error_remedy(error_new("%s has format version %u.%u, and this weft reads "
					      "up to version %d",
					      trace->path, preamble.major, preamble.minor,
					      FORMAT_MAJOR_WITH_ARM),
				    "read it with a newer weft");
	if (preamble.checksum != preamble_checksum(&preamble))
		trace_note_damage(trace, error_new("its first bytes are damaged"));
	trace->major_version = preamble.major;
	trace->minor_version = preamble.minor;
	return NULL;
}

static void read_catalog(struct trace *trace)
{
	trace->header = (struct trace_header){ 0, 0, "", "", "", "", "", "" };
	trace->storage->catalog_allowance =
		CATALOG_FREE_COST + trace->file_size * CATALOG_COST_PER_BYTE;
	VECTOR_FOR_EACH(chunk, &trace->storage->chunks) {
		struct error *flaw = NULL;

		if (chunk->header.kind == CHUNK_END)
			trace->duration_ns = chunk->header.last_ns;
		else if (chunk->header.kind == CHUNK_CATALOG)
			flaw = catalog_read_chunk(trace, chunk);
		if (flaw)
			trace_note_chunk_damage(trace, chunk, flaw);
	}
	trace->header.has_arm_calls = trace->major_version == FORMAT_MAJOR_WITH_ARM;
}

struct error *trace_open(const char *path, struct trace **trace)
{
	return trace_open_part(path, UINT64_MAX, trace);
}

struct error *trace_open_part(const char *path, uint64_t size, struct trace **trace)
{
	AUTO_DESTROY(trace) struct trace *opened = NEW(struct trace);

	opened->path = xstrdup(path);
	opened->storage = NEW(struct trace_storage);
	TRY(open_file(opened));
	if (opened->file_size > size)
		opened->file_size = size;
	TRY(read_preamble(opened));
	opened->storage->decompressor = ZSTD_createDCtx();
	if (!opened->storage->decompressor)
		return error_new("cannot read %s: out of memory", path);
	trace_find_chunks(opened);
	read_catalog(opened);
	thread_table_build(opened);
	*trace = TAKE(opened);
	return NULL;
}

static void storage_destroy(struct trace_storage *storage)
{
	cleanup_close(&storage->fd);
	VECTOR_FOR_EACH(memory, &storage->owned)
		free(*memory);
	VECTOR_DEINIT(&storage->owned);
	VECTOR_DEINIT(&storage->chunks);
	ZSTD_freeDCtx(storage->decompressor);
	buffer_deinit(&storage->scratch);
	free(storage);
}

void trace_destroy(struct trace *trace)
{
	storage_destroy(trace->storage);
	VECTOR_DEINIT(&trace->modules);
	VECTOR_DEINIT(&trace->functions);
	VECTOR_DEINIT(&trace->omissions);
	VECTOR_DEINIT(&trace->threads);
	VECTOR_DEINIT(&trace->kernel_symbols);
	VECTOR_DEINIT(&trace->counters);
	VECTOR_DEINIT(&trace->samplers);
	VECTOR_DEINIT(&trace->sites);
	VECTOR_DEINIT(&trace->objects);
	VECTOR_DEINIT(&trace->fields);
	VECTOR_DEINIT(&trace->tallies);
	VECTOR_DEINIT(&trace->remarks);
	VECTOR_DEINIT(&trace->notes);
	free(trace->by_counter);
	free(trace->by_sampler);
	free(trace->damage);
	free(trace->path);
	free(trace);
}

const struct trace_kernel_symbol *trace_find_kernel_symbol(const struct trace *trace,
							   uint64_t address)
{
	const struct trace_kernel_symbol *symbols = trace->kernel_symbols.items;
	size_t low = 0, high = trace->kernel_symbols.count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low && address - symbols[low - 1].address < symbols[low - 1].size ? &symbols[low - 1]
										 : NULL;
}
