#include "trace/file/placeholders.h"

#include <inttypes.h>

#include "base/memory.h"

#define NO_MODULE UINT32_MAX
#define NO_FUNCTION UINT32_MAX

struct error *catalog_spend(struct trace *trace, uint64_t cost)
{
	if (cost > trace->storage->catalog_allowance)
		return error_new("the catalog is too large for a file of this size");
	trace->storage->catalog_allowance -= cost;
	return NULL;
}

static struct error *afford_placeholders(struct trace *trace, size_t present, uint64_t count)
{
	if (count <= present)
		return NULL;
	if (count > CATALOG_ENTRIES_MAX)
		return error_new("a catalog of %" PRIu64 " entries is over the limit", count);
	TRY(catalog_spend(trace, (count - present) * CATALOG_ENTRY_COST));
	trace_note_damage(trace, error_new("some of its names are missing"));
	return NULL;
}

static const char *placeholder(struct trace *trace, const char *what, size_t number)
{
	return trace_own(trace, xasprintf("[lost %s %zu]", what, number));
}

struct error *catalog_cover_modules(struct trace *trace, uint64_t count)
{
	TRY(afford_placeholders(trace, trace->modules.count, count));
	while (trace->modules.count < count) {
		const char *name = placeholder(trace, "module", trace->modules.count);

		VECTOR_PUSH(&trace->modules, (struct trace_module){ .name = name, .path = "" });
	}
	return NULL;
}

// Until the catalog is whole, a lost function has no module: a new one would take a real number.
struct error *catalog_cover_functions(struct trace *trace, uint64_t count)
{
	TRY(afford_placeholders(trace, trace->functions.count, count));
	while (trace->functions.count < count) {
		const char *name = placeholder(trace, "function", trace->functions.count);

		VECTOR_PUSH(&trace->functions,
			    (struct trace_function){ .name = name, .module = NO_MODULE });
	}
	return NULL;
}

struct error *catalog_cover_threads(struct trace *trace, uint64_t count)
{
	TRY(afford_placeholders(trace, trace->threads.count, count));
	while (trace->threads.count < count) {
		size_t number = trace->threads.count;
		// No real id is negative, and each lost thread stays apart from the others.
		int32_t id = -1 - (int32_t)number;

		VECTOR_PUSH(&trace->threads,
			    (struct trace_thread){ id, id, placeholder(trace, "thread", number) });
	}
	return NULL;
}

struct error *catalog_cover_counters(struct trace *trace, uint64_t count)
{
	TRY(afford_placeholders(trace, trace->counters.count, count));
	while (trace->counters.count < count) {
		const char *name = placeholder(trace, "counter", trace->counters.count);

		VECTOR_PUSH(&trace->counters, (struct trace_counter){ .name = name });
	}
	return NULL;
}

struct error *catalog_cover_samplers(struct trace *trace, uint64_t count)
{
	TRY(afford_placeholders(trace, trace->samplers.count, count));
	while (trace->samplers.count < count) {
		const char *name = placeholder(trace, "sampler", trace->samplers.count);

		VECTOR_PUSH(&trace->samplers, (struct trace_sampler){ ROUTE_PERF, name });
	}
	return NULL;
}

struct error *catalog_cover_sites(struct trace *trace, uint64_t count)
{
	TRY(afford_placeholders(trace, trace->sites.count, count));
	while (trace->sites.count < count)
		VECTOR_PUSH(&trace->sites, (struct trace_site){ NO_FUNCTION });
	return NULL;
}

struct error *catalog_cover_objects(struct trace *trace, uint64_t count)
{
	TRY(afford_placeholders(trace, trace->objects.count, count));
	while (trace->objects.count < count) {
		const char *name = placeholder(trace, "object", trace->objects.count);

		VECTOR_PUSH(&trace->objects, (struct trace_object){ OBJECT_MAPPING, name });
	}
	return NULL;
}

struct error *catalog_cover_fields(struct trace *trace, uint64_t count)
{
	TRY(afford_placeholders(trace, trace->fields.count, count));
	while (trace->fields.count < count) {
		const char *name = placeholder(trace, "field", trace->fields.count);

		VECTOR_PUSH(&trace->fields, (struct trace_field){ NO_OBJECT, name });
	}
	return NULL;
}

struct error *catalog_cover_accesses(struct trace *trace, const struct chunk_header *header)
{
	TRY(catalog_cover_samplers(trace, header->samplers));
	TRY(catalog_cover_sites(trace, header->sites));
	TRY(catalog_cover_objects(trace, header->objects));
	return catalog_cover_fields(trace, header->fields);
}

static void give_lost_sites_a_function(struct trace *trace)
{
	uint32_t unknown = (uint32_t)trace->functions.count;

	VECTOR_FOR_EACH(site, &trace->sites) {
		if (site->function != NO_FUNCTION)
			continue;
		if (trace->functions.count == unknown)
			VECTOR_PUSH(&trace->functions,
				    (struct trace_function){ .name = "[lost site]",
							     .module = NO_MODULE });
		site->function = unknown;
	}
}

void catalog_adopt_placeholders(struct trace *trace)
{
	uint32_t unknown = (uint32_t)trace->modules.count;

	give_lost_sites_a_function(trace);
	VECTOR_FOR_EACH(function, &trace->functions) {
		if (function->module != NO_MODULE)
			continue;
		if (trace->modules.count == unknown)
			VECTOR_PUSH(&trace->modules,
				    (struct trace_module){ .name = "[unknown]", .path = "" });
		function->module = unknown;
	}
}
