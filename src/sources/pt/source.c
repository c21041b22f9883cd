#include "sources/pt/source.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "pt/decoder.h"
#include "sources/pmu/aux_store.h"
#include "sources/polling.h"

// The hardware hands bytes over a while after it wrote them, so their sideband is kept longer.
#define SIDEBAND_MARGIN_NS (5 * NS_PER_S)
#define FORGETTING_INTERVAL_NS (250 * NS_PER_MS)
#define SHORTEST_PATIENCE_NS (200 * NS_PER_US)

enum {
	DATA_SIZE = 512 << 10,
	// Each CPU's AUX ring is between these, and all together within the third if that can be.
	AUX_SIZE_LEAST = 4 << 20,
	AUX_SIZE_MOST = 16 << 20,
	AUX_SIZE_OF_ALL = 256 << 20,
	// A CPU writes a byte a nanosecond at the most, and a round may take half of the ring.
	AUX_BYTES_PER_PATIENT_NS = 2,
};

typedef VECTOR(struct pt_stream) stream_list;

struct pt_source {
	struct pmu_capture capture;
	struct aux_store store;
	struct pt_setup setup;
	struct pt_decoder *decoder;
	bool with_kernel, has_stopped;
	uint64_t forgotten_ns; // the sideband is gone before this time
	uint64_t calls;
	struct map cpus_with_bytes; // since the last pause
};

static uint64_t usual_aux_size(size_t cpu_count)
{
	uint64_t size = AUX_SIZE_MOST;

	while (size > AUX_SIZE_LEAST && size * cpu_count > AUX_SIZE_OF_ALL)
		size /= 2;
	return size;
}

static struct error *open_events(struct pt_source *source, const struct pt_request *request,
				 struct ledger *ledger)
{
	CLEANUP(pmu_deinit) struct pmu pmu = { 0 };
	struct pmu_event event = { .cpus = &pmu.cpus, .has_aux = true };
	uint64_t chosen_size = request->options->buffer_size;

	TRY(pt_find_pmu(&pmu));
	TRY(pt_configure(&pmu, request->options, &event.attr, &source->setup));
	return pmu_capture_init(&source->capture,
				&(struct pmu_request){
					.name = "Intel PT",
					.target = request->target,
					.events = &event,
					.event_count = 1,
					.data_size = DATA_SIZE,
					.aux_size = chosen_size ?: usual_aux_size(pmu.cpus.count),
					.is_aux_size_fixed = chosen_size,
				},
				ledger);
}

struct error *pt_source_create(const struct pt_request *request, struct ledger *ledger,
			       struct pt_source **source)
{
	AUTO_DESTROY(pt_source) struct pt_source *made = NEW(struct pt_source);

	made->capture.kernel_text = NO_KERNEL_TEXT;
	made->store.fd = -1;
	made->with_kernel = request->options->with_kernel;
	TRY(open_events(made, request, ledger));
	TRY(request->ring_size
		    ? aux_store_init_ring(&made->store, request->ring_size)
		    : aux_store_init_file(&made->store, request->spool_folder, request->max_size));
	*source = TAKE(made);
	return NULL;
}

void pt_source_destroy(struct pt_source *source)
{
	pt_decoder_cleanup(&source->decoder);
	pmu_capture_deinit(&source->capture);
	aux_store_deinit(&source->store);
	map_deinit(&source->cpus_with_bytes);
	free(source);
}

static void take_bytes(void *context, uint32_t cpu, const uint8_t *bytes, size_t size)
{
	struct pt_source *source = context;

	map_insert(&source->cpus_with_bytes, cpu);
	aux_store_add(&source->store, cpu, bytes, size, source->capture.now);
}

static void take_loss(void *context, uint32_t cpu, enum aux_loss loss)
{
	static const char *const reasons[] = {
		[AUX_LOSS_FULL] = "Intel PT's buffer was full; --pt buffer=SIZE gives it more",
		[AUX_LOSS_PARTIAL] = "Intel PT was off while a virtual machine ran",
		[AUX_LOSS_UNSURE] = "perf's ring was full, and Intel PT's may have been too",
	};
	struct pt_source *source = context;

	aux_store_add_loss(&source->store, cpu, reasons[loss], source->capture.now);
}

static struct pt_sideband session_sideband(void *source)
{
	return perf_session_sideband(((struct pt_source *)source)->capture.session);
}

static struct tick_scale scale_at(void *source, uint64_t tsc)
{
	return tick_history_scale(&((struct pt_source *)source)->capture.ticks, tsc);
}

// Bytes may have stayed in the hardware for longer than their sideband was kept.
static struct pt_task task_at(void *source, const struct pt_stream *stream, uint64_t time_ns,
			      uint64_t cr3, enum pt_moment moment)
{
	struct pt_sideband sideband = session_sideband(source);

	if (time_ns < ((struct pt_source *)source)->forgotten_ns)
		return (struct pt_task){ -1, -1 };
	return sideband.task_at(sideband.context, stream, time_ns, cr3, moment);
}

static uint32_t thread_of(void *source, struct pt_task task, uint64_t time_ns)
{
	struct pt_sideband sideband = session_sideband(source);

	return sideband.thread_of(sideband.context, task, time_ns);
}

static void add_gap(void *source, uint32_t thread, uint64_t time_ns, const char *reason)
{
	ledger_add_gap(((struct pt_source *)source)->capture.ledger, thread, time_ns, LOST_UNKNOWN,
		       reason);
}

void pt_source_begin(struct pt_source *source, const char *path)
{
	struct pmu_capture *capture = &source->capture;
	struct ledger *ledger = capture->ledger;

	if (!tsc_is_stable())
		trace_writer_add_remark(ledger->writer,
					"the TSC is not stable, so Intel PT's times may be wrong, "
					"and with them the thread of a call");
	pmu_capture_begin(capture,
			  &(struct capture_options){
				  .aux = { source, take_bytes, take_loss },
				  .keeps_schedule = true,
				  .saves_kernel_text = source->with_kernel,
				  .writes_processes = !ledger->kernel_follows_tasks,
			  },
			  path);
	source->decoder = pt_decoder_create(&(struct pt_job){
		.setup = source->setup,
		.sideband = { source, scale_at, task_at, thread_of, add_gap },
		.map = capture->map,
		.catalog = capture->catalog,
		.writer = ledger->writer,
	});
}

static void forget_sideband(struct pt_source *source)
{
	const struct aux_piece *oldest = aux_store_oldest(&source->store);
	uint64_t held_ns = oldest ? oldest->stored.ns : source->capture.now.ns;

	if (held_ns < source->forgotten_ns + SIDEBAND_MARGIN_NS + FORGETTING_INTERVAL_NS)
		return;
	source->forgotten_ns = held_ns - SIDEBAND_MARGIN_NS;
	pmu_capture_forget_before(&source->capture, source->forgotten_ns);
}

uint64_t pt_source_poll(struct pt_source *source)
{
	uint64_t before = source->capture.record_bytes;
	uint64_t settled_ns = pmu_capture_poll(&source->capture, UINT64_MAX);

	if (source->store.keeps_newest) {
		aux_store_charge(&source->store, source->capture.record_bytes - before);
		forget_sideband(source);
	}
	return settled_ns;
}

uint64_t pt_source_patience(const struct pt_source *source)
{
	const struct pmu_capture *capture = &source->capture;
	uint64_t filling_ns =
		larger(capture->events.aux_size / AUX_BYTES_PER_PATIENT_NS, SHORTEST_PATIENCE_NS);

	return smaller(polling_patience(capture->is_busy),
		       capture->is_enabled ? filling_ns : UINT64_MAX);
}

// The packets do not show a pause, so what follows must not be read as going on from before it.
static void mark_pause(struct pt_source *source, const char *reason)
{
	const struct map *cpus = &source->cpus_with_bytes;

	MAP_FOR_EACH(cpu, cpus)
		aux_store_add_loss(&source->store, (uint32_t)cpu->key, reason, source->capture.now);
	map_deinit(&source->cpus_with_bytes);
	source->cpus_with_bytes = (struct map){ 0 };
}

void pt_source_switch(struct pt_source *source, bool on)
{
	static const char reason[] = "Intel PT was disabled by weft ctl";
	struct pmu_capture *capture = &source->capture;

	if (on == capture->is_enabled)
		return;
	pmu_capture_switch(capture, on);
	ledger_note_switch(capture->ledger, reason, on, capture->now.ns);
	if (on)
		return;
	mark_pause(source, reason);
	pmu_processes_add_gaps(capture->processes, capture->now.ns, reason);
}

struct pmu_processes *pt_source_processes(const struct pt_source *source)
{
	return source->capture.processes;
}

struct pt_status pt_source_status(const struct pt_source *source)
{
	return (struct pt_status){
		.is_enabled = source->capture.is_enabled,
		.held = source->store.held,
		.dropped_ns = source->store.dropped_ns,
		.needs_ns = source->forgotten_ns,
		.spool_failure = source->store.failure,
		.calls = source->calls,
	};
}

void pt_source_stop(struct pt_source *source)
{
	source->has_stopped = true;
	pmu_capture_stop(&source->capture);
	pmu_capture_settle_kernel_text(&source->capture);
}

void pt_source_flush(struct pt_source *source)
{
	if (source->has_stopped || !source->capture.is_enabled)
		return;
	pmu_capture_switch(&source->capture, false);
	pmu_capture_switch(&source->capture, true);
}

static void stream_list_deinit(stream_list *streams)
{
	VECTOR_FOR_EACH(stream, streams)
		VECTOR_DEINIT(&stream->pieces);
	VECTOR_DEINIT(streams);
}

// A loss that has no bytes of its own goes with the next that come.
static void add_piece(struct pt_stream *stream, int fd, const struct aux_piece *held)
{
	struct pt_piece piece = { fd, held->offset, held->size, held->stored.ticks, held->loss };
	struct pt_piece *last = stream->pieces.count ? VECTOR_LAST(&stream->pieces) : NULL;

	if (last && !last->size) {
		piece.loss = last->loss ?: piece.loss;
		*last = piece;
	} else {
		VECTOR_PUSH(&stream->pieces, piece);
	}
}

static struct pt_stream *stream_of(stream_list *streams, int32_t cpu)
{
	VECTOR_FOR_EACH(stream, streams)
		if (stream->cpu == cpu)
			return stream;
	return VECTOR_PUSH(streams, (struct pt_stream){ cpu, -1 });
}

static void take_streams(struct aux_store *store, stream_list *streams)
{
	for (struct aux_piece piece; aux_store_take(store, &piece);)
		add_piece(stream_of(streams, (int32_t)piece.cpu), store->fd, &piece);
}

static void run_decoder(struct pt_source *source)
{
	CLEANUP(stream_list_deinit) stream_list streams = { 0 };
	CLEANUP(progress_deinit) struct progress progress;
	const struct pmu_capture *capture = &source->capture;

	progress_init(&progress, "decoding Intel PT", source->store.held);
	take_streams(&source->store, &streams);
	// The terminal is the program's until it ends.
	struct error *error = pt_decoder_run(source->decoder, streams.items, streams.count,
					     source->has_stopped ? &progress : NULL);

	if (error)
		add_gap(source, 0, capture->now.ns, error->message);
	error_free(error);
	source->calls = pt_decoder_summary(source->decoder).calls;
}

void pt_source_decode(struct pt_source *source)
{
	pmu_capture_settle_kernel_text(&source->capture);
	run_decoder(source);
	pmu_capture_describe_code(&source->capture);
	if (!source->has_stopped) {
		mark_pause(source, "Intel PT was paused for a snapshot");
		return;
	}
	// The kernel says nothing when it cannot schedule the event.
	if (!source->store.written && source->capture.record_bytes)
		add_gap(source, 0, 0,
			"Intel PT wrote nothing: the program never ran, or another tracer has it");
	pt_decoder_destroy(TAKE(source->decoder));
}
