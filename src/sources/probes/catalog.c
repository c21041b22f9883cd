#include "sources/probes/catalog.h"

#include <string.h>

#include "base/memory.h"
#include "trace/packed_values.h"
#include "trace/write/kernel_calls.h"

static enum tracing tracing_of(const struct kernel_probe *probe)
{
	if (!probe->mechanisms)
		return TRACING_SKIPPED;
	return probe->offset ? TRACING_ENTRY_ONLY : TRACING_FULL;
}

static uint32_t add_module(struct probe_catalog *catalog, uint32_t number)
{
	const char *name = catalog->choice->symbols->modules.items[number].name;
	struct trace_module module = { name, name, .is_kernel = true };

	VECTOR_FOR_EACH(probe, &catalog->choice->probes)
		module.functions[tracing_of(probe)] += probe->symbol->module == number;
	return trace_writer_add_module(catalog->writer, &module);
}

void probe_catalog_init(struct probe_catalog *catalog, struct trace_writer *writer,
			const struct probe_choice *choice)
{
	size_t probes = choice->probes.count, modules = choice->symbols->modules.count;

	*catalog = (struct probe_catalog){
		writer,
		choice,
		memset(xcalloc(probes, sizeof(uint32_t)), 0xff, probes * sizeof(uint32_t)),
		memset(xcalloc(modules, sizeof(uint32_t)), 0xff, modules * sizeof(uint32_t)),
		xcalloc(probes, sizeof(uint64_t)),
	};
	VECTOR_FOR_EACH(probe, &choice->probes) {
		uint32_t *module = &catalog->modules[probe->symbol->module];
		enum tracing tracing = tracing_of(probe);

		catalog->counts[tracing]++;
		if (*module == NOT_NAMED)
			*module = add_module(catalog, probe->symbol->module);
		if (tracing != TRACING_FULL)
			trace_writer_add_omission(
				writer,
				&(struct trace_omission){
					probe->name, *module, tracing,
					probe->refusal ?: "it is a point inside a function" });
	}
}

void probe_catalog_deinit(struct probe_catalog *catalog)
{
	free(catalog->functions);
	free(catalog->modules);
	free(catalog->last_parents);
	map_deinit(&catalog->named_symbols);
}

uint32_t probe_catalog_add_function(struct probe_catalog *catalog, uint32_t number)
{
	const struct kernel_probe *probe = &catalog->choice->probes.items[number];
	const struct kernel_symbol *symbol = probe->symbol;
	const struct trace_function function = {
		.name = probe->name,
		.symbol = strcmp(probe->name, symbol->name) != 0 ? symbol->name : NULL,
		.module = catalog->modules[symbol->module],
		.address = symbol->address + probe->offset,
		.signature = probe->offset ? NULL : &probe->types.signature,
	};

	return catalog->functions[number] = trace_writer_add_function(catalog->writer, &function);
}

// A probed function that ends with a tail call leaves its probe's return address to the callee.
// Trampolines that were made since the symbols were read have none.
static bool is_tracers(const struct kernel_symbols *symbols, const struct kernel_symbol *symbol)
{
	return !symbol || symbols->modules.items[symbol->module].kind == KERNEL_MODULE_GENERATED ||
	       strcmp(symbol->name, "arch_rethook_trampoline") == 0 ||
	       strcmp(symbol->name, "return_to_handler") == 0;
}

bool probe_catalog_name_parent(struct probe_catalog *catalog, uint32_t probe, uint64_t parent_ip)
{
	const struct kernel_symbols *symbols = catalog->choice->symbols;
	const struct kernel_symbol *symbol = kernel_symbols_find(symbols, parent_ip);

	if (is_tracers(symbols, symbol))
		return false;
	catalog->last_parents[probe] = parent_ip;
	if (!(*map_insert(&catalog->named_symbols, symbol->address))++)
		trace_writer_add_kernel_symbol(
			catalog->writer, &(struct trace_kernel_symbol){
						 symbol->address, symbol->size, symbol->name,
						 symbols->modules.items[symbol->module].name });
	return true;
}

static struct value string_value(const struct probe_string *string, uint64_t address, char *copy)
{
	if (string->size <= 0)
		return (struct value){ string->size ? VALUE_UNREADABLE : VALUE_BITS, address };
	snprintf(copy, PROBE_STRING_SIZE + 1, "%.*s", PROBE_STRING_SIZE, string->text);
	return (struct value){ string->size > PROBE_STRING_SIZE + 1 ? VALUE_TRUNCATED : VALUE_TEXT,
			       address, copy };
}

void pack_arguments(struct buffer *values, const struct kernel_probe *probe,
		    const struct probe_values_record *record)
{
	const struct signature *signature = &probe->types.signature;
	char text[PROBE_STRING_SIZE + 1];
	size_t strings = 0;

	for (uint32_t i = FIRST_ARGUMENT_FIELD; i < signature->count; i++) {
		const struct field *field = &signature->fields[i];
		uint8_t word = probe->types.word_of_argument[i - FIRST_ARGUMENT_FIELD];

		if (word >= PROBE_WORDS)
			continue;
		struct value value = { VALUE_BITS, field_bits(field, record->words[word]) };

		if (field->kind == VALUE_STRING && strings < PROBE_STRINGS)
			value = string_value(&record->strings[strings++], value.bits, text);
		else if (field->kind == VALUE_STRING && value.bits)
			value.state = VALUE_UNREAD;
		values_pack(values, i, value);
	}
}

void pack_result(struct buffer *values, const struct kernel_probe *probe, uint64_t bits)
{
	const struct field *field = &probe->types.signature.fields[RESULT_FIELD];

	if (field->kind != VALUE_VOID && field->kind != VALUE_OPAQUE)
		values_pack(values, RESULT_FIELD,
			    (struct value){ VALUE_BITS, field_bits(field, bits) });
}
