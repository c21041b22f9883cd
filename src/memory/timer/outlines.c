#include "memory/timer/outlines.h"

#include <string.h>

#include "symbols/unwind/backtrace.h"

enum {
	FUNCTION_SIZE_MAX = 4 << 20,
	INSTRUCTIONS_KEPT = 4 << 20,
	ADDRESS_BITS = 40, // in a file
};

void outlines_deinit(struct outlines *outlines)
{
	VECTOR_FOR_EACH(outline, &outlines->list)
		outline_deinit(outline);
	VECTOR_DEINIT(&outlines->list);
	map_deinit(&outlines->index_of_function);
	*outlines = (struct outlines){ outlines->set };
}

// It has only offsets, so it serves wherever the file is loaded.
static const struct outline *outline_of(struct outlines *outlines, const struct code_place *place,
					struct code_run code)
{
	uint64_t key = (uint64_t)code_image_serial(place->image) << ADDRESS_BITS ^
		       (code.address - place->bias);
	const uint64_t *index = map_find(&outlines->index_of_function, key);

	if (index)
		return &outlines->list.items[*index];
	if (outlines->instructions > INSTRUCTIONS_KEPT)
		outlines_deinit(outlines);
	*map_insert(&outlines->index_of_function, key) = outlines->list.count;
	struct outline *outline = VECTOR_PUSH(&outlines->list, (struct outline){ 0 });

	outline_init(outline, outlines->set.decode, code);
	outlines->instructions += outline->starts.count;
	return outline;
}

// The file has the value from before it was relocated.
static bool read_pointer(void *context, uint64_t address, uint64_t *pointer)
{
	const struct code_place *place = context;
	struct loaded_code loaded;
	const void *bytes =
		code_image_unwinding(place->image, &loaded)
			? elf_file_bytes(loaded.file, address - place->bias, sizeof(*pointer))
			: NULL;

	if (!bytes)
		return false;
	memcpy(pointer, bytes, sizeof(*pointer));
	*pointer += place->bias;
	return true;
}

struct inference outlines_infer(struct outlines *outlines, const struct code_place *place,
				uint64_t ip, const struct registers *registers)
{
	struct code_span span = code_image_span(place->image, ip - place->bias);
	uint64_t size = span.end - span.start;
	struct code_place context = *place;
	struct sampled_function function = {
		{ NULL, span.start + place->bias, (uint32_t)size }, NULL, read_pointer, &context
	};

	if (span.is_linkage)
		return (struct inference){ INFERRED_NO_ACCESS };
	if (!span.function || size > FUNCTION_SIZE_MAX ||
	    code_image_bytes(place->image, span.start, size, &function.code.bytes) != size)
		return (struct inference){ INFERRED_NO_CODE };
	function.outline = outline_of(outlines, place, function.code);
	return infer_access(&outlines->set, &function, ip, registers);
}
