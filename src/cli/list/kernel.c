#include "cli/list/kernel.h"

#include <inttypes.h>

#include "base/memory.h"

static enum tracing tracing_of(const struct kernel_probe *probe)
{
	if (probe->refusal)
		return TRACING_SKIPPED;
	return probe->offset ? TRACING_ENTRY_ONLY : TRACING_FULL;
}

static const char *reason_of(const struct kernel_probe *probe)
{
	if (probe->refusal)
		return probe->refusal;
	if (probe->offset)
		return "a point inside a function has no return";
	return probe->never_returns ? "a thread may end inside it, and leave the call unfinished"
				    : NULL;
}

void list_kernel_fill(struct table *table, const struct probe_choice *choice,
		      uint64_t counts[TRACING_KINDS])
{
	static const struct column columns[] = {
		{ "address", "ADDRESS", CELL_TEXT, STYLE_DIM },
		{ "size", "SIZE", CELL_COUNT },
		{ "tracing", "TRACING", CELL_TEXT },
		{ "mechanism", "MECHANISM", CELL_TEXT },
		{ "module", "MODULE", CELL_TEXT },
		{ "name", "FUNCTION", CELL_TEXT },
		{ "reason", "REASON", CELL_TEXT, STYLE_YELLOW },
		{ "symbol", NULL, CELL_TEXT },
	};

	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_FOR_EACH(probe, &choice->probes) {
		const struct kernel_symbol *symbol = probe->symbol;
		AUTO_FREE char *address = xasprintf("0x%" PRIx64, symbol->address + probe->offset);

		counts[tracing_of(probe)]++;
		table_add_text(table, address);
		table_add_number_if(table, symbol->size && !probe->offset, symbol->size);
		table_add_text(table, tracing_name(tracing_of(probe)));
		table_add_text(table, probe->refusal ? NULL : mechanism_name(probe->mechanism));
		table_add_text(table, choice->symbols->modules.items[symbol->module].name);
		table_add_text(table, probe->name);
		table_add_text(table, reason_of(probe));
		table_add_text(table, symbol->name);
	}
}
