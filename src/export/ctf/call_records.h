// The fields of a function's entry or exit.
#pragma once

#include "export/ctf/record.h"
#include "trace/reader.h"

// Those that follow its address.
void ctf_put_call(struct ctf_record *record, const struct trace *trace, const struct event *event);

// All of them, for a kernel probe.
void ctf_put_kernel_call(struct ctf_record *record, const struct trace *trace,
			 const struct event *event);

void ctf_put_sample(struct ctf_record *record, const struct trace *trace,
		    const struct sample *sample);

// For a sampled branch too.
void ctf_put_access(struct ctf_record *record, const struct trace *trace,
		    const struct event *event);
