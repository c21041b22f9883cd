#include "export/ctf/symbols.h"

#include <inttypes.h>

#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

// A trace keeps addresses in files, so the module's number goes above them.
#define MODULE_SHIFT 40
// Where a function is numbered instead, if its address would be too large or is taken.
#define SPARE_ADDRESSES (UINT64_C(1) << 62)

static uint64_t choose_address(const struct trace *trace, size_t number, struct map *taken)
{
	const struct trace_function *function = &trace->functions.items[number];
	uint64_t address = (uint64_t)function->module << MODULE_SHIFT | function->address;
	bool fits = !(function->address >> MODULE_SHIFT) &&
		    function->module < SPARE_ADDRESSES >> MODULE_SHIFT;

	return fits && !(*map_insert(taken, address))++ ? address : SPARE_ADDRESSES + number;
}

uint64_t *ctf_symbols_assign(const struct trace *trace, struct buffer *table)
{
	uint64_t *addresses = xcalloc(trace->functions.count, sizeof(*addresses));
	CLEANUP(map_deinit) struct map taken = { 0 };

	for (size_t i = 0; i < trace->functions.count; i++) {
		const struct trace_function *function = &trace->functions.items[i];

		if (trace_function_is_kernel(trace, (uint32_t)i))
			continue;
		addresses[i] = choose_address(trace, i, &taken);

		AUTO_FREE char *name = text_printable(function->name);
		AUTO_FREE char *line = xasprintf("%016" PRIx64 " T %s\n", addresses[i], name);

		buffer_put_text(table, line);
	}
	return addresses;
}
