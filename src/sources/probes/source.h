// The source `kernel`: entries and returns of the kernel's functions, in the tasks that the kernel
// source marks.
#pragma once

#include "sources/kernel/source.h"
#include "sources/probes/choice.h"

struct probe_status {
	bool is_enabled;
	uint64_t calls;
	uint64_t functions[TRACING_KINDS];
};

struct probe_source;

// Takes over `choice`, and attaches its probes, which can take long. They stay silent until
// `probe_source_begin`.
struct error *probe_source_create(struct probe_choice *choice, struct kernel_source *kernel,
				  struct ledger *ledger, bool (*is_cancelled)(void),
				  struct probe_source **source);
void probe_source_destroy(struct probe_source *source);
DEFINE_AUTO_DESTROY(probe_source)

// Follows once the ledger has its writer and its clock.
void probe_source_begin(struct probe_source *source);

// Takes the hits from before `settled_ns`, up to which the kernel source has been read.
void probe_source_poll(struct probe_source *source, uint64_t settled_ns);

// Enables or disables the probes that match, or with no pattern the whole source. The two settings
// are independent. `*matched` grows by their number.
struct error *probe_source_switch(struct probe_source *source, const struct pattern *pattern,
				  bool on, uint64_t *matched);

struct probe_status probe_source_status(const struct probe_source *source);

const struct probe_choice *probe_source_choice(const struct probe_source *source);

// A longer call of a probe that matches asks for a snapshot.
void probe_source_add_trigger(struct probe_source *source, const struct pattern *pattern,
			      uint64_t duration_ns);

// Comes before the kernel source stops. It ends the calls still open.
void probe_source_stop(struct probe_source *source);
