#include "code/catalog.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/numbers.h"
#include "base/progress.h"
#include "code/image_kinds.h"
#include "code/read_ahead.h"
#include "symbols/demangle.h"

struct entered {
	struct code_image *image;
	uint64_t address;
	uint32_t number;
};

struct code_catalog {
	struct trace_writer *writer;
	VECTOR(uint32_t) numbers; // by serial: the function's number plus 1, or 0
	struct map modules;       // from a code_module to its number plus 1
	VECTOR(struct entered) unlocated;
	struct read_ahead *ahead; // or NULL
};

struct code_catalog *code_catalog_create(struct trace_writer *writer)
{
	struct code_catalog *catalog = NEW(struct code_catalog);

	catalog->writer = writer;
	return catalog;
}

void code_catalog_read_ahead(struct code_catalog *catalog)
{
	catalog->ahead = catalog->ahead ?: read_ahead_create();
}

static void stop_reading_ahead(struct code_catalog *catalog)
{
	if (catalog->ahead)
		read_ahead_destroy(TAKE(catalog->ahead));
}

void code_catalog_destroy(struct code_catalog *catalog)
{
	stop_reading_ahead(catalog);
	VECTOR_DEINIT(&catalog->numbers);
	VECTOR_DEINIT(&catalog->unlocated);
	map_deinit(&catalog->modules);
	free(catalog);
}

static uint32_t module_number(struct code_catalog *catalog, const struct code_module *module)
{
	uint64_t *known = map_insert(&catalog->modules, (uintptr_t)module);
	const struct trace_module entry = { module->name, module->path, module->build_id,
					    .is_kernel = module->is_kernel };

	if (!*known)
		*known = (uint64_t)trace_writer_add_module(catalog->writer, &entry) + 1;
	return (uint32_t)(*known - 1);
}

// NULL if the symbol reads as it is.
static char *readable_name(const char *symbol)
{
	const char *suffix = strrchr(symbol, '@');

	if (!suffix || strcmp(suffix, PLT_SUFFIX) != 0)
		return demangle(symbol);
	AUTO_FREE char *target = xstrndup(symbol, (size_t)(suffix - symbol));
	AUTO_FREE char *name = demangle(target);

	return name ? xasprintf("%s" PLT_SUFFIX, name) : NULL;
}

static uint32_t enter(struct code_catalog *catalog, const struct code_function *function)
{
	AUTO_FREE char *name = function->symbol ? readable_name(function->symbol)
						: xasprintf("%s+0x%" PRIx64, function->module->name,
							    function->address);
	const struct trace_function entry = {
		.name = name ?: function->symbol,
		.symbol = name ? function->symbol : NULL,
		.module = module_number(catalog, function->module),
		.address = function->address,
	};
	uint32_t number = trace_writer_add_function(catalog->writer, &entry);

	// "[unknown]" has no address, and DWARF puts the functions that a linker dropped at 0.
	if (!function->address)
		return number;
	if (catalog->ahead)
		read_ahead_add(catalog->ahead, function->image);
	VECTOR_PUSH(&catalog->unlocated,
		    (struct entered){ function->image, function->address, number });
	return number;
}

uint32_t code_catalog_number(struct code_catalog *catalog, const struct code_function *function)
{
	VECTOR_RESERVE(&catalog->numbers, (size_t)function->serial + 1);
	uint32_t *known = &catalog->numbers.items[function->serial];

	if (!*known)
		*known = enter(catalog, function) + 1;
	return *known - 1;
}

static int compare_entered(const void *left, const void *right)
{
	const struct entered *a = left, *b = right;

	return compare_numbers(a->image->serial, b->image->serial)
		       ?: compare_numbers(a->number, b->number);
}

// The functions of one image.
struct batch {
	struct trace_writer *writer;
	const struct entered *functions;
};

static void take_line(void *context, size_t index, struct source_line line)
{
	const struct batch *batch = context;

	trace_writer_locate_function(batch->writer, batch->functions[index].number, line.file,
				     line.line);
}

void code_catalog_locate(struct code_catalog *catalog)
{
	const struct entered *list = catalog->unlocated.items;
	size_t count = catalog->unlocated.count;
	AUTO_FREE uint64_t *addresses = xcalloc(count + 1, sizeof(uint64_t));
	CLEANUP(progress_deinit) struct progress progress;

	progress_init(&progress, "Finding source lines", count);
	stop_reading_ahead(catalog);
	VECTOR_SORT(&catalog->unlocated, compare_entered);
	for (size_t first = 0, end; first < count; first = end) {
		for (end = first; end < count && list[end].image == list[first].image; end++)
			addresses[end] = list[end].address;
		code_image_locate(list[first].image, addresses + first, end - first, take_line,
				  &(struct batch){ catalog->writer, list + first });
		progress_advance(&progress, end - first);
	}
	catalog->unlocated.count = 0;
}
