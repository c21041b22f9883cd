// Shows what src/symbols makes of a kernel, for the end-to-end tests.
//
//   kernel_dump folder FOLDER [MODULE]...   the table of /proc or a kcore_dir, on stdout; and the
//                                           text of each MODULE, in MODULE.text
//   kernel_dump vmlinux FILE ADDRESS        the text of a kernel whose _text ran at ADDRESS, in
//                                           vmlinux.text, and its table unless it is stripped
//   kernel_dump build-id MODULE...          of the running kernel
//   kernel_dump save FOLDER KCORE_DIR
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "symbols/kernel/build_id.h"
#include "symbols/kernel/code.h"
#include "symbols/kernel/kcore_dir.h"

static void print_table(const struct kernel_symbols *symbols, bool all)
{
	static const char *const kinds[] = { "own", "loaded", "generated" };

	VECTOR_FOR_EACH(module, &symbols->modules)
		printf("module %s %s %" PRIx64 " %" PRIx64 "\n", module->name, kinds[module->kind],
		       module->start, module->size);
	VECTOR_FOR_EACH(symbol, &symbols->list)
		if (all || symbol->module)
			printf("symbol %s %s %" PRIx64 " %" PRIx64 " %s\n", symbol->name,
			       symbols->modules.items[symbol->module].name, symbol->address,
			       symbol->size, symbol->is_code ? "code" : "other");
}

// Writes up to the first byte that is missing.
static struct error *write_text(struct kernel_code *code, const char *name, uint64_t start,
				uint64_t size)
{
	AUTO_FREE char *path = xasprintf("%s.text", name);
	AUTO_FCLOSE FILE *out = fopen(path, "we");
	const uint8_t *bytes;
	size_t got = kernel_code_at(code, start, size, &bytes);

	if (!out || (got && fwrite(bytes, got, 1, out) != 1))
		return error_errno("cannot write to %s", path);
	return kernel_code_check(code);
}

static struct error *dump_folder(const char *folder, char **modules)
{
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = NULL;
	AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;
	bool all = !*modules;

	TRY(kernel_symbols_read(folder, &symbols));
	if (*modules)
		TRY(kernel_code_open(folder, symbols, &code));
	for (; *modules; modules++) {
		all |= strcmp(*modules, KERNEL_OWN_MODULE) == 0;
		VECTOR_FOR_EACH(module, &symbols->modules)
			if (strcmp(module->name, *modules) == 0)
				TRY(write_text(code, module->name, module->start, module->size));
	}
	print_table(symbols, all);
	return NULL;
}

static struct error *dump_vmlinux(const char *path, uint64_t text)
{
	AUTO_DESTROY(vmlinux) struct vmlinux *image = NULL;
	AUTO_DESTROY(kernel_symbols) struct kernel_symbols *symbols = NULL;
	AUTO_DESTROY(kernel_code) struct kernel_code *code = NULL;
	uint64_t offset;

	TRY(vmlinux_open(path, &image));
	TRY(vmlinux_find_offset(image, "_text", text, &offset));
	TRY(kernel_code_from_vmlinux(image, offset, &code));
	printf("build-id %s %s\n", KERNEL_OWN_MODULE, image->build_id ?: "none");

	struct error *error = kernel_symbols_from_vmlinux(image, offset, &symbols);

	if (error)
		error_report(error);
	else
		print_table(symbols, true);
	return write_text(code, KERNEL_OWN_MODULE, text, SIZE_MAX);
}

static struct error *print_build_ids(char **modules)
{
	for (; *modules; modules++) {
		AUTO_FREE char *id = NULL;

		TRY(kernel_build_id_read(KERNEL_LIVE_SYSFS, *modules, &id));
		printf("build-id %s %s\n", *modules, id ?: "none");
	}
	return NULL;
}

static struct error *dispatch(int count, char **words)
{
	if (count >= 3 && strcmp(words[1], "folder") == 0)
		return dump_folder(words[2], words + 3);
	if (count == 4 && strcmp(words[1], "vmlinux") == 0)
		return dump_vmlinux(words[2], strtoull(words[3], NULL, 16));
	if (count >= 3 && strcmp(words[1], "build-id") == 0)
		return print_build_ids(words + 2);
	if (count == 4 && strcmp(words[1], "save") == 0)
		return kcore_dir_save(words[2], words[3]);
	return error_new("the head of kernel_dump.c has the usage");
}

int main(int count, char **words)
{
	struct error *error = dispatch(count, words);

	if (!error)
		return 0;
	error_report(error);
	return 1;
}
