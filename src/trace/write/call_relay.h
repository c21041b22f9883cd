// Turns an encoder's columns into events for a listener, in place of a chunk in a file.
#pragma once

#include "trace/file/call_chunk.h"
#include "trace/listener.h"

struct call_relay;

struct call_relay *call_relay_create(uint32_t thread);
void call_relay_destroy(struct call_relay *relay);

// The first delta of `columns` counts from `first_ns`.
void call_relay_pass(struct call_relay *relay, struct call_chunk columns, uint64_t first_ns,
		     struct trace_listener *listener);
