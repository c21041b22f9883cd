// One CTF trace: a folder with the metadata, a stream for each CPU, and one for events whose CPU is
// unknown. The first failure is kept, and later writes do nothing.
#pragma once

#include "base/private_file.h"
#include "export/ctf/metadata.h"

#define CTF_NO_CPU UINT32_MAX

enum {
	CTF_CPUS_MAX = 8192, // as in Linux; an event of a higher one counts as having none
};

// When and where an event happened. Times must never decrease.
struct ctf_place {
	uint64_t time_ns;
	uint32_t cpu;
	int32_t pid, tid;
	const char *name; // printable, and never empty; see CTF_EMPTY_TEXT
};

struct ctf_stream {
	struct buffer packet; // the open one, or empty
	uint64_t begin_ns, end_ns;
	uint64_t sequence, discarded;
};

struct ctf_output {
	struct private_folder *folder;
	enum ctf_domain domain;
	struct ctf_classes classes[CTF_STREAM_KINDS];
	struct ctf_stream any_cpu;
	VECTOR(struct ctf_stream) cpus;
	struct error *error;
};

void ctf_output_init(struct ctf_output *output, struct private_folder *folder,
		     enum ctf_domain domain);
void ctf_output_deinit(struct ctf_output *output);

// Writes a record that has its name, and clears it.
void ctf_output_put(struct ctf_output *output, const struct ctf_place *place,
		    struct ctf_record *record);

// The same, and counts `lost` events as discarded before it. LOST_UNKNOWN becomes a discarded
// packet, which is how CTF says that it cannot tell how many.
void ctf_output_put_loss(struct ctf_output *output, const struct ctf_place *place,
			 struct ctf_record *record, uint64_t lost);

// Writes what is left, and the metadata. Returns the kept failure, if any.
struct error *ctf_output_finish(struct ctf_output *output, const struct trace_header *header,
				uint64_t origin_ns);

// Adds `bytes` to a file of the folder.
struct error *ctf_append(struct private_folder *folder, const char *name, struct buffer bytes);
