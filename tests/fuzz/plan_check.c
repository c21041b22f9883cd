#include "plan_check.h"

#include <assert.h>
#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#include "patch/plan.h"
#include "symbols/demangle.h"
#include "symbols/dwarf/signature.h"
#include "symbols/dwarf/source_lines.h"

enum {
	STUB_ADDRESS = 1 << 28
};

int file_holding(const uint8_t *bytes, size_t size)
{
	int fd = memfd_create("sample", MFD_CLOEXEC);

	if (write(fd, bytes, size) != (ssize_t)size)
		abort();
	return fd;
}

static int open_nothing(void *context, const char *path)
{
	errno = ENOENT;
	return -1;
}

static void check_edits(const struct elf_file *file, const struct patch_plan *plan)
{
	CLEANUP(patch_image_deinit) struct patch_image image;
	uint64_t previous_end = 0;

	patch_image_init(&image, plan, &(struct patch_placement){ .stub_address = STUB_ADDRESS });
	assert(image.stubs.size == plan->stub_size);
	VECTOR_FOR_EACH(edit, &image.edits) {
		assert(edit->address >= previous_end);
		assert(edit->original);
		assert(elf_file_code_at(file, edit->address));
		assert(elf_file_code_at(file, edit->address + edit->size - 1));
		assert(edit->offset + edit->size <= image.edit_bytes.size);
		previous_end = edit->address + edit->size;
	}
}

static void check_signature(struct elf_file *file, const struct planned_function *function)
{
	struct located_signature *located = located_signature_create(
		file, (struct function_symbol){ function->symbol, function->address });

	if (!located)
		return;
	assert(located->signature.count > 0 && located->signature.count <= SIGNATURE_FIELDS_MAX);
	for (uint32_t i = 0; i < located->signature.count; i++)
		assert(located->signature.fields[i].name && located->signature.fields[i].size <= 8);
	located_signature_destroy(located);
}

static void check_functions(struct elf_file *file, const struct patch_plan *plan)
{
	VECTOR_FOR_EACH(function, &plan->functions) {
		struct source_line line;

		assert(strlen(function->symbol) > 0);
		assert((function->reason == NULL) == (function->tracing == TRACING_FULL));
		free(demangle(function->symbol));
		if (source_line_find(file, function->address, &line))
			assert(line.file);
		check_signature(file, function);
	}
}

struct error *plan_bytes(const uint8_t *bytes, size_t size, size_t *function_count)
{
	static const struct file_opener no_files = { .open = open_nothing };
	AUTO_DESTROY(elf_file) struct elf_file *file = NULL;
	AUTO_DESTROY(patch_plan) struct patch_plan *plan = NULL;

	TRY(elf_file_open(file_holding(bytes, size), "sample", &no_files, &file));
	TRY(patch_plan_create(file, true, &(struct function_choice){ 0 }, &plan));
	check_edits(file, plan);
	check_functions(file, plan);
	*function_count = plan->functions.count;
	return NULL;
}
