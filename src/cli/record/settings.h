// The options that `record` and `trace` share, and the rules by which they choose the sources.
#pragma once

#include "cli/command.h"
#include "record/recording.h"

struct recording_settings {
	// The command fills in its defaults, those of `sources` and `optional_sources` included.
	struct recording_options recording;

	text_list included, excluded, with_values;
	unsigned named_sources;
	bool names_on_full;
	bool replaces_sources; // one was named without a plus
	// An option that needs the source, or NULL.
	const char *needs_functions, *needs_syscalls, *needs_pt, *needs_memory;
};

struct option_group recording_target_options(struct recording_settings *settings);
struct option_group recording_function_options(struct recording_settings *settings);
struct option_group recording_syscall_options(struct recording_settings *settings);
struct option_group recording_kernel_options(struct recording_settings *settings);
struct option_group recording_pt_options(struct recording_settings *settings);
struct option_group recording_memory_options(struct recording_settings *settings);

// Completes `recording` once the options are parsed. An error is one of usage.
struct error *recording_settings_resolve(struct recording_settings *settings,
					 const struct invocation *call);

void recording_settings_deinit(struct recording_settings *settings);
