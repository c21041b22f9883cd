#include "fake_code.h"

#include <inttypes.h>

#include "base/memory.h"
#include "base/numbers.h"

enum {
	MAPPING_SIZE = 1 << 20
};

struct code_catalog {
	struct trace_writer *writer;
};

void fake_map_init(struct code_map *map)
{
	*map = (struct code_map){ .images = {
					  { .module = { "app", "/app" } },
					  { .module = { "vmlinux", "", .is_kernel = true } } } };
}

void fake_map_deinit(struct code_map *map)
{
	for (struct code_image *image = map->images; image < map->images + 2; image++) {
		VECTOR_FOR_EACH(function, &image->functions) {
			free((char *)(*function)->symbol);
			free(*function);
		}
		VECTOR_DEINIT(&image->functions);
		VECTOR_DEINIT(&image->nameless);
		VECTOR_DEINIT(&image->spans);
		VECTOR_DEINIT(&image->pads);
		buffer_deinit(&image->bytes);
	}
}

struct code_function *fake_function(struct code_image *image, uint64_t address, const char *symbol)
{
	struct code_function *function = NEW(struct code_function);

	*function = (struct code_function){ address, symbol ? xstrdup(symbol) : NULL,
					    &image->module, image };
	return *VECTOR_PUSH(&image->functions, function);
}

struct code_span code_image_span(struct code_image *image, uint64_t address)
{
	uint64_t start = 0;

	VECTOR_FOR_EACH(span, &image->spans) {
		if (address < span->start)
			return (struct code_span){ start, span->start };
		if (address < span->end)
			return (struct code_span){ span->start, span->end, span->function,
						   span->is_part, !span->function };
		start = span->end;
	}
	return (struct code_span){ start, UINT64_MAX };
}

const struct code_function *code_image_nameless(struct code_image *image, uint64_t address,
						bool is_entry)
{
	VECTOR_FOR_EACH(function, &image->nameless)
		if (is_entry ? !(*function)->symbol && (*function)->address == address
			     : (*function)->symbol != NULL)
			return *function;
	return *VECTOR_PUSH(&image->nameless, fake_function(image, is_entry ? address : 0,
							    is_entry ? NULL : "[unknown]"));
}

size_t code_image_bytes(struct code_image *image, uint64_t address, size_t wanted,
			const uint8_t **bytes)
{
	if (image->is_missing || address >= image->bytes.size)
		return 0;
	*bytes = image->bytes.bytes + address;
	return smaller(wanted, image->bytes.size - address);
}

const char *code_image_absence(struct code_image *image, uint64_t address)
{
	return FAKE_ABSENCE;
}

uint64_t code_image_landing_pad(struct code_image *image, uint64_t return_address)
{
	VECTOR_FOR_EACH(pad, &image->pads)
		if (pad->return_address == return_address)
			return pad->address;
	return 0;
}

uint32_t code_image_serial(const struct code_image *image)
{
	return image->module.is_kernel;
}

struct code_epoch code_map_epoch(struct code_map *map, int32_t pid, uint64_t time_ns)
{
	uint32_t program = 1 + (map->exec_ns && time_ns >= map->exec_ns);

	return (struct code_epoch){ program, program };
}

bool code_map_find(struct code_map *map, int32_t pid, uint64_t time_ns, uint64_t address,
		   struct code_place *place)
{
	bool is_kernel = address >> 63;
	uint64_t bias = is_kernel ? KERNEL_BIAS : USER_BIAS;

	if (map->period)
		bias = address - address % map->period;
	*place = (struct code_place){ &map->images[is_kernel], bias };
	return is_kernel || address - bias < MAPPING_SIZE;
}

struct code_catalog *code_catalog_create(struct trace_writer *writer)
{
	struct code_catalog *catalog = NEW(struct code_catalog);

	catalog->writer = writer;
	trace_writer_add_module(writer, &(struct trace_module){ "app", "/app" });
	trace_writer_add_module(writer, &(struct trace_module){ "vmlinux", "", .is_kernel = true });
	return catalog;
}

void code_catalog_destroy(struct code_catalog *catalog)
{
	free(catalog);
}

uint32_t code_catalog_number(struct code_catalog *catalog, const struct code_function *function)
{
	AUTO_FREE char *name = xasprintf("0x%" PRIx64, function->address);

	return trace_writer_add_function(
		catalog->writer, &(struct trace_function){ .name = function->symbol ?: name,
							   .module = function->module->is_kernel,
							   .address = function->address });
}
