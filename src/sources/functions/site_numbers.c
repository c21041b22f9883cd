#include "sources/functions/site_numbers.h"

#include "base/memory.h"
#include "trace/write/call_encoder.h"

void site_numbers_add(struct site_numbers *sites, uint32_t count)
{
	size_t room = (size_t)sites->count + count + 1;

	sites->functions = xreallocarray(sites->functions, room, sizeof(*sites->functions));
	sites->ops = xreallocarray(sites->ops, room, sizeof(*sites->ops));
	sites->states = xreallocarray(sites->states, room, sizeof(*sites->states));
	for (; count; count--, sites->count++) {
		sites->functions[sites->count] = UNNAMED;
		sites->ops[sites->count] = 0;
		sites->states[sites->count] = (struct site_state){ 0 };
	}
}

void site_numbers_deinit(struct site_numbers *sites)
{
	free(sites->functions);
	free(sites->ops);
	free(sites->states);
}

void site_numbers_refresh(struct site_numbers *sites, uint32_t site)
{
	uint32_t function = sites->functions[site];
	bool is_plain = function < CALL_DIRECT_FUNCTIONS && site_is_on(sites, site) &&
			!sites->states[site].has_trigger;

	sites->ops[site] = is_plain ? (uint16_t)(CALL_OP_FIRST_FUNCTION + function) : 0;
	if (sites->tally && function != UNNAMED)
		call_tally_enrol(sites->tally, function, site);
}

void site_numbers_switch_all(struct site_numbers *sites, bool on)
{
	sites->all_off = !on;
	for (uint32_t site = 0; site < sites->count; site++)
		site_numbers_refresh(sites, site);
}
