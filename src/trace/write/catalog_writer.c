// The writer's records: what events refer to, and the rare events that are kept among them.
#include <string.h>

#include "base/memory.h"
#include "trace/write/event_ring.h"
#include "trace/write/kernel_calls.h"
#include "trace/write/memory_writer.h"
#include "trace/write/sample_writer.h"
#include "trace/write/writer_state.h"

enum {
	CATALOG_CHUNK_SIZE = 256 * 1024,
};

void trace_writer_flush_catalog(struct trace_writer *writer)
{
	struct chunk_output *output = &writer->output;
	struct buffer *records = &writer->records;
	size_t cost = records->size + (size_t)writer->pending_records * CATALOG_ENTRY_COST;

	if (writer->pending_records == 0)
		return;
	chunk_output_begin(output);
	chunk_output_section(output, SECTION_RECORDS, records->bytes, records->size);
	// A reader would take a catalog that shrinks this well for a decompression bomb.
	if (cost > output->chunk.size * CATALOG_COST_PER_BYTE) {
		chunk_output_begin(output);
		section_put(&output->chunk, NULL, SECTION_RECORDS, records->bytes, records->size);
	}
	chunk_output_end(output, (struct chunk_header){ .kind = CHUNK_CATALOG,
							.count = writer->pending_records,
							.position = writer->written_records });
	writer->written_records += writer->pending_records;
	writer->pending_records = 0;
	records->size = 0;
}

static void put_number(struct trace_writer *writer, uint64_t number)
{
	buffer_put_uleb(&writer->fields, number);
}

static void put_signed(struct trace_writer *writer, int32_t number)
{
	buffer_put_sleb(&writer->fields, number);
}

static void put_text(struct trace_writer *writer, const char *text)
{
	size_t length = text ? strlen(text) : 0;
	size_t kept = length < STRING_SIZE_MAX ? length : STRING_SIZE_MAX;
	char ending[48] = "";

	if (kept < length)
		snprintf(ending, sizeof(ending), "[%zu more bytes]", length - kept);
	if (kept)
		buffer_put(&writer->fields, text, kept);
	buffer_put_string(&writer->fields, ending);
}

static void end_record(struct trace_writer *writer, enum record_tag tag)
{
	if (writer->listener) {
		writer->fields.size = 0;
		return;
	}
	buffer_put_uleb(&writer->records, tag);
	buffer_put_uleb(&writer->records, writer->fields.size);
	buffer_put(&writer->records, writer->fields.bytes, writer->fields.size);
	writer->fields.size = 0;
	if (writer->output.ring) {
		block_queue_put(&writer->output.ring->contents.catalog, writer->records.bytes,
				writer->records.size);
		writer->records.size = 0;
		return;
	}
	writer->pending_records++;
	if (writer->records.size >= CATALOG_CHUNK_SIZE)
		trace_writer_flush_catalog(writer);
}

void trace_writer_copy_record(struct trace_writer *writer, enum record_tag tag, const void *fields,
			      size_t size)
{
	buffer_put(&writer->fields, fields, size);
	end_record(writer, tag);
}

static void begin_note(struct trace_writer *writer, uint32_t thread, uint64_t time_ns)
{
	if (writer->output.ring)
		return;
	put_number(writer, thread);
	put_number(writer, time_ns);
}

// In a ring, a note ages with the events.
static void end_note(struct trace_writer *writer, enum record_tag tag, uint32_t thread,
		     uint64_t time_ns)
{
	const struct chunk_header header = { .kind = CHUNK_CATALOG,
					     .thread = thread,
					     .count = tag,
					     .first_ns = time_ns,
					     .last_ns = time_ns };

	if (!writer->output.ring) {
		end_record(writer, tag);
		return;
	}
	event_ring_add_entry(writer->output.ring, header, writer->fields.bytes,
			     writer->fields.size);
	writer->fields.size = 0;
}

void trace_writer_copy_note(struct trace_writer *writer, enum record_tag tag, uint32_t thread,
			    uint64_t time_ns, const struct buffer *fields)
{
	begin_note(writer, thread, time_ns);
	buffer_put(&writer->fields, fields->bytes, fields->size);
	end_note(writer, tag, thread, time_ns);
}

static uint32_t check_number(struct trace_writer *writer, uint32_t number, const char *what)
{
	if (number == CATALOG_ENTRIES_MAX)
		chunk_output_fail(&writer->output,
				  error_new("a trace holds at most %u %s", number, what));
	return number;
}

// Entries carry their number, so that a lost chunk does not renumber the later ones.
static uint32_t put_new_number(struct trace_writer *writer, uint32_t *count, const char *what)
{
	put_number(writer, check_number(writer, *count, what));
	return (*count)++;
}

void trace_writer_begin_file(struct trace_writer *writer, int fd, const struct trace_header *header)
{
	put_number(writer, header->start_monotonic_ns);
	put_number(writer, header->start_realtime_ns);
	chunk_output_init(&writer->output, fd,
			  header->has_arm_calls ? FORMAT_MAJOR_WITH_ARM : FORMAT_MAJOR,
			  (uint32_t)checksum(writer->fields.bytes, writer->fields.size));
	put_text(writer, header->command);
	put_text(writer, header->host);
	put_text(writer, header->kernel);
	put_text(writer, header->weft_version);
	put_text(writer, header->clock);
	put_text(writer, header->sources);
	end_record(writer, RECORD_HEADER);
	trace_writer_flush_catalog(writer);
}

uint32_t trace_writer_add_module(struct trace_writer *writer, const struct trace_module *module)
{
	uint32_t number = put_new_number(writer, &writer->modules, "modules");

	put_text(writer, module->name);
	put_text(writer, module->path);
	put_text(writer, module->build_id);
	put_number(writer, module->functions[TRACING_FULL]);
	put_number(writer, module->functions[TRACING_ENTRY_ONLY]);
	put_number(writer, module->functions[TRACING_SKIPPED]);
	if (module->is_kernel)
		put_number(writer, MODULE_IS_KERNEL);
	end_record(writer, RECORD_MODULE);
	return number;
}

void trace_writer_add_kernel_symbol(struct trace_writer *writer,
				    const struct trace_kernel_symbol *symbol)
{
	put_number(writer, symbol->address);
	put_number(writer, symbol->size);
	put_text(writer, symbol->name);
	put_text(writer, symbol->module);
	end_record(writer, RECORD_KERNEL_SYMBOL);
}

static void add_signature(struct trace_writer *writer, uint32_t function,
			  const struct signature *signature)
{
	put_number(writer, function);
	put_number(writer, signature->count);
	for (uint32_t i = 0; i < signature->count; i++) {
		const struct field *field = &signature->fields[i];

		put_text(writer, field->name);
		put_number(writer, field->kind);
		put_number(writer, field->size);
		put_number(writer, field->enumerator_count);
		for (uint32_t k = 0; k < field->enumerator_count; k++) {
			put_number(writer, field->enumerators[k].bits);
			put_text(writer, field->enumerators[k].name);
		}
	}
	end_record(writer, RECORD_SIGNATURE);
}

uint32_t trace_writer_add_function(struct trace_writer *writer,
				   const struct trace_function *function)
{
	uint32_t number = put_new_number(writer, &writer->functions, "functions");

	put_text(writer, function->name);
	put_text(writer, function->symbol);
	put_number(writer, function->module);
	put_number(writer, function->address);
	put_text(writer, function->file);
	put_number(writer, function->line);
	end_record(writer, RECORD_FUNCTION);
	if (function->signature)
		add_signature(writer, number, function->signature);
	if (writer->listener)
		writer->listener->function(writer->listener, number, function);
	return number;
}

uint32_t trace_writer_add_thread(struct trace_writer *writer, const struct trace_thread *thread)
{
	if (writer->output.ring)
		return check_number(writer, event_ring_add_thread(writer->output.ring, thread),
				    "threads");

	uint32_t number = put_new_number(writer, &writer->threads, "threads");

	put_signed(writer, thread->pid);
	put_signed(writer, thread->tid);
	put_text(writer, thread->name);
	end_record(writer, RECORD_THREAD);
	if (writer->listener)
		writer->listener->thread(writer->listener, number, thread);
	return number;
}

uint32_t trace_writer_add_counter(struct trace_writer *writer, const struct trace_counter *counter)
{
	uint32_t number = put_new_number(writer, &writer->counters, "counters");

	put_text(writer, counter->name);
	put_number(writer, counter->counts_time ? COUNTER_COUNTS_TIME : 0);
	end_record(writer, RECORD_COUNTER);
	if (writer->listener && writer->listener->counter)
		writer->listener->counter(writer->listener, counter);
	return number;
}

uint32_t trace_writer_add_sampler(struct trace_writer *writer, const struct trace_sampler *sampler)
{
	uint32_t number = put_new_number(writer, &writer->samplers, "samplers");

	put_number(writer, sampler->route);
	put_text(writer, sampler->description);
	put_number(writer, sampler->period_ns);
	put_number(writer, sampler->least_latency);
	put_number(writer, sampler->line_size);
	end_record(writer, RECORD_SAMPLER);
	if (writer->listener && writer->listener->sampler)
		writer->listener->sampler(writer->listener, sampler);
	return number;
}

uint32_t trace_writer_add_site(struct trace_writer *writer, const struct trace_site *site)
{
	uint32_t number = put_new_number(writer, &writer->sites, "sites");

	put_number(writer, site->function);
	put_text(writer, site->file);
	put_number(writer, site->line);
	end_record(writer, RECORD_SITE);
	if (writer->listener && writer->listener->site)
		writer->listener->site(writer->listener, site);
	return number;
}

uint32_t trace_writer_add_object(struct trace_writer *writer, const struct trace_object *object)
{
	uint32_t number = put_new_number(writer, &writer->objects, "objects");

	put_number(writer, object->kind);
	put_text(writer, object->name);
	put_text(writer, object->module);
	put_number(writer, object->size);
	end_record(writer, RECORD_OBJECT);
	if (writer->listener && writer->listener->object)
		writer->listener->object(writer->listener, object);
	return number;
}

uint32_t trace_writer_add_field(struct trace_writer *writer, const struct trace_field *field)
{
	uint32_t number = put_new_number(writer, &writer->object_fields, "fields");

	put_number(writer, field->object);
	put_text(writer, field->name);
	put_number(writer, field->offset);
	put_number(writer, field->size);
	end_record(writer, RECORD_FIELD);
	if (writer->listener && writer->listener->field)
		writer->listener->field(writer->listener, field);
	return number;
}

void trace_writer_add_tally(struct trace_writer *writer, const char *name, uint64_t amount)
{
	if (tally_name_is_sound(name))
		tally_sums_add(&writer->tallies, name, amount);
	else
		chunk_output_fail(&writer->output, error_new("'%s' is no name for a tally", name));
}

// A ring's catalog never shrinks, so there each snapshot takes the sums instead.
void trace_writer_put_tallies(struct trace_writer *writer)
{
	if (!writer->tallies.have_changed || writer->output.ring)
		return;
	VECTOR_FOR_EACH(tally, &writer->tallies.list) {
		put_text(writer, tally->name);
		put_number(writer, tally->amount);
		end_record(writer, RECORD_TALLY);
	}
	writer->tallies.have_changed = false;
}

void trace_writer_add_omission(struct trace_writer *writer, const struct trace_omission *omission)
{
	put_text(writer, omission->name);
	put_number(writer, omission->module);
	put_number(writer, omission->tracing);
	put_text(writer, omission->reason);
	end_record(writer, RECORD_OMISSION);
}

void trace_writer_mark_partial(struct trace_writer *writer, uint32_t function, uint64_t time_ns,
			       const char *reason)
{
	put_number(writer, function);
	put_number(writer, time_ns);
	put_text(writer, reason);
	end_record(writer, RECORD_PARTIAL);
}

void trace_writer_set_beginning(struct trace_writer *writer, uint64_t time_ns)
{
	put_number(writer, time_ns);
	end_record(writer, RECORD_BEGINNING);
}

void trace_writer_set_cut(struct trace_writer *writer, uint64_t beginning_ns,
			  const struct trace_cut *cut, const uint32_t *threads, size_t count)
{
	put_number(writer, beginning_ns);
	put_number(writer, cut->flags);
	put_number(writer, cut->to_ns);
	put_text(writer, cut->source_damage);
	put_number(writer, count);
	for (size_t i = 0; i < count; i++)
		put_number(writer, threads[i]);
	end_record(writer, RECORD_BEGINNING);
}

void trace_writer_locate_function(struct trace_writer *writer, uint32_t function, const char *file,
				  uint32_t line)
{
	put_number(writer, function);
	put_text(writer, file);
	put_number(writer, line);
	end_record(writer, RECORD_LOCATION);
}

void trace_writer_rename_thread(struct trace_writer *writer, uint32_t thread, const char *name)
{
	if (writer->listener) {
		// Earlier calls were made under the old name.
		trace_writer_flush(writer);
		writer->listener->rename(writer->listener, thread, name);
		return;
	}
	if (writer->output.ring) {
		event_ring_rename_thread(writer->output.ring, thread, name);
		return;
	}
	put_number(writer, thread);
	put_text(writer, name);
	end_record(writer, RECORD_THREAD_NAME);
}

void trace_writer_add_remark(struct trace_writer *writer, const char *text)
{
	if (writer->output.ring) {
		event_ring_add_remark(writer->output.ring, text);
		return;
	}
	put_text(writer, text);
	end_record(writer, RECORD_REMARK);
}

// Calls that were added before it come first, since their times may be the same.
static void pass_on(struct trace_writer *writer, struct event event)
{
	trace_writer_flush(writer);
	writer->listener->event(writer->listener, &event);
}

void trace_writer_add_gap(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			  const struct gap *gap)
{
	if (writer->listener) {
		pass_on(writer, (struct event){ time_ns, thread, .type = EVENT_GAP, .gap = gap });
		return;
	}
	begin_note(writer, thread, time_ns);
	put_number(writer, gap->lost);
	put_text(writer, gap->reason);
	end_note(writer, RECORD_GAP, thread, time_ns);
}

void trace_writer_add_process(struct trace_writer *writer, uint32_t thread, uint64_t time_ns,
			      const struct process_change *change)
{
	if (writer->listener) {
		pass_on(writer, (struct event){ time_ns, thread, .type = EVENT_PROCESS,
						.process = change });
		return;
	}
	begin_note(writer, thread, time_ns);
	put_number(writer, change->what);
	put_signed(writer, change->parent_pid);
	put_text(writer, change->path);
	put_signed(writer, change->status);
	put_signed(writer, change->signal);
	end_note(writer, RECORD_PROCESS, thread, time_ns);
}
