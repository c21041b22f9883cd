#include "code/file_symbols.h"

#include "base/memory.h"
#include "symbols/elf/plt.h"

static const char *target_of(const struct plt_stub *stub, const struct function_table *functions)
{
	const struct function *resolver =
		stub->resolver ? function_table_find(functions, stub->resolver) : NULL;

	if (!resolver || resolver->address != stub->resolver)
		return stub->target;
	for (size_t i = 0; i < resolver->name_count; i++)
		if (resolver->names[i].binding == SYMBOL_RESOLVER)
			return resolver->names[i].name;
	return NULL;
}

static void add_stubs(struct span_table *table, struct elf_file *file,
		      const struct function_table *functions, const struct code_module *module)
{
	CLEANUP(plt_stubs_deinit) struct plt_stubs stubs;

	plt_stubs_init(&stubs, file);
	VECTOR_FOR_EACH(stub, &stubs.list) {
		const char *target = target_of(stub, functions);
		const char *name =
			target ? span_table_keep(table, xasprintf("%s" PLT_SUFFIX, target)) : NULL;

		VECTOR_PUSH(&table->symbols, (struct code_symbol){ stub->address, stub->size, name,
								   module, .is_linkage = true });
	}
}

void file_symbols_add(struct span_table *table, struct elf_file *file,
		      const struct unwind_table *unwind, const struct code_module *module)
{
	CLEANUP(symbol_table_deinit) struct symbol_table symbols;
	CLEANUP(function_table_deinit) struct function_table functions;

	symbol_table_init(&symbols, file, SYMBOLS_ALL);
	function_table_init(&functions, &symbols, unwind, NULL, 0);
	add_stubs(table, file, &functions, module);
	span_table_add_functions(table, &functions, module, 0, file->code.items, file->code.count);
}

void file_symbols_add_outline(struct span_table *table, const struct elf_outline *outline,
			      const struct code_module *module, uint64_t shift)
{
	CLEANUP(symbol_table_deinit) struct symbol_table symbols = { 0 };
	CLEANUP(function_table_deinit) struct function_table functions;
	address_ranges code = { 0 };

	elf_outline_add_symbols(outline, &symbols, &code);
	function_table_init(&functions, &symbols, &(struct unwind_table){ 0 }, NULL, 0);
	span_table_add_functions(table, &functions, module, shift, code.items, code.count);
	VECTOR_DEINIT(&code);
}
