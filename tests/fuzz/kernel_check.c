#include "kernel_check.h"

#include <assert.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "symbols/kernel/build_id.h"
#include "symbols/kernel/code.h"
#include "symbols/kernel/table.h"

char *scratch_create(void)
{
	char *folder = xasprintf("%s/weft-test-XXXXXX", getenv("TMPDIR") ?: "/tmp");

	if (!mkdtemp(folder))
		abort();
	return folder;
}

void scratch_put(const char *folder, const char *name, const void *bytes, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/'));) {
		*slash = 0;
		mkdir(path, 0700);
		*slash = '/';
	}
	// ext4 flushes a file that is emptied and written again, which is slow.
	unlink(path);

	AUTO_FCLOSE FILE *out = fopen(path, "we");

	if (!out || (size && fwrite(bytes, size, 1, out) != 1))
		abort();
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	return remove(path);
}

void scratch_remove(char *folder)
{
	nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	free(folder);
}

static void check_symbol(const struct kernel_symbols *symbols, const struct kernel_symbol *symbol)
{
	const struct kernel_symbol *namesake = NULL;
	bool is_listed = false, is_duplicate = false;

	assert(symbol->module < symbols->modules.count && symbol->name[0]);
	while ((namesake = kernel_symbols_named(symbols, symbol->name, namesake))) {
		assert(strcmp(namesake->name, symbol->name) == 0);
		is_listed |= namesake == symbol;
		is_duplicate |= namesake->is_code && namesake->address != symbol->address;
	}
	assert(is_listed && symbol->is_duplicate == (symbol->is_code && is_duplicate));
	assert(symbol->size || !symbol->is_code);
	if (!symbol->size)
		return;

	const struct kernel_symbol *best = kernel_symbols_find(symbols, symbol->address);
	uint64_t last = symbol->address + symbol->size - 1;

	assert(best && best <= symbol && best->address == symbol->address);
	assert(last >= symbol->address && kernel_symbols_find(symbols, last) == best);
	assert(kernel_symbols_find(symbols, last + 1) != best);
	if (best->is_code && !best->is_init) {
		const struct kernel_region *region = kernel_symbols_region(symbols, last);

		assert(region && region->start <= best->address && region->module == best->module);
	}
}

void kernel_table_check(const struct kernel_symbols *symbols)
{
	uint64_t reached = 0;

	assert(symbols->modules.items[0].kind == KERNEL_MODULE_OWN);
	VECTOR_FOR_EACH(region, &symbols->regions) {
		assert(region->start >= reached && region->end > region->start);
		reached = region->end;
	}
	reached = 0;
	VECTOR_FOR_EACH(symbol, &symbols->list) {
		assert(symbol->address >= reached);
		reached = symbol->address;
		check_symbol(symbols, symbol);
	}
}

static void check_code(struct kernel_code *code)
{
	uint64_t address = 0;

	for (int runs = 0; runs < 64 && kernel_code_next(code, &address); runs++) {
		const uint8_t *bytes, *last;
		size_t size = kernel_code_at(code, address, 3 * KERNEL_PAGE_SIZE, &bytes);

		assert(size && size <= 3 * KERNEL_PAGE_SIZE);
		address += size;

		size_t last_size = kernel_code_at(code, address - 1, 1, &last);

		assert(last_size == 1 && last == bytes + size - 1);
	}
	if (kernel_code_check(code))
		abort();
}

static struct error *read_lists(const char *folder, const uint8_t *bytes, size_t size)
{
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = NULL;
	const uint8_t *divide = size ? memchr(bytes, '\f', size) : NULL;
	struct buffer kallsyms = { 0 }, modules = { 0 };

	buffer_put(&kallsyms, bytes, divide ? (size_t)(divide - bytes) : size);
	if (divide)
		buffer_put(&modules, divide + 1, size - kallsyms.size - 1);
	TRY(kallsyms_parse(folder, &kallsyms, &modules, &symbols));
	kernel_table_check(symbols);
	return NULL;
}

static struct error *read_kcore(const char *folder, const uint8_t *bytes, size_t size)
{
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = kernel_table_new();
	AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;

	scratch_put(folder, "kcore", bytes, size);
	TRY(kernel_code_open(folder, symbols, &code));
	check_code(code);
	return NULL;
}

static struct error *read_vmlinux(const char *folder, const uint8_t *bytes, size_t size)
{
	AUTO_FREE char *path = xasprintf("%s/vmlinux", folder);
	AUTO_DESTROY(vmlinux) struct vmlinux *image = NULL;
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = NULL;
	AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;
	uint64_t offset;

	scratch_put(folder, "vmlinux", bytes, size);
	TRY(vmlinux_open(path, &image));
	TRY(vmlinux_find_offset(image, "_text", UINT64_C(0xffffffff9a200000), &offset));
	TRY(kernel_code_from_vmlinux(image, offset, &code));
	check_code(code);
	TRY(kernel_symbols_from_vmlinux(image, offset, &symbols));
	kernel_table_check(symbols);
	return NULL;
}

static struct error *read_notes(const char *folder, const uint8_t *bytes, size_t size)
{
	AUTO_FREE char *id = NULL;

	scratch_put(folder, "kernel/notes", bytes, size);
	TRY(kernel_build_id_read(folder, KERNEL_OWN_MODULE, &id));
	assert(!id || (*id && !id[strspn(id, "0123456789abcdef")]));
	return NULL;
}

bool kernel_check_bytes(const char *folder, enum kernel_input input, const uint8_t *bytes,
			size_t size)
{
	static struct error *(*const readers[])(const char *, const uint8_t *, size_t) = {
		[KERNEL_INPUT_LISTS] = read_lists,
		[KERNEL_INPUT_KCORE] = read_kcore,
		[KERNEL_INPUT_VMLINUX] = read_vmlinux,
		[KERNEL_INPUT_NOTES] = read_notes,
	};
	struct error *error = readers[input](folder, bytes, size);
	bool accepted = !error;

	assert(accepted || strstr(error->message, folder));
	error_free(error);
	return accepted;
}
