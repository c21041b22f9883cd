// What the samples cannot tell, and what limits the meaning of the rest.
#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "cli/mem/report.h"
#include "cli/wording.h"

enum {
	// A part of the samples is worth an explanation if it is more than one in so many.
	NOTABLE_RATIO = 4,
};

static bool is_notable(const struct memory_profile *profile, uint64_t samples)
{
	return samples > profile->all.cost.samples / NOTABLE_RATIO;
}

static const char *unless_known(const struct memory_profile *profile, bool is_known)
{
	if (is_known)
		return NULL;
	if (profile->unit == COST_NS)
		return "a timer cannot see them; that takes Arm SPE, Intel PEBS or AMD IBS";
	return "the samples do not have them";
}

const char *mem_why_no_objects(const struct memory_profile *profile)
{
	VECTOR_FOR_EACH(cell, &profile->cells)
		if (cell->object != NO_OBJECT)
			return NULL;
	return profile->unaddressed.samples == profile->all.cost.samples
		       ? "no sample has an address"
		       : "the recording does not say what lay at the sampled addresses";
}

const char *mem_why_no_levels(const struct memory_profile *profile)
{
	return unless_known(profile, profile->levels[LEVEL_UNKNOWN].cost.samples <
					     profile->all.cost.samples);
}

const char *mem_why_no_latency(const struct memory_profile *profile)
{
	return unless_known(profile, profile->all.with_latency);
}

const char *mem_why_no_tlb(const struct memory_profile *profile)
{
	return unless_known(profile, profile->all.with_tlb);
}

const char *mem_why_no_numa(const struct memory_profile *profile)
{
	return unless_known(profile, profile->all.with_node);
}

const char *mem_why_no_sharing(const struct memory_profile *profile)
{
	if (!profile->watch.placed)
		return "no sample has both an address and a known thread or CPU";
	return profile->all.stores ? NULL : "no store was sampled";
}

static void note_filter(mem_notes *notes, const struct mem_report *report)
{
	uint64_t least = 0;

	for (size_t i = 0; i < report->trace->samplers.count; i++)
		if (report->profile->by_sampler[i])
			least = larger(least, report->trace->samplers.items[i].least_latency);
	if (least)
		VECTOR_PUSH(notes, xasprintf("Accesses quicker than %s were filtered out, so hit "
					     "ratios and means are not of all accesses.",
					     count_of(least, "cycle", "cycles").text));
}

static uint64_t count_placeless(const struct memory_profile *profile)
{
	return profile->unaddressed.samples - profile->unaddressed_in_objects;
}

static void note_costs(mem_notes *notes, const struct memory_profile *profile)
{
	if (profile->uncosted)
		VECTOR_PUSH(
			notes,
			xasprintf("%s no %s, and so no cost.",
				  count_of(profile->uncosted, "sample has", "samples have").text,
				  profile->unit == COST_NS ? "CPU time" : "latency"));
	if (count_placeless(profile))
		VECTOR_PUSH(
			notes,
			xasprintf("%s no address: in the total and in the code, but in no data.",
				  count_of(count_placeless(profile), "sample has", "samples have")
					  .text));
	if (profile->unaddressed_in_objects)
		VECTOR_PUSH(notes,
			    xasprintf("%s an object but no address, and so no field or cache line.",
				      count_of(profile->unaddressed_in_objects, "sample has",
					       "samples have")
					      .text));
}

static uint64_t tally_of(const struct trace *trace, const char *name)
{
	VECTOR_FOR_EACH(tally, &trace->tallies)
		if (strcmp(tally->name, name) == 0)
			return tally->amount;
	return 0;
}

// The cost is a share of the accesses' time, which may be a small part of the program's.
static void note_other_time(mem_notes *notes, const struct trace *trace)
{
	double all = (double)tally_of(trace, "timer.samples");
	double accesses = (double)tally_of(trace, "timer.accesses");
	double others = (double)tally_of(trace, "timer.no_access");
	double own = (double)tally_of(trace, "memory.in_weft");
	AUTO_FREE char *in_weft =
		xasprintf(", %.1f%% to weft's own code", all ? 100 * own / all : 0);

	if (all > accesses)
		VECTOR_PUSH(
			notes,
			xasprintf(
				"Of the whole recording's time in user code, %.1f%% went to "
				"accesses, %.1f%% to other instructions%s, and %.1f%% is in doubt.",
				100 * accesses / all, 100 * others / all, own ? in_weft : "",
				100 * fmax(all - accesses - others - own, 0) / all));
}

static void note_timer_blindness(mem_notes *notes, const struct memory_profile *profile)
{
	if (profile->unit == COST_NS && is_notable(profile, profile->unaddressed.samples))
		VECTOR_PUSH(notes, xstrdup("A timer gets none from thread-local data, or a load "
					   "that overwrites its own pointer, as p = p->next may; "
					   "--by line shows the code."));
}

static bool may_hold_blocks(const struct trace_object *object)
{
	return object && object->kind == OBJECT_MAPPING &&
	       (strcmp(object->name, "[heap]") == 0 || strcmp(object->name, "[anon]") == 0);
}

static void note_nameless_blocks(mem_notes *notes, const struct memory_profile *profile)
{
	const char *sources = profile->trace->header.sources;
	uint64_t samples = 0;

	if (sources && strstr(sources, "functions"))
		return;
	VECTOR_FOR_EACH(cell, &profile->cells)
		if (may_hold_blocks(trace_object_of(profile->trace, cell->object)))
			samples += cell->tally.cost.samples;
	if (is_notable(profile, samples))
		VECTOR_PUSH(notes,
			    xasprintf("%s in [heap] or [anon]. On x86-64, recording with "
				      "--sources mem,functions names heap blocks by call site.",
				      count_of(samples, "sample is", "samples are").text));
}

static void note_separate_processes(mem_notes *notes, const struct memory_profile *profile)
{
	if (profile->watch.has_separate_processes && !mem_why_no_sharing(profile))
		VECTOR_PUSH(notes, xstrdup("Sharing between processes cannot be seen where samples "
					   "have no physical address."));
}

static void note_unnamed(mem_notes *notes, const struct memory_profile *profile)
{
	uint64_t unnamed = 0;

	VECTOR_FOR_EACH(cell, &profile->cells)
		unnamed += cell->object == NO_OBJECT ? cell->tally.cost.samples : 0;
	if (unnamed > count_placeless(profile) && !mem_why_no_objects(profile))
		VECTOR_PUSH(notes, xasprintf("%s an address in no known data.",
					     count_of(unnamed - count_placeless(profile),
						      "sample has", "samples have")
						     .text));
	if (profile->lacks_offsets)
		VECTOR_PUSH(notes, xstrdup("There were too many offsets in heap blocks to count "
					   "them all, so some count only under their block."));
}

static void note_dropped_lines(mem_notes *notes, const struct line_watch *watch)
{
	uint64_t partial = 0;

	VECTOR_FOR_EACH(line, &watch->lines)
		partial += line->history.is_partial;
	if (watch->dropped_lines)
		VECTOR_PUSH(
			notes,
			xasprintf("To bound its memory, weft dropped %s, so rare sharing may be "
				  "missed; --from and --to narrow the search.",
				  count_of(watch->dropped_lines, "cold cache line",
					   "cold cache lines")
					  .text));
	if (partial)
		VECTOR_PUSH(
			notes,
			xasprintf("%s more threads than weft can follow, so some are left out.",
				  count_of(partial, "cache line has", "cache lines have").text));
}

mem_notes mem_collect_notes(const struct mem_report *report)
{
	mem_notes notes = { 0 };

	note_filter(&notes, report);
	note_other_time(&notes, report->trace);
	note_costs(&notes, report->profile);
	note_timer_blindness(&notes, report->profile);
	if (mem_shows(report, MEM_OBJECTS) || report->view == MEM_NUMA) {
		note_unnamed(&notes, report->profile);
		note_nameless_blocks(&notes, report->profile);
	}
	note_separate_processes(&notes, report->profile);
	note_dropped_lines(&notes, &report->profile->watch);
	if (report->limit != report->shared_limit &&
	    report->profile->shared_lines.count > report->shared_limit)
		VECTOR_PUSH(&notes,
			    xasprintf("Only the first %s of %s shared lines are listed; --limit "
				      "shows more.",
				      format_count(report->shared_limit).text,
				      format_count(report->profile->shared_lines.count).text));
	return notes;
}

void mem_notes_deinit(mem_notes *notes)
{
	VECTOR_FOR_EACH(note, notes)
		free(*note);
	VECTOR_DEINIT(notes);
}
