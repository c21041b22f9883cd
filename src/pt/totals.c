#include "pt/totals.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "trace/write/sample_writer.h"

static bool has_time(const struct pt_packet_counts *packets)
{
	return packets->of_type[PT_TSC] > 0;
}

static void add_packets(struct pt_packet_counts *sum, const struct pt_packet_counts *more)
{
	if (has_time(more)) {
		sum->first_ns =
			has_time(sum) ? smaller(sum->first_ns, more->first_ns) : more->first_ns;
		sum->last_ns = larger(sum->last_ns, more->last_ns);
	}
	for (size_t type = 0; type < PT_PACKET_TYPES; type++)
		sum->of_type[type] += more->of_type[type];
}

void pt_totals_add(struct pt_totals *totals, const struct pt_batch *batch)
{
	totals->bytes += batch->segment.taken;
	totals->instructions += batch->flow.instructions;
	add_packets(&totals->packets, &batch->flow.packets);
}

static void write_packets(const struct pt_packet_counts *packets, struct trace_writer *writer)
{
	static const bool is_always_shown[PT_PACKET_TYPES] = {
		[PT_PSB] = true, [PT_TNT] = true, [PT_TIP] = true, [PT_FUP] = true, [PT_MTC] = true,
		[PT_TSC] = true, [PT_CYC] = true, [PT_PIP] = true, [PT_OVF] = true,
	};

	for (enum pt_packet_type type = 0; type < PT_PACKET_TYPES; type++) {
		AUTO_FREE char *name = xasprintf("pt.packets.%s", pt_packet_name(type));

		if (packets->of_type[type] || is_always_shown[type])
			trace_writer_add_tally(writer, name, packets->of_type[type]);
	}
}

static const char *describe_clock(const struct pt_packet_counts *packets,
				  const struct pt_setup *setup)
{
	if (!setup->has_tsc)
		return "the PT data has no time: each instruction counts as a nanosecond";
	if (packets->of_type[PT_CYC])
		return NULL;
	if (packets->of_type[PT_MTC] && setup->tsc_ticks && setup->crystal_ticks)
		return "PT's time moves only at MTC packets, so calls between two of them take "
		       "none; record with cyc for finer times";
	return "PT's time moves only at TSC packets, which are far apart, so most calls take none";
}

static void add_remark(const struct pt_job *job, const char *text)
{
	if (job->add_remark)
		job->add_remark(job->remark_context, text);
	else
		trace_writer_add_remark(job->writer, text);
}

static void write_remarks(const struct pt_totals *totals, const struct pt_totals *before,
			  const struct pt_job *job)
{
	const char *clock = describe_clock(&totals->packets, &job->setup);

	if (clock && totals->instructions && !before->instructions)
		add_remark(job, clock);
	if (totals->bytes && !totals->packets.of_type[PT_PSB] && !before->bytes)
		add_remark(job, "the PT data has no PSB packet, at which decoding could begin");
	if (totals->unlisted_errors && !before->unlisted_errors)
		add_remark(job, "the PT flow was lost too often for each place to have a gap; "
				"pt.errors counts them all");
}

void pt_totals_write(const struct pt_totals *totals, struct pt_totals *before,
		     const struct pt_job *job)
{
	struct trace_writer *writer = job->writer;
	uint64_t last_ns = before->packets.last_ns;

	trace_writer_add_tally(writer, "pt.bytes", totals->bytes);
	trace_writer_add_tally(writer, "pt.instructions", totals->instructions);
	trace_writer_add_tally(writer, "pt.errors", totals->errors);
	if (job->setup.has_tsc && has_time(&totals->packets)) {
		if (!has_time(&before->packets))
			trace_writer_add_tally(writer, "pt.first_ns", totals->packets.first_ns);
		trace_writer_add_tally(writer, "pt.last_ns",
				       larger(totals->packets.last_ns, last_ns) - last_ns);
	}
	write_packets(&totals->packets, writer);
	write_remarks(totals, before, job);
	before->bytes += totals->bytes;
	before->instructions += totals->instructions;
	before->errors += totals->errors;
	before->unlisted_errors += totals->unlisted_errors;
	add_packets(&before->packets, &totals->packets);
}
