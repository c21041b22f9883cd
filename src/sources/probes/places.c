#include "sources/probes/places.h"

#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "base/suggest.h"
#include "sources/probes/names.h"

#define HOW_TO_LIST "`weft list --kernel GLOB` shows the kernel's functions"

struct search {
	const struct probe_spec *spec;
	const struct kernel_symbols *symbols;
	const bool *in_scope; // for each module
};

static bool is_generated(const struct kernel_symbols *symbols, uint32_t module)
{
	return symbols->modules.items[module].kind == KERNEL_MODULE_GENERATED;
}

static struct error *find_address(place_list *places, const struct probe_spec *spec,
				  const struct kernel_symbols *symbols)
{
	const struct kernel_symbol *symbol = kernel_symbols_find(symbols, spec->number);

	if (!symbol)
		return error_remedy(error_new("no kernel function is at 0x%" PRIx64, spec->number),
				    "addresses change with each boot; " HOW_TO_LIST);
	struct aliases aliases = kernel_symbol_aliases(symbols, symbol);

	VECTOR_FOR_EACH(alias, &aliases) {
		if (!kernel_symbol_is_function(alias) || is_generated(symbols, alias->module))
			continue;
		VECTOR_PUSH(places, (struct place){ alias, spec->number - alias->address, spec });
		return NULL;
	}
	return error_remedy(error_new("0x%" PRIx64 " is in %s, which is %s", spec->number,
				      symbol->name,
				      symbol->is_code ? "no function of the kernel's" : "data"),
			    HOW_TO_LIST);
}

static struct error *unknown_module(const struct search *search)
{
	struct suggestion near = { search->spec->module };
	struct error *error = error_new("no loaded kernel module matches '%s'", near.typed);

	VECTOR_FOR_EACH(module, &search->symbols->modules)
		if (module->kind != KERNEL_MODULE_GENERATED)
			suggestion_consider(&near, module->name);
	if (near.best)
		return error_remedy(error, "did you mean @%s?", near.best);
	return error_remedy(
		error, "load it first; if it is built in, its functions are @" KERNEL_OWN_MODULE);
}

// NULL unless the kernel has that very name.
static struct error *misused_name(const struct search *search)
{
	const char *name = search->spec->function;
	const struct kernel_symbol *symbol = kernel_symbols_named(search->symbols, name, NULL);

	if (!symbol)
		return NULL;
	const char *module = search->symbols->modules.items[symbol->module].name;

	if (!symbol->is_code)
		return error_remedy(error_new("%s is data, not a function", name), HOW_TO_LIST);
	if (!kernel_symbol_is_function(symbol) || is_generated(search->symbols, symbol->module))
		return error_remedy(error_new("%s is no function of the kernel's", name),
				    HOW_TO_LIST);
	return error_remedy(error_new("%s is not in %s", name, search->spec->module),
			    "did you mean %s@%s?", name, module);
}

// BTF may describe a function of which the linker kept no copy.
static bool is_described(const struct search *search, struct btf_index *types)
{
	return module_btf_function(btf_index_module(types, KERNEL_OWN_MODULE),
				   search->spec->function);
}

static struct error *unknown_name(const struct search *search, struct btf_index *types)
{
	struct suggestion near = { search->spec->function };

	TRY(misused_name(search));
	if (is_described(search, types))
		return error_remedy(error_new("%s has no code of its own", near.typed),
				    "it was probably inlined: probe a function that calls it");
	VECTOR_FOR_EACH(symbol, &search->symbols->list)
		if (search->in_scope[symbol->module] && kernel_symbol_is_function(symbol))
			suggestion_consider(&near, symbol->name);
	struct error *error = error_new("the kernel has no function %s", near.typed);

	if (near.best)
		return error_remedy(error, "did you mean %s? If not, it may have been inlined",
				    near.best);
	return error_remedy(error,
			    "it was probably inlined, or its module is not loaded; " HOW_TO_LIST);
}

static bool matches(const struct search *search, const struct kernel_symbol *symbol)
{
	const struct probe_spec *spec = search->spec;

	// An offset means nothing in a clone.
	return search->in_scope[symbol->module] &&
	       (spec->number ? strcmp(spec->function, symbol->name) == 0
			     : kernel_name_matches(spec->function, symbol->name)) &&
	       kernel_symbol_is_function(symbol);
}

static struct error *check_offset(const struct search *search, const struct place *found,
				  size_t count)
{
	const struct kernel_symbol *symbol = found->symbol;

	if (count > 1)
		return error_remedy(error_new("'%s' is unclear: %zu functions are named %s",
					      search->spec->text, count, symbol->name),
				    "give an address; `weft list --kernel %s` shows them",
				    symbol->name);
	if (found->offset >= symbol->size)
		return error_remedy(
			error_new("'%s' is past the end of %s", search->spec->text, symbol->name),
			"give an offset below 0x%" PRIx64, symbol->size);
	return NULL;
}

static struct error *find_names(place_list *places, const struct search *search,
				struct btf_index *types)
{
	const struct probe_spec *spec = search->spec;
	size_t start = places->count;

	VECTOR_FOR_EACH(symbol, &search->symbols->list) {
		bool is_alias = places->count > start &&
				VECTOR_LAST(places)->symbol->address == symbol->address;

		if (!is_alias && matches(search, symbol))
			VECTOR_PUSH(places, (struct place){ symbol, spec->number, spec });
	}
	size_t count = places->count - start;

	if (!count && spec->is_glob)
		return error_remedy(error_new("no kernel function matches '%s'", spec->text),
				    HOW_TO_LIST);
	if (!count)
		return unknown_name(search, types);
	if (spec->name && count > 1)
		return error_remedy(
			error_new("'%s' gives one name to %zu functions", spec->text, count),
			"leave out %s=, or give one function's address", spec->name);
	return spec->number ? check_offset(search, &places->items[start], count) : NULL;
}

struct error *probe_places_find(place_list *places, const struct probe_spec *spec,
				const struct kernel_symbols *symbols, struct btf_index *types)
{
	if (!spec->function)
		return find_address(places, spec, symbols);
	AUTO_FREE bool *in_scope = xcalloc(symbols->modules.count, sizeof(bool));
	const struct search search = { spec, symbols, in_scope };
	bool has_scope = false;

	for (uint32_t i = 0; i < symbols->modules.count; i++) {
		in_scope[i] = !is_generated(symbols, i) &&
			      kernel_module_matches(spec->module, symbols->modules.items[i].name);
		has_scope |= in_scope[i];
	}
	return has_scope ? find_names(places, &search, types) : unknown_module(&search);
}
