#include "perf/ksymbols.h"

#include <string.h>

#include "base/memory.h"
#include "base/search.h"

enum {
	KSYMBOLS_MAX = 1 << 16 // which bounds the cost of keeping them in order
};

void perf_ksymbols_deinit(struct perf_ksymbols *ksymbols)
{
	VECTOR_FOR_EACH(symbol, &ksymbols->list)
		free(symbol->name);
	VECTOR_DEINIT(&ksymbols->list);
}

// How many start at or before `address`.
static size_t rank_of(const struct perf_ksymbols *ksymbols, uint64_t address)
{
	return VECTOR_COUNT_LEADING(symbol, &ksymbols->list, symbol->address <= address);
}

void perf_ksymbols_take(struct perf_ksymbols *ksymbols, const struct perf_record *record)
{
	VECTOR_RESERVE(&ksymbols->list, ksymbols->list.count + 1);

	struct perf_ksymbol *items = ksymbols->list.items;
	size_t at = rank_of(ksymbols, record->ksymbol.address);

	if (at && items[at - 1].address == record->ksymbol.address) {
		free(items[--at].name);
		memmove(items + at, items + at + 1, (--ksymbols->list.count - at) * sizeof(*items));
	}
	if (record->ksymbol.flags & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ||
	    ksymbols->list.count == KSYMBOLS_MAX)
		return;
	memmove(items + at + 1, items + at, (ksymbols->list.count++ - at) * sizeof(*items));
	items[at] = (struct perf_ksymbol){ record->ksymbol.address, record->ksymbol.size,
					   xstrdup(record->ksymbol.name) };
}

static void enter(struct perf_ksymbols *ksymbols, struct trace_writer *writer,
		  struct perf_ksymbol *symbol)
{
	static const struct trace_module module = { "[generated]", "[generated]",
						    .is_kernel = true };

	if (!ksymbols->has_module)
		ksymbols->module = trace_writer_add_module(writer, &module);
	ksymbols->has_module = symbol->is_entered = true;
	symbol->function = trace_writer_add_function(
		writer, &(struct trace_function){ symbol->name, .module = ksymbols->module,
						  .address = symbol->address });
}

bool perf_ksymbols_name(struct perf_ksymbols *ksymbols, struct trace_writer *writer,
			uint64_t address, uint32_t *function)
{
	size_t rank = rank_of(ksymbols, address);
	struct perf_ksymbol *symbol = rank ? &ksymbols->list.items[rank - 1] : NULL;

	if (!symbol || address - symbol->address >= symbol->size)
		return false;
	if (!symbol->is_entered)
		enter(ksymbols, writer, symbol);
	*function = symbol->function;
	return true;
}
