#include "import/spe_input.h"

#include <errno.h>
#include <inttypes.h>

#include "base/numbers.h"
#include "memory/spe/decoder.h"
#include "memory/spe/dump.h"
#include "memory/spe/sources.h"

enum {
	READ_SIZE = 64 * 1024,
	BREAKS = PERF_AUX_FLAG_TRUNCATED | PERF_AUX_FLAG_PARTIAL | PERF_AUX_FLAG_OVERWRITE,
};

void spe_input_deinit(struct spe_input *input)
{
	VECTOR_DEINIT(&input->runs);
}

// Replaces `bytes` with the next ones, which may be none. False at the end.
static bool read_next(struct spe_input *input, struct buffer *bytes, uint64_t *aux_flags)
{
	if (input->run == input->runs.count || input->failure)
		return false;

	const struct spe_run *run = &input->runs.items[input->run];
	size_t size = smaller(run->size - input->done, READ_SIZE);

	bytes->size = 0;
	buffer_reserve(bytes, size + 1);
	if (!import_read_at(run->fd, run->offset + input->done, size, bytes))
		input->failure = errno;
	else if (bytes->size < size)
		input->failure = ENODATA;
	input->done += size;
	*aux_flags = input->done == run->size ? run->aux_flags : 0;
	if (input->done == run->size) {
		input->run++;
		input->done = 0;
	}
	return !input->failure;
}

bool spe_input_refill(void *context, struct perf_spe_stream *stream)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	uint64_t aux_flags;

	if (!read_next(context, &bytes, &aux_flags))
		return false;
	perf_spe_add(stream, bytes.bytes, bytes.size, aux_flags);
	return true;
}

struct error *spe_input_check(const struct spe_input *input)
{
	errno = input->failure;
	return errno ? error_errno("cannot read the recording's SPE data") : NULL;
}

bool spe_input_first_ticks(struct spe_input input, uint64_t *ticks)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	struct spe_decoder decoder = { 0 };
	const struct spe_record *record = NULL;

	for (uint64_t aux_flags; !record && read_next(&input, &bytes, &aux_flags);) {
		record = spe_decode(&decoder,
				    &(struct spe_bytes){ bytes.bytes, bytes.bytes + bytes.size });
		if (!record && aux_flags & BREAKS)
			spe_decoder_cut(&decoder);
	}
	*ticks = decoder.record.payloads[SPE_TIMESTAMP];
	return record && spe_has(record, SPE_TIMESTAMP);
}

struct error *spe_input_dump(struct spe_input input, FILE *out)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	CLEANUP(spe_dump_end) struct spe_dump dump = { out };

	for (uint64_t aux_flags; !ferror(out) && read_next(&input, &bytes, &aux_flags);) {
		spe_dump_add(&dump, bytes.bytes, bytes.size);
		if (aux_flags & BREAKS)
			spe_dump_end(&dump);
		if (aux_flags)
			fprintf(out, "#%s%s%s%s\n",
				aux_flags & PERF_AUX_FLAG_TRUNCATED ? " truncated" : "",
				aux_flags & PERF_AUX_FLAG_PARTIAL ? " partial" : "",
				aux_flags & PERF_AUX_FLAG_COLLISION ? " collision" : "",
				aux_flags & PERF_AUX_FLAG_OVERWRITE ? " break" : "");
	}
	return spe_input_check(&input);
}

struct error *spe_refuse_dump(const char *name)
{
	return error_remedy(error_new("%s has no Arm SPE, and --dump lists no other packets", name),
			    "import it without --dump");
}

void spe_remark_on_cpu(struct import_target *target, uint64_t midr)
{
	if (!midr)
		import_target_remark(target,
				     "levels come from SPE's events alone, since the CPU is "
				     "not known; name it with --midr");
	else if (!spe_sources_of(midr))
		import_target_remark(target,
				     "levels come from SPE's events alone, since the data sources "
				     "of the CPU 0x%" PRIx64 " have no known meaning",
				     midr);
}
