// Describes a CTF trace in TSDL. The layouts declared here are those that output.c writes.
#pragma once

#include "export/ctf/classes.h"
#include "trace/catalog.h"

enum ctf_domain {
	CTF_UST,
	CTF_KERNEL,
};

// The numbers are the ids of the stream classes.
enum ctf_stream_kind {
	CTF_ANY_CPU, // its packets have no `cpu_id`
	CTF_ONE_CPU,
	CTF_STREAM_KINDS,
};

const char *ctf_domain_name(enum ctf_domain domain);

// `origin_ns` is the clock's offset.
void ctf_metadata_put(struct buffer *out, enum ctf_domain domain, const struct trace_header *header,
		      uint64_t origin_ns, const struct ctf_classes classes[CTF_STREAM_KINDS]);
