#include <string.h>

#include "base/memory.h"
#include "code/image_kinds.h"

const char *code_image_text(struct code_image *image, const char *format, ...)
{
	return span_table_keep(&image->spans, FORMAT_ARGUMENTS(format));
}

void image_listener_tell(const struct image_listener *listener, enum absence_kind kind,
			 const char *subject, const char *format, ...)
{
	AUTO_FREE char *sentence = FORMAT_ARGUMENTS(format);

	listener->take(listener->context, &(struct code_absence){ kind, subject, sentence });
}

void code_image_init(struct code_image *image, const struct image_kind *kind,
		     struct image_commons *commons, const struct recorded_file *file)
{
	image->kind = kind;
	image->commons = commons;
	image->module.name = image->module.path = code_image_text(image, "%s", file->path);
	image->module.build_id = span_table_keep(&image->spans, recorded_build_id(file->build_id));
	pthread_mutex_init(&image->lock, NULL);
}

void code_image_destroy(struct code_image *image)
{
	if (image->kind->deinit)
		image->kind->deinit(image);
	VECTOR_FOR_EACH(function, &image->functions)
		free(*function);
	VECTOR_DEINIT(&image->functions);
	VECTOR_DEINIT(&image->segments);
	map_deinit(&image->nameless);
	map_deinit(&image->unknown);
	span_table_deinit(&image->spans);
	pthread_mutex_destroy(&image->lock);
	free(image);
}

static void load(struct code_image *image)
{
	if (image->is_loaded)
		return;
	pthread_mutex_lock(&image->commons->reading);
	if (!image->is_loaded) {
		if (image->kind->load)
			image->kind->load(image);
		span_table_finish(&image->spans);
		image->is_loaded = true;
	}
	pthread_mutex_unlock(&image->commons->reading);
}

static struct code_image *load_and_lock(struct code_image *image)
{
	load(image);
	pthread_mutex_lock(&image->lock);
	return image;
}

static void unlock(struct code_image **image)
{
	pthread_mutex_unlock(&(*image)->lock);
}

#define LOCK_FOR_SCOPE(image)                                                                      \
	CLEANUP(unlock) __attribute__((unused)) struct code_image *locked = load_and_lock(image)

static struct code_function *add_function(struct code_image *image, uint64_t address,
					  const char *symbol, const struct code_module *module)
{
	struct code_function *function = NEW(struct code_function);

	*function = (struct code_function){ address, symbol, module, image,
					    image->commons->function_count++ };
	return *VECTOR_PUSH(&image->functions, function);
}

static const struct code_function *function_of(struct code_image *image, struct code_symbol *symbol)
{
	symbol = symbol->whole ?: symbol;
	if (symbol->function)
		return symbol->function;
	LOCK_FOR_SCOPE(image);

	if (!symbol->function)
		symbol->function =
			add_function(image, symbol->address, symbol->name, symbol->module);
	return symbol->function;
}

static struct code_symbol *symbol_at(struct code_image *image, uint64_t address,
				     struct code_span *span)
{
	load(image);
	return span_table_find(&image->spans, address, span);
}

struct code_span code_image_span(struct code_image *image, uint64_t address)
{
	struct code_span span = { 0 };
	struct code_symbol *symbol = symbol_at(image, address, &span);

	if (!symbol)
		return span;
	span.is_part = symbol->is_part;
	span.is_linkage = symbol->is_linkage;
	span.function = symbol->is_linkage ? NULL : function_of(image, symbol);
	return span;
}

static const struct code_function *stand_in(struct code_image *image, uint64_t address,
					    bool is_entry)
{
	LOCK_FOR_SCOPE(image);
	const struct code_module *module =
		image->kind->module_at ? image->kind->module_at(image, address) : &image->module;
	uint64_t *known = is_entry ? map_insert(&image->nameless, address)
				   : map_insert(&image->unknown, (uintptr_t)module);

	if (!*known) {
		add_function(image, is_entry ? address : 0, is_entry ? NULL : "[unknown]", module);
		*known = image->functions.count;
	}
	return image->functions.items[*known - 1];
}

const struct code_function *code_image_nameless(struct code_image *image, uint64_t address,
						bool is_entry)
{
	struct code_span span;
	struct code_symbol *symbol = symbol_at(image, address, &span);

	// One address is not to be the entry of two functions with one name.
	if (is_entry && symbol && symbol->address == address && !symbol->name)
		return function_of(image, symbol);
	return stand_in(image, address, is_entry);
}

const struct code_function *code_image_function(struct code_image *image, uint64_t address)
{
	struct code_span span;
	struct code_symbol *symbol = symbol_at(image, address, &span);

	return symbol ? function_of(image, symbol) : stand_in(image, address, false);
}

size_t code_image_bytes(struct code_image *image, uint64_t address, size_t wanted,
			const uint8_t **bytes)
{
	LOCK_FOR_SCOPE(image);

	*bytes = NULL;
	size_t got = image->kind->bytes ? image->kind->bytes(image, address, wanted, bytes) : 0;

	image->lacked_bytes |= wanted && !got;
	return got;
}

const char *code_image_absence(struct code_image *image, uint64_t address)
{
	LOCK_FOR_SCOPE(image);

	return image->kind->absence ? image->kind->absence(image, address) : image->absence;
}

uint64_t code_image_landing_pad(struct code_image *image, uint64_t return_address)
{
	LOCK_FOR_SCOPE(image);

	return image->kind->landing_pad ? image->kind->landing_pad(image, return_address) : 0;
}

bool code_image_unwinding(struct code_image *image, struct loaded_code *code)
{
	LOCK_FOR_SCOPE(image);

	return image->kind->unwinding && image->kind->unwinding(image, code);
}

uint32_t code_image_serial(const struct code_image *image)
{
	return image->serial;
}

uint64_t code_image_bias(struct code_image *image, const struct code_mapping *mapping)
{
	load(image);
	return image->kind->bias ? image->kind->bias(image, mapping) : 0;
}

void code_image_tell(struct code_image *image, const struct image_listener *listener)
{
	if (!image->is_loaded || !image->kind->tell)
		return;
	LOCK_FOR_SCOPE(image);

	image->kind->tell(image, listener);
}

static struct code_image *lock_for_reading(struct code_image *image)
{
	load(image);
	pthread_mutex_lock(&image->commons->reading);
	pthread_mutex_lock(&image->lock);
	return image;
}

static void end_reading(struct code_image **image)
{
	unlock(image);
	pthread_mutex_unlock(&(*image)->commons->reading);
}

#define READ_FOR_SCOPE(image)                                                                      \
	CLEANUP(end_reading)                                                                       \
	__attribute__((unused)) struct code_image *locked = lock_for_reading(image)

void code_image_locate(struct code_image *image, const uint64_t *addresses, size_t count,
		       line_taker *take, void *context)
{
	if (!image->kind->locate)
		return;
	READ_FOR_SCOPE(image);

	image->kind->locate(image, addresses, count, take, context);
}

struct code_datum code_image_datum(struct code_image *image, uint64_t address)
{
	if (!image->kind->datum)
		return (struct code_datum){ 0, UINT64_MAX, NULL, &image->module };
	READ_FOR_SCOPE(image);

	return image->kind->datum(image, address);
}

struct elf_file *code_image_dwarf(struct code_image *image)
{
	if (!image->kind->dwarf)
		return NULL;
	READ_FOR_SCOPE(image);

	return image->kind->dwarf(image);
}

const struct code_module *code_image_module(const struct code_image *image)
{
	return &image->module;
}

const struct elf_segment *code_image_segments(struct code_image *image, size_t *count)
{
	load(image);
	*count = image->segments.count;
	return image->segments.items;
}
