#include "sources/probes/assessor.h"

#include "sources/probes/names.h"
#include "sources/probes/unsafe.h"

void assessor_init(struct assessor *assessor, const struct kernel_view *kernel,
		   const struct kernel_symbols *symbols, struct btf_index *types)
{
	*assessor = (struct assessor){ kernel, symbols, types };
	blacklist_init(&assessor->blacklist, symbols, kernel->debugfs);
	ftrace_list_init(&assessor->ftrace, symbols, kernel->tracefs);
}

void assessor_deinit(struct assessor *assessor)
{
	blacklist_deinit(&assessor->blacklist);
	ftrace_list_deinit(&assessor->ftrace);
}

struct namesakes {
	bool in_module; // so BTF may describe the other one
	bool anywhere;  // so the kernel, which looks a trampoline's place up by name, may err
};

static struct namesakes find_namesakes(const struct kernel_symbols *symbols,
				       const struct kernel_symbol *symbol)
{
	const struct kernel_symbol *other = NULL;
	struct namesakes found = { 0 };

	while ((other = kernel_symbols_named(symbols, symbol->name, other))) {
		if (other->address == symbol->address)
			continue;
		found.anywhere = true;
		found.in_module |= other->is_code && other->module == symbol->module;
	}
	return found;
}

// A clone's name is not in BTF, and rightly, as it may have lost arguments or its result. Returns
// why fentry cannot be used, or NULL.
static const char *read_types(struct assessor *assessor, struct kernel_probe *probe,
			      struct aliases aliases)
{
	const struct kernel_symbol *symbol = probe->symbol;
	const struct module_btf *module = btf_index_module(
		assessor->types, assessor->symbols->modules.items[symbol->module].name);
	uint32_t id = module_btf_function(module, symbol->name);

	VECTOR_FOR_EACH(alias, &aliases) {
		if (id)
			break;
		symbol = alias;
		id = module_btf_function(module, alias->name);
	}
	struct namesakes namesakes = find_namesakes(assessor->symbols, symbol);

	probe_types_init(&probe->types, module->btf, namesakes.in_module ? 0 : id,
			 probe->wants_values);
	if (namesakes.anywhere)
		return "fentry needs a name that is unique";
	if (!probe->types.btf_id)
		return "fentry needs BTF, which does not describe it";
	if (!probe->types.suits_trampoline ||
	    probe->types.argument_words > assessor->kernel->trampoline_words_max)
		return "fentry cannot take its arguments or result";
	if (symbol->module && module->fd < 0)
		return "fentry in a module needs CAP_SYS_ADMIN";
	probe->types.btf_fd = symbol->module ? module->fd : 0;
	return probe->never_returns ? "fentry needs a function that always returns" : NULL;
}

static const char *find_danger(const struct assessor *assessor, const struct kernel_probe *probe,
			       struct aliases aliases)
{
	VECTOR_FOR_EACH(alias, &aliases) {
		// Modules have their own uses for these names.
		const char *reason = alias->module ? NULL : unsafe_function_reason(alias->name);

		if (reason)
			return reason;
	}
	return blacklist_reason(&assessor->blacklist, probe->symbol->address + probe->offset);
}

static const char *choose_mechanisms(struct assessor *assessor, struct kernel_probe *probe,
				     const char *against_fentry)
{
	unsigned allowed = assessor->kernel->mechanisms, possible = MECHANISM(MECHANISM_KPROBE);
	enum listing listing = ftrace_list_find(&assessor->ftrace, probe->symbol);

	if (listing == LISTING_ABSENT)
		return "the kernel was built with no hook in it (notrace)";
	if (!probe->offset && !against_fentry)
		possible |= MECHANISM(MECHANISM_FENTRY);
	if (!probe->offset && listing == LISTING_PRESENT)
		possible |= MECHANISM(MECHANISM_KPROBE_MULTI);
	probe->mechanisms = possible & allowed;
	if (probe->mechanisms)
		return NULL;
	if (!allowed)
		return "this kernel allows no probes";
	if (probe->offset)
		return "a point inside a function needs a kprobe";
	if (allowed & MECHANISM(MECHANISM_FENTRY))
		return against_fentry;
	return "kprobe-multi needs to find it in ftrace's list";
}

void assess_probe(struct assessor *assessor, struct kernel_probe *probe)
{
	struct aliases aliases = kernel_symbol_aliases(assessor->symbols, probe->symbol);
	const char *against_fentry = NULL;

	VECTOR_FOR_EACH(alias, &aliases)
		probe->never_returns |= function_may_never_return(alias->name);
	if (probe->offset)
		probe_types_init(&probe->types, NULL, 0, false);
	else
		against_fentry = read_types(assessor, probe, aliases);
	probe->refusal = find_danger(assessor, probe, aliases)
				 ?: choose_mechanisms(assessor, probe, against_fentry);
}
