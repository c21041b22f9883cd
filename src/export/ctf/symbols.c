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

uint64_t ctf_symbols_address(struct ctf_symbols *symbols, uint32_t function)
{
	if (!symbols->is_listed[function]) {
		const struct trace *trace = symbols->trace;
		AUTO_FREE char *name = text_printable(trace->functions.items[function].name);
		AUTO_FREE char *line =
			xasprintf("%016" PRIx64 " T %s%s\n", symbols->addresses[function], name,
				  trace_function_is_kernel(trace, function) ? " [kernel]" : "");

		buffer_put_text(&symbols->table, line);
		symbols->is_listed[function] = true;
	}
	return symbols->addresses[function];
}

void ctf_symbols_init(struct ctf_symbols *symbols, const struct trace *trace)
{
	CLEANUP(map_deinit) struct map taken = { 0 };

	*symbols = (struct ctf_symbols){
		.trace = trace,
		.addresses = xcalloc(trace->functions.count, sizeof(*symbols->addresses)),
		.is_listed = xcalloc(trace->functions.count, sizeof(*symbols->is_listed)),
	};
	for (uint32_t i = 0; i < trace->functions.count; i++) {
		symbols->addresses[i] = choose_address(trace, i, &taken);
		if (!trace_function_is_kernel(trace, i))
			ctf_symbols_address(symbols, i);
	}
}

void ctf_symbols_deinit(struct ctf_symbols *symbols)
{
	free(symbols->addresses);
	free(symbols->is_listed);
	buffer_deinit(&symbols->table);
}
