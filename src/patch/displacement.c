// Patches the functions that have no sleds, one piece of code at a time. A function is fully traced
// if its entry is patched, and so are the exits of every piece that it can run on into.
#include "base/memory.h"
#include "patch/planner.h"
#include "patch/x86_64/copies.h"

enum {
	LOAN_LIMIT = 8,
	LENDER_LIMIT = 32, // on each side
	LENDER_REACH = 128,
};

struct piece_plan {
	uint32_t function; // whose events it reports
	bool is_chosen, is_shared;
	const char *entry_failure, *exit_failure;
	size_t entry_step;
	uint32_t unit; // 0 until it needs one
};

typedef VECTOR(uint32_t) piece_list;

struct displacer {
	struct planner *planner;
	struct survey *survey;
	struct piece_plan *plans; // one for each piece
	struct body body, lender;
	struct detours detours;
	piece_list waiting;
};

static void displacer_deinit(struct displacer *displacer)
{
	free(displacer->plans);
	body_deinit(&displacer->body);
	body_deinit(&displacer->lender);
	detours_deinit(&displacer->detours);
	VECTOR_DEINIT(&displacer->waiting);
}

static bool has_sleds(const struct displacer *displacer, uint32_t piece)
{
	return planner_has_sleds(displacer->planner,
				 displacer->survey->pieces.items[piece].range.start);
}

static uint32_t unit_of(struct displacer *displacer, size_t piece)
{
	struct piece_plan *plan = &displacer->plans[piece];

	if (!plan->unit)
		plan->unit = displacer->planner->units->count++;
	return plan->unit;
}

static uint32_t take_waiting(struct displacer *displacer)
{
	return displacer->waiting.items[--displacer->waiting.count];
}

static void find_needed_pieces(struct displacer *displacer)
{
	const struct survey *survey = displacer->survey;
	const struct patch_plan *plan = displacer->planner->plan;

	for (uint32_t i = 0; i < plan->functions.count; i++) {
		uint32_t piece = survey_piece_at(survey, plan->functions.items[i].address);

		if (has_sleds(displacer, piece))
			continue;
		displacer->plans[piece] = (struct piece_plan){ .function = i,
							       .is_chosen = true,
							       .unit = FIRST_FUNCTION_UNIT + i };
		VECTOR_PUSH(&displacer->waiting, piece);
	}
	while (displacer->waiting.count) {
		uint32_t from = take_waiting(displacer);

		for (uint32_t link = survey->pieces.items[from].first_link_out; link != NO_LINK;
		     link = survey->links.items[link].next_out) {
			uint32_t to = survey->links.items[link].to;
			struct piece_plan *reached = &displacer->plans[to];

			if (!reached->is_chosen && !reached->is_shared) {
				reached->function = displacer->plans[from].function;
				VECTOR_PUSH(&displacer->waiting, to);
			}
			reached->is_shared = true;
			unit_graph_add_need(displacer->planner->units, unit_of(displacer, from),
					    unit_of(displacer, to),
					    UNIT_PRESENT | UNIT_REPORTS_EXITS);
		}
	}
}

// A hazard that was found before stays the reason.
static void note_unplanned(struct piece_plan *plan, bool entry, bool exits)
{
	if (entry && !plan->entry_failure)
		plan->entry_failure = "no room for a jump at its entry";
	if (exits && !plan->exit_failure)
		plan->exit_failure = "no room for a jump at an exit";
}

// An island may stand on bytes that are spare only while a neighbour is patched.
static size_t add_planned(struct displacer *displacer, size_t piece, uint32_t function)
{
	struct planner *planner = displacer->planner;

	planner->sites->unit = unit_of(displacer, piece);
	VECTOR_FOR_EACH(door, &displacer->detours.doors) {
		const uint64_t ends[] = { door->address, door->address + door->size - 1 };

		for (size_t i = 0; door->is_island && i < ARRAY_LENGTH(ends); i++) {
			uint32_t host = survey_piece_at(displacer->survey, ends[i]);

			if (host != NO_PIECE)
				unit_graph_add_need(planner->units, planner->sites->unit,
						    unit_of(displacer, host), UNIT_PRESENT);
		}
	}
	return add_copies(planner->sites, planner->units, &displacer->detours, function);
}

static bool try_plan(struct displacer *displacer, struct piece_plan *plan, bool entry, bool exits)
{
	const struct body *body = &displacer->body;

	if ((!entry && !exits) ||
	    !detours_plan(&displacer->detours, &displacer->body, entry, exits))
		return false;
	plan->entry_step =
		add_planned(displacer, (size_t)(plan - displacer->plans), plan->function);
	if (entry)
		displacer->planner->plan->functions.items[plan->function].entry_offset =
			(uint8_t)(body->code.instructions.items[body->entry].address -
				  body->code.range.start);
	note_unplanned(plan, !entry, !exits);
	return true;
}

static bool borrow_from(struct displacer *displacer, size_t lender, uint64_t from)
{
	const struct survey *survey = displacer->survey;

	if (lender >= survey->pieces.count)
		return false;
	struct address_range range = survey->pieces.items[lender].range;

	if (range.end + LENDER_REACH < from || range.start > from + LENDER_REACH ||
	    has_sleds(displacer, (uint32_t)lender) ||
	    body_open(&displacer->lender, (uint32_t)lender) ||
	    displacer->lender.section.start != displacer->body.section.start ||
	    !detours_lend_island(&displacer->detours, &displacer->lender, from))
		return false;
	add_planned(displacer, lender, 0);
	return true;
}

static bool borrow_island(struct displacer *displacer, size_t piece)
{
	uint64_t from = displacer->detours.wanted_island;

	for (size_t distance = 1; from && distance <= LENDER_LIMIT; distance++)
		if (borrow_from(displacer, piece - distance, from) ||
		    borrow_from(displacer, piece + distance, from))
			return true;
	return false;
}

// Returns false, with nothing planned, if it would have to borrow and may not yet.
static bool plan_piece(struct displacer *displacer, uint32_t piece, bool may_borrow)
{
	struct piece_plan *plan = &displacer->plans[piece];
	const struct body *body = &displacer->body;
	const char *hazard = has_sleds(displacer, piece) ? "it jumps into a function with sleds"
							 : body_open(&displacer->body, piece);

	plan->entry_failure = hazard ?: body->entry_hazard;
	plan->exit_failure = hazard ?: body->exit_hazard;
	bool entry = plan->is_chosen && !plan->entry_failure;
	bool exits = (entry || plan->is_shared) && !plan->exit_failure;

	if (!entry && !exits)
		return true;
	for (int loans = 0; loans < LOAN_LIMIT; loans++) {
		if (try_plan(displacer, plan, entry, exits))
			return true;
		if (!may_borrow)
			return false;
		if (!borrow_island(displacer, piece))
			break;
	}
	if (!try_plan(displacer, plan, entry, false) &&
	    !try_plan(displacer, plan, false, exits && plan->is_shared))
		note_unplanned(plan, true, true);
	return true;
}

// Neighbours lend only once each has had what it needs itself.
static void plan_pieces(struct displacer *displacer)
{
	for (uint32_t piece = 0; piece < displacer->survey->pieces.count; piece++)
		if ((displacer->plans[piece].is_chosen || displacer->plans[piece].is_shared) &&
		    !plan_piece(displacer, piece, false))
			VECTOR_PUSH(&displacer->waiting, piece);
	while (displacer->waiting.count)
		plan_piece(displacer, take_waiting(displacer), true);
}

static void spread_exit_failures(struct displacer *displacer)
{
	const struct survey *survey = displacer->survey;

	for (uint32_t piece = 0; piece < survey->pieces.count; piece++)
		if (displacer->plans[piece].exit_failure)
			VECTOR_PUSH(&displacer->waiting, piece);
	while (displacer->waiting.count) {
		uint32_t to = take_waiting(displacer);

		for (uint32_t link = survey->pieces.items[to].first_link_in; link != NO_LINK;
		     link = survey->links.items[link].next_in) {
			uint32_t from = survey->links.items[link].from;

			if (displacer->plans[from].exit_failure)
				continue;
			displacer->plans[from].exit_failure = displacer->plans[to].exit_failure;
			VECTOR_PUSH(&displacer->waiting, from);
		}
	}
}

static void report_outcome(struct planner *planner, const struct piece_plan *plan)
{
	struct planned_function *function = &planner->plan->functions.items[plan->function];

	function->reason = plan->entry_failure ?: plan->exit_failure;
	if (plan->entry_failure)
		return;
	function->tracing = plan->exit_failure ? TRACING_ENTRY_ONLY : TRACING_FULL;
	if (plan->exit_failure)
		planner->sites->steps.items[plan->entry_step].word =
			site_word(plan->function, SITE_ENTER_ONLY);
}

void plan_displacement(struct planner *planner)
{
	struct survey *survey = &planner->survey;
	CLEANUP(displacer_deinit) struct displacer displacer = { planner, survey };

	if (!survey->pieces.count)
		return;
	displacer.plans = xcalloc(survey->pieces.count, sizeof(*displacer.plans));
	body_init(&displacer.body, survey, planner->sites);
	body_init(&displacer.lender, survey, planner->sites);
	body_mark_loose_padding(&displacer.body);
	find_needed_pieces(&displacer);
	plan_pieces(&displacer);
	spread_exit_failures(&displacer);
	for (size_t piece = 0; piece < survey->pieces.count; piece++) {
		const struct piece_plan *plan = &displacer.plans[piece];

		if (plan->is_chosen)
			report_outcome(planner, plan);
		else if (plan->is_shared && planner->functions->list.items[piece].is_part)
			VECTOR_PUSH(&planner->plan->details->parts,
				    (struct function_part){ survey->pieces.items[piece].range,
							    plan->function });
	}
}
