#include "trace_fuzzer.h"

#include <string.h>

#include "../unit/sample_values.h"
#include "../unit/trace_builder.h"
#include "../unit/trace_checks.h"
#include "analysis/memory/profile.h"
#include "base/memory.h"

// Pairs whose first byte is this or more spoil the file. The others write it.
enum {
	FIRST_SPOILER = 224,
};

// Longer programs only make larger traces of the same shapes, and slow the search down.
enum {
	PROGRAM_SIZE_MAX = 64,
};

static void profile_accesses(struct trace *trace)
{
	CLEANUP(memory_profile_deinit) struct memory_profile profile;
	AUTO_DESTROY(event_stream)
	struct event_stream *stream = all_threads_stream(trace, WHOLE_TRACE);

	memory_profile_init(&profile, trace);
	profile_memory(&profile, stream, true);
	if (profile.all.cost.samples != trace->totals.accesses)
		require_ok(error_new("the profile and the totals count different accesses"));
}

static void read_every_way(const struct buffer *file, uint8_t choice, bool is_sound)
{
	AUTO_DESTROY(trace) struct trace *trace = NULL;
	struct error *error = trace_from_bytes(file->bytes, file->size, &trace);
	struct trace_totals seen;

	if (error) {
		require_ok(is_sound || !error->remedy ? error : NULL);
		error_free(error);
		return;
	}

	// The window comes first, so that it is the one to come upon any damage.
	uint64_t eighth_ns = trace->duration_ns / 8, from_ns = eighth_ns * (choice % 8);

	require_ok(check_window(
		trace, (struct time_window){ from_ns, from_ns + eighth_ns * (choice / 8) + 1 },
		&seen));
	require_ok(check_trace(trace));
	if (trace->totals.accesses)
		profile_accesses(trace);
	if (is_sound && trace->damage)
		require_ok(error_new("a sound trace is taken for damaged: %s", trace->damage));
}

static void write_values(struct trace_builder *builder, bool enters, uint8_t seed)
{
	struct built_thread *thread = builder->thread;

	builder->signature = &sample_signature;
	enters |= thread->stack.count == 0;
	if (enters)
		built_thread_enter(thread, trace_builder_function(builder, "typed"));
	else
		built_thread_exit(thread, EXIT_RETURN);
	built_thread_attach_sample(thread, seed, enters);
}

static void write_step(struct trace_builder *builder, uint8_t step, uint8_t amount)
{
	static const char *const scripts[] = {
		"|",
		"gap:2",
		"fork:1",
		"exec:/x",
		"c@libc(",
		"read,3</a>,>\"text\"...,9[ +1 blocked +300 woken:1 +2 running:1 ]=9",
		"i386:5,!,-1[ ]=?",
		"getpid[",
		"+7 ]=-2",
		"woken:9/other",
		"woken:timer",
		"custom:c,n=1,t=\"x\"",
		"mark:\"m\" mark:\"\\xff\"...",
		"off:a",
		"beginning",
		"k:v,3( +2000",
		"k:find@m( +5 k:p( k)untimed",
		"+9 k)=-2",
		"k)unfinished",
		"interrupt:irq/0",
		"sample:a/b,7 +1 sample:a/b/c@libc,7,cpu=2 sample:a/b",
		"sample:b/b/b/s@vmlinux,cpu-clock,1000,truncated",
		"tally:pt.errors=1 tally:pt=2 tally:x.y",
		"s@vmlinux(",
		"mem:store,at=0x1008,size=8,global=g,field=g.b,offset=8 +1 mem:load,at=0x1000",
		"mem:load,at=0x2010,phys=0x9010,cycles=90,level=dram,tlb=1,heap=h,offset=16,in=c:7",
		"mem:update,via=timer,at=0x103f,size=16,stack=s mem:none,via=timer",
		"mem:branch,to=0x40,mispredicted=1",
		"thread:7 mem:store,at=0x1000 thread:8 mem:load,at=0x1000 +1 thread:7 +1",
	};
	struct built_thread *thread = builder->thread;

	switch (step % 8) {
	case 0:
		for (int i = 0; i < amount; i++, thread->time_ns += step / 8 % 2)
			built_thread_enter(thread, i % 2);
		break;
	case 1:
		for (int i = 0; i < amount && thread->stack.count; i++, thread->time_ns++)
			built_thread_exit(thread, step / 8 % (EXIT_UNFINISHED + 1));
		break;
	case 2:
		built_thread_resume(thread, 1, amount / 16);
		break;
	case 3:
		built_thread_stall(thread, amount);
		break;
	case 4:
		thread->time_ns += (uint64_t)amount << step / 8;
		break;
	case 5:
		trace_builder_switch(builder, 1, amount % 4);
		break;
	case 6:
		trace_builder_run(builder, scripts[amount % ARRAY_LENGTH(scripts)]);
		break;
	default:
		write_values(builder, step / 8 % 2 == 0, amount);
	}
}

static struct buffer write_program(const uint8_t *program, size_t size)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	trace_builder_run(&builder, "a( b(");
	for (size_t i = 0; i + 1 < size; i += 2)
		if (program[i] < FIRST_SPOILER)
			write_step(&builder, program[i], program[i + 1]);
	return trace_builder_bytes(&builder);
}

// Returns whether the program has any spoilers.
static bool spoil(struct loose_chunks *chunks, const uint8_t *program, size_t size)
{
	bool spoiled = false;

	for (size_t i = 2; i + 1 < size; i += 2) {
		if (program[i] < FIRST_SPOILER)
			continue;

		struct loose_chunk *chunk = &chunks->items[program[i - 1] % chunks->count];
		size_t offset = program[i + 1],
		       header_size = offsetof(struct chunk_header, checksum);
		uint32_t payload_size = chunk->header.payload_size;
		uint8_t bit = 1 << program[i] % 8;

		if (offset < header_size)
			((uint8_t *)&chunk->header)[offset] ^= bit;
		else if (payload_size > 0)
			chunk->payload[(offset - header_size) % payload_size] ^= bit;
		chunk->header.payload_size = payload_size;
		spoiled = true;
	}
	return spoiled;
}

static void reseal(struct loose_chunks *chunks)
{
	VECTOR_FOR_EACH(chunk, chunks) {
		chunk_header_seal(&chunk->header, chunk->payload, chunk->header.payload_size);
		memcpy(chunk->payload - CHUNK_HEADER_SIZE, &chunk->header, CHUNK_HEADER_SIZE);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size == 0)
		return 0;

	enum fuzz_mode mode = data[0] % FUZZ_MODES;
	CLEANUP(buffer_deinit) struct buffer file = { 0 }, joined = { 0 };

	if (mode == FUZZ_PROGRAM && size > PROGRAM_SIZE_MAX)
		size = PROGRAM_SIZE_MAX;
	if (mode == FUZZ_PROGRAM)
		file = write_program(data + 1, size - 1);
	else
		buffer_put(&file, data + 1, size - 1);

	struct loose_chunks chunks = split_chunks(&file);
	bool is_sound = mode == FUZZ_PROGRAM && !spoil(&chunks, data + 1, size - 1);

	if (mode == FUZZ_RESEALED)
		reseal(&chunks);
	else if (mode != FUZZ_AS_IS)
		joined = join_chunks(&chunks);
	read_every_way(joined.size ? &joined : &file, data[0] / FUZZ_MODES, is_sound);
	VECTOR_DEINIT(&chunks);
	return 0;
}
