// What the recorder knows of each site's function, in every process alike.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "patch/allocators.h"
#include "sources/functions/call_tally.h"

#define UNNAMED UINT32_MAX

enum site_switch {
	SWITCH_ON,
	SWITCH_DISABLED, // by the user
	SWITCH_DROPPED,  // by the budget
};

struct site_state {
	uint64_t trigger_ns;
	uint8_t position; // an enum site_switch
	bool has_trigger;
	bool is_kept; // whatever the budget
	bool is_skipped;
	struct allocator_role allocator;
	bool is_partial, is_located; // the trace has been told so
};

// Each array has `count` items.
struct site_numbers {
	uint32_t *functions; // the trace's number for it, or UNNAMED until it is called
	uint16_t *ops;       // the op that enters it; 0 if the fast loop must leave it alone
	struct site_state *states;
	uint32_t count;
	bool all_off;
	struct call_tally *tally; // or NULL
};

void site_numbers_add(struct site_numbers *sites, uint32_t count);
void site_numbers_deinit(struct site_numbers *sites);

// Follows a change to the site's function or state.
void site_numbers_refresh(struct site_numbers *sites, uint32_t site);

void site_numbers_switch_all(struct site_numbers *sites, bool on);

static inline bool site_is_on(const struct site_numbers *sites, uint32_t site)
{
	return !sites->all_off && sites->states[site].position == SWITCH_ON;
}
