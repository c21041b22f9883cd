#include "trace/file/catalog_reader.h"

#include <inttypes.h>
#include <string.h>

#include "base/cursor.h"
#include "base/memory.h"
#include "base/numbers.h"
#include "trace/file/placeholders.h"

static int compare_tallies(const void *left, const void *right)
{
	const struct trace_tally *a = left, *b = right;

	return strcmp(a->name, b->name) ?: compare_numbers(b->amount, a->amount);
}

// Each record has the sum so far, so the largest is the last.
static void keep_final_tallies(struct trace *trace)
{
	struct trace_tally *kept = trace->tallies.items;
	size_t count = 0;

	VECTOR_SORT(&trace->tallies, compare_tallies);
	VECTOR_FOR_EACH(tally, &trace->tallies)
		if (count == 0 || strcmp(kept[count - 1].name, tally->name) != 0)
			kept[count++] = *tally;
	trace->tallies.count = count;
}

static int compare_addresses(const void *left, const void *right)
{
	const struct trace_kernel_symbol *a = left, *b = right;

	return compare_numbers(a->address, b->address) ?: compare_numbers(a->size, b->size);
}

void catalog_finish(struct trace *trace)
{
	VECTOR_SORT(&trace->kernel_symbols, compare_addresses);
	keep_final_tallies(trace);
	catalog_adopt_placeholders(trace);
}

static struct error *read_i32(struct cursor *in, int32_t *value)
{
	int64_t wide;

	TRY(cursor_sleb(in, &wide));
	if (wide < INT32_MIN || wide > INT32_MAX)
		return cursor_error(in, "%" PRId64 " is out of range", wide);
	*value = (int32_t)wide;
	return NULL;
}

static struct error *read_optional(struct cursor *in, const char **text)
{
	TRY(cursor_string(in, text));
	if (!**text)
		*text = NULL;
	return NULL;
}

typedef struct error *cover_function(struct trace *trace, uint64_t count);

static struct error *read_reference(struct trace *trace, struct cursor *in, cover_function *cover,
				    uint32_t *number)
{
	TRY(cursor_uleb32_at_most(in, CATALOG_ENTRIES_MAX - 1, number));
	return cover(trace, *number + 1);
}

// Leaves the catalog such that the new entry is the next one.
static struct error *read_new_number(struct trace *trace, struct cursor *in, cover_function *cover,
				     size_t present)
{
	uint32_t number;

	TRY(cursor_uleb32_at_most(in, CATALOG_ENTRIES_MAX - 1, &number));
	if (number < present)
		return cursor_error(in, "entry %u is out of order", number);
	return cover(trace, number);
}

static struct error *read_header(struct trace *trace, struct cursor *in)
{
	struct trace_header header = { 0 };

	TRY(cursor_uleb(in, &header.start_monotonic_ns));
	TRY(cursor_uleb(in, &header.start_realtime_ns));
	TRY(cursor_string(in, &header.command));
	TRY(cursor_string(in, &header.host));
	TRY(cursor_string(in, &header.kernel));
	TRY(cursor_string(in, &header.weft_version));
	TRY(cursor_string(in, &header.clock));
	TRY(cursor_string(in, &header.sources));
	trace->header = header;
	return NULL;
}

static struct error *read_module(struct trace *trace, struct cursor *in)
{
	struct trace_module module = { 0 };
	uint64_t flags = 0;

	TRY(read_new_number(trace, in, catalog_cover_modules, trace->modules.count));
	TRY(cursor_string(in, &module.name));
	TRY(cursor_string(in, &module.path));
	TRY(read_optional(in, &module.build_id));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &module.functions[TRACING_FULL]));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &module.functions[TRACING_ENTRY_ONLY]));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &module.functions[TRACING_SKIPPED]));
	if (cursor_left(in))
		TRY(cursor_uleb(in, &flags));
	module.is_kernel = flags & MODULE_IS_KERNEL;
	trace->has_kernel_modules |= module.is_kernel;
	VECTOR_PUSH(&trace->modules, module);
	return NULL;
}

static struct error *read_kernel_symbol(struct trace *trace, struct cursor *in)
{
	struct trace_kernel_symbol symbol;

	TRY(cursor_uleb(in, &symbol.address));
	TRY(cursor_uleb(in, &symbol.size));
	TRY(cursor_string(in, &symbol.name));
	TRY(cursor_string(in, &symbol.module));
	VECTOR_PUSH(&trace->kernel_symbols, symbol);
	return NULL;
}

static struct error *read_counter(struct trace *trace, struct cursor *in)
{
	const char *name;
	uint64_t flags;

	TRY(read_new_number(trace, in, catalog_cover_counters, trace->counters.count));
	TRY(cursor_string(in, &name));
	TRY(cursor_uleb(in, &flags));
	VECTOR_PUSH(&trace->counters, (struct trace_counter){ name, flags & COUNTER_COUNTS_TIME });
	return NULL;
}

static struct error *read_sampler(struct trace *trace, struct cursor *in)
{
	struct trace_sampler sampler;
	uint64_t route;

	TRY(read_new_number(trace, in, catalog_cover_samplers, trace->samplers.count));
	TRY(cursor_uleb(in, &route));
	TRY(cursor_string(in, &sampler.description));
	TRY(cursor_uleb_at_most(in, TIME_NS_MAX, &sampler.period_ns));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &sampler.least_latency));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &sampler.line_size));
	sampler.route = route < MEMORY_ROUTES ? (enum memory_route)route : ROUTE_PERF;
	VECTOR_PUSH(&trace->samplers, sampler);
	return NULL;
}

static struct error *read_site(struct trace *trace, struct cursor *in)
{
	struct trace_site site;

	TRY(read_new_number(trace, in, catalog_cover_sites, trace->sites.count));
	TRY(read_reference(trace, in, catalog_cover_functions, &site.function));
	TRY(read_optional(in, &site.file));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &site.line));
	VECTOR_PUSH(&trace->sites, site);
	return NULL;
}

static struct error *read_object(struct trace *trace, struct cursor *in)
{
	struct trace_object object;
	uint64_t kind;

	TRY(read_new_number(trace, in, catalog_cover_objects, trace->objects.count));
	TRY(cursor_uleb(in, &kind));
	TRY(cursor_string(in, &object.name));
	TRY(read_optional(in, &object.module));
	TRY(cursor_uleb(in, &object.size));
	object.kind = kind < OBJECT_KINDS ? (enum object_kind)kind : OBJECT_MAPPING;
	VECTOR_PUSH(&trace->objects, object);
	return NULL;
}

static struct error *read_object_field(struct trace *trace, struct cursor *in)
{
	struct trace_field field;

	TRY(read_new_number(trace, in, catalog_cover_fields, trace->fields.count));
	TRY(read_reference(trace, in, catalog_cover_objects, &field.object));
	TRY(cursor_string(in, &field.name));
	TRY(cursor_uleb(in, &field.offset));
	TRY(cursor_uleb(in, &field.size));
	VECTOR_PUSH(&trace->fields, field);
	return NULL;
}

static struct error *read_tally(struct trace *trace, struct cursor *in)
{
	struct trace_tally tally;

	TRY(cursor_string(in, &tally.name));
	TRY(cursor_uleb(in, &tally.amount));
	if (!tally_name_is_sound(tally.name))
		return cursor_error(in, "a tally has an impossible name");
	VECTOR_PUSH(&trace->tallies, tally);
	return NULL;
}

static struct error *read_function(struct trace *trace, struct cursor *in)
{
	struct trace_function function = { 0 };

	TRY(read_new_number(trace, in, catalog_cover_functions, trace->functions.count));
	TRY(cursor_string(in, &function.name));
	TRY(read_optional(in, &function.symbol));
	TRY(read_reference(trace, in, catalog_cover_modules, &function.module));
	TRY(cursor_uleb(in, &function.address));
	TRY(read_optional(in, &function.file));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &function.line));
	VECTOR_PUSH(&trace->functions, function);
	return NULL;
}

static struct error *read_thread(struct trace *trace, struct cursor *in)
{
	struct trace_thread thread = { 0 };

	TRY(read_new_number(trace, in, catalog_cover_threads, trace->threads.count));
	TRY(read_i32(in, &thread.pid));
	TRY(read_i32(in, &thread.tid));
	TRY(cursor_string(in, &thread.name));
	VECTOR_PUSH(&trace->threads, thread);
	return NULL;
}

static struct error *read_omission(struct trace *trace, struct cursor *in)
{
	struct trace_omission omission;
	uint32_t tracing;

	TRY(cursor_string(in, &omission.name));
	TRY(read_reference(trace, in, catalog_cover_modules, &omission.module));
	TRY(cursor_uleb32_at_most(in, TRACING_SKIPPED, &tracing));
	TRY(cursor_string(in, &omission.reason));
	omission.tracing = tracing;
	VECTOR_PUSH(&trace->omissions, omission);
	return NULL;
}

static struct error *read_location(struct trace *trace, struct cursor *in)
{
	uint32_t function;

	TRY(read_reference(trace, in, catalog_cover_functions, &function));
	TRY(read_optional(in, &trace->functions.items[function].file));
	return cursor_uleb32_at_most(in, UINT32_MAX, &trace->functions.items[function].line);
}

// Each item takes some bytes of the record, so memory stays in proportion to the catalog.
static struct error *read_count(struct cursor *in, uint32_t most, uint32_t *count)
{
	TRY(cursor_uleb32_at_most(in, most, count));
	return *count > cursor_left(in) / 2 ? cursor_error(in, "a list is cut short") : NULL;
}

static struct error *read_field(struct trace *trace, struct cursor *in, struct field *field)
{
	uint32_t kind, size;

	TRY(cursor_string(in, &field->name));
	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &kind));
	TRY(cursor_uleb32_at_most(in, sizeof(uint64_t), &size));
	TRY(read_count(in, ENUMERATORS_MAX, &field->enumerator_count));
	field->kind = kind < VALUE_KINDS ? kind : VALUE_OPAQUE;
	field->size = (uint8_t)size;
	if (field->enumerator_count)
		field->enumerators = trace_own(
			trace, xcalloc(field->enumerator_count, sizeof(struct enumerator)));
	for (uint32_t i = 0; i < field->enumerator_count; i++) {
		TRY(cursor_uleb(in, &field->enumerators[i].bits));
		TRY(cursor_string(in, &field->enumerators[i].name));
	}
	return NULL;
}

static struct error *read_signature(struct trace *trace, struct cursor *in)
{
	struct signature *signature = trace_own(trace, NEW(struct signature));
	uint32_t function;

	TRY(read_reference(trace, in, catalog_cover_functions, &function));
	TRY(read_count(in, SIGNATURE_FIELDS_MAX, &signature->count));
	if (signature->count == 0)
		return cursor_error(in, "a signature has no result");
	signature->fields = trace_own(trace, xcalloc(signature->count, sizeof(struct field)));
	for (uint32_t i = 0; i < signature->count; i++)
		TRY(read_field(trace, in, &signature->fields[i]));
	trace->functions.items[function].signature = signature;
	return NULL;
}

static struct error *read_thread_name(struct trace *trace, struct cursor *in)
{
	uint32_t thread;
	const char *name;

	TRY(read_reference(trace, in, catalog_cover_threads, &thread));
	TRY(cursor_string(in, &name));
	trace->threads.items[thread].name = name;
	return NULL;
}

static struct error *read_remark(struct trace *trace, struct cursor *in)
{
	const char *text;

	TRY(cursor_string(in, &text));
	VECTOR_PUSH(&trace->remarks, text);
	return NULL;
}

static struct error *read_partial(struct trace *trace, struct cursor *in)
{
	uint32_t function;
	struct switch_off off;

	TRY(read_reference(trace, in, catalog_cover_functions, &function));
	TRY(cursor_uleb_at_most(in, TIME_NS_MAX, &off.time_ns));
	TRY(cursor_string(in, &off.reason));

	struct switch_off *first = &trace->functions.items[function].partial;

	if (!first->reason || off.time_ns < first->time_ns)
		*first = off;
	return NULL;
}

static struct error *read_cut(struct trace *trace, struct cursor *in)
{
	struct trace_cut cut;
	uint32_t count, thread;

	TRY(cursor_uleb32_at_most(in, UINT32_MAX, &cut.flags));
	TRY(cursor_uleb_at_most(in, TIME_NS_MAX, &cut.to_ns));
	TRY(read_optional(in, &cut.source_damage));
	TRY(cursor_uleb32_at_most(in, CATALOG_ENTRIES_MAX, &count));
	for (; count > 0; count--) {
		TRY(read_reference(trace, in, catalog_cover_threads, &thread));
		trace->threads.items[thread].has_earlier_state = true;
	}
	trace->cut = cut;
	if (cut.source_damage)
		trace_note_damage(trace, error_new("it was cut from a damaged trace (%s)",
						   cut.source_damage));
	return NULL;
}

static struct error *read_beginning(struct trace *trace, struct cursor *in)
{
	uint64_t time_ns;

	TRY(cursor_uleb_at_most(in, TIME_NS_MAX, &time_ns));
	trace->beginning_ns = time_ns;
	return cursor_left(in) ? read_cut(trace, in) : NULL;
}

static struct error *read_note(struct trace *trace, struct cursor *in, struct event *note)
{
	TRY(read_reference(trace, in, catalog_cover_threads, &note->thread));
	return cursor_uleb_at_most(in, TIME_NS_MAX, &note->time_ns);
}

static struct error *read_gap(struct trace *trace, struct cursor *in)
{
	struct gap *gap = trace_own(trace, NEW(struct gap));
	struct event note = { .type = EVENT_GAP, .gap = gap };

	TRY(read_note(trace, in, &note));
	TRY(cursor_uleb(in, &gap->lost));
	TRY(cursor_string(in, &gap->reason));
	VECTOR_PUSH(&trace->notes, note);
	return NULL;
}

static struct error *read_process(struct trace *trace, struct cursor *in)
{
	struct process_change *change = trace_own(trace, NEW(struct process_change));
	struct event note = { .type = EVENT_PROCESS, .process = change };
	uint32_t what;

	TRY(read_note(trace, in, &note));
	TRY(cursor_uleb32_at_most(in, PROCESS_EXIT, &what));
	TRY(read_i32(in, &change->parent_pid));
	TRY(what == PROCESS_EXEC ? cursor_string(in, &change->path)
				 : read_optional(in, &change->path));
	TRY(read_i32(in, &change->status));
	TRY(read_i32(in, &change->signal));
	change->what = what;
	VECTOR_PUSH(&trace->notes, note);
	return NULL;
}

// Unknown records, and fields after the known ones, are those of a later release.
static struct error *read_record(struct trace *trace, struct cursor *in)
{
	static struct error *(*const readers[])(struct trace *, struct cursor *) = {
		[RECORD_HEADER] = read_header,
		[RECORD_MODULE] = read_module,
		[RECORD_FUNCTION] = read_function,
		[RECORD_THREAD] = read_thread,
		[RECORD_OMISSION] = read_omission,
		[RECORD_LOCATION] = read_location,
		[RECORD_THREAD_NAME] = read_thread_name,
		[RECORD_REMARK] = read_remark,
		[RECORD_GAP] = read_gap,
		[RECORD_PROCESS] = read_process,
		[RECORD_SIGNATURE] = read_signature,
		[RECORD_PARTIAL] = read_partial,
		[RECORD_BEGINNING] = read_beginning,
		[RECORD_KERNEL_SYMBOL] = read_kernel_symbol,
		[RECORD_COUNTER] = read_counter,
		[RECORD_TALLY] = read_tally,
		[RECORD_SAMPLER] = read_sampler,
		[RECORD_SITE] = read_site,
		[RECORD_OBJECT] = read_object,
		[RECORD_FIELD] = read_object_field,
	};
	const uint8_t *bytes;
	uint64_t tag, size;

	TRY(catalog_spend(trace, CATALOG_ENTRY_COST));
	TRY(cursor_uleb(in, &tag));
	TRY(cursor_uleb(in, &size));
	TRY(cursor_bytes(in, size, &bytes));
	if (tag >= ARRAY_LENGTH(readers) || !readers[tag])
		return NULL;

	struct cursor fields = cursor_over(bytes, size, "a record");
	struct error *flaw = readers[tag](trace, &fields);

	if (flaw)
		trace_note_damage(trace, error_context(flaw, "its catalog is damaged"));
	return NULL;
}

struct error *catalog_read_chunk(struct trace *trace, const struct chunk *chunk)
{
	struct sections sections;
	const struct section *records = &sections.by_tag[SECTION_RECORDS];

	TRY(trace_read_chunk(trace, chunk, &sections));
	TRY(catalog_spend(trace, records->size));

	uint8_t *bytes = trace_own(trace, xmalloc(records->size));
	struct cursor in = cursor_over(bytes, records->size, "its records");

	TRY(section_unpack(records, trace->storage->decompressor, bytes));
	while (cursor_left(&in))
		TRY(read_record(trace, &in));
	return NULL;
}
