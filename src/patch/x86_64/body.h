// One piece of code as the patcher sees it: where it leaves, what may move, and what is unsafe.
#pragma once

#include "patch/sites.h"
#include "patch/x86_64/code.h"
#include "patch/x86_64/survey.h"
#include "symbols/unwind/frame_rules.h"

enum leaving {
	LEAVING_NEVER,
	LEAVING_BY_RETURN,
	LEAVING_BY_JUMP,    // a tail call, if the jump is taken
	LEAVING_IF_OUTSIDE, // a tail call or a switch, which only the target tells apart
};

struct role {
	uint8_t leaving; // an enum leaving
	bool runs_off;   // the piece ends with it, and it runs on into the next function
	bool is_dead;    // padding that nothing reaches
	bool is_claimed; // by a hook, a relocation or an earlier edit
	bool can_move;
	bool was_copied; // before this body was opened
};

struct body {
	struct survey *survey;
	const struct site_list *sites;
	const struct piece *piece;
	struct address_range section; // the range of code that holds it
	uint8_t *section_marks;
	struct code code;
	VECTOR(struct role) roles; // one for each instruction
	struct frame_rows frame;
	uint32_t entry; // the instruction before which a call is reported
	const char *entry_hazard, *exit_hazard;
};

void body_init(struct body *body, struct survey *survey, const struct site_list *sites);
void body_deinit(struct body *body);

// Marks the survey's loose padding as spare, wherever it lies.
void body_mark_loose_padding(const struct body *body);

// Replaces the contents, and marks the dead padding in and around the piece as spare. Returns why
// none of it may change, or NULL.
const char *body_open(struct body *body, uint32_t piece);

// `address` must lie in the body's section, or just past it.
static inline uint8_t *body_marks(const struct body *body, uint64_t address)
{
	return body->section_marks + (address - body->section.start);
}

static inline bool body_is_exit(const struct body *body, uint32_t index)
{
	return body->roles.items[index].leaving != LEAVING_NEVER ||
	       body->roles.items[index].runs_off;
}

// Whether the instruction before it runs on into it.
bool body_is_fallen_into(const struct body *body, uint32_t index);
