// Turns one thread's calls into chunks. The source keeps exits matched to entries and times in
// order; the encoder fills columns, and has the writer compress them when a chunk is full.
//
// This is the recorder's hot path, so a source fills the two main columns itself: it asks for
// room, stores one op and one delta per event, and commits. Rarer events go through functions.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "trace/event.h"
#include "trace/format.h"
#include "trace/write/writer.h"

struct call_room {
	uint16_t *ops;
	uint8_t *deltas;       // nanoseconds since the thread's previous event
	uint32_t *long_deltas; // one for each escape; a longer pause needs the functions below
	size_t events;         // at least 1, and each column has this much room
};

// The source owns the stack. The encoder reads it between events, when it starts a chunk, which
// `call_encoder_room` and each of the four event functions may do. Level 0 is the outermost call.
struct call_stack_view {
	void *context;
	size_t (*depth)(void *context);
	struct open_call (*call_at)(void *context, size_t level);
};

struct call_encoder;

struct call_encoder *call_encoder_create(struct trace_writer *writer, uint32_t thread,
					 struct call_stack_view stack);

struct call_stream_end {
	uint64_t position, time_ns;
};

// For the thread's kernel calls. It goes on from `end`, where no call was open.
struct call_encoder *call_encoder_create_kernel(struct trace_writer *writer, uint32_t thread,
						struct call_stack_view stack,
						struct call_stream_end end);

// Writes what is pending. A thread has one encoder of each kind, which is destroyed before the
// writer.
struct call_stream_end call_encoder_destroy(struct call_encoder *encoder);

// The time of the last event, from which the next delta counts; 0 at first.
uint64_t call_encoder_time(const struct call_encoder *encoder);

// `wanted` is a hint that keeps the columns of quiet threads small. Commit before any other call
// to the encoder or to `trace_writer_flush`.
struct call_room call_encoder_room(struct call_encoder *encoder, size_t wanted);
void call_encoder_commit(struct call_encoder *encoder, size_t events, size_t long_deltas,
			 uint64_t last_ns);

// Call these before the stack changes to match the event.
void call_encoder_enter(struct call_encoder *encoder, uint64_t time_ns, uint32_t function);
void call_encoder_resume(struct call_encoder *encoder, uint64_t time_ns, uint32_t function,
			 uint64_t earlier_ns);
void call_encoder_exit(struct call_encoder *encoder, uint64_t time_ns, enum exit_how how);

// Gives the entry or exit just written its values, which `values_pack` made.
void call_encoder_attach_values(struct call_encoder *encoder, const struct buffer *entries);

// A kernel function's entry and exit, each with its values.
void call_encoder_enter_at(struct call_encoder *encoder, uint64_t time_ns, uint32_t function,
			   struct kernel_place place, const struct buffer *entries);
void call_encoder_exit_with(struct call_encoder *encoder, uint64_t time_ns, enum exit_how how,
			    const struct buffer *entries);

// Moves the thread's time to the end of the stall.
void call_encoder_stall(struct call_encoder *encoder, uint64_t time_ns, uint64_t duration_ns);
