// The options of `record` for the flight recorder.
#pragma once

#include "cli/options.h"
#include "record/recording.h"

struct option_group ring_option_group(struct recording_options *options);

// Fills in the defaults once the options are parsed. An error is one of usage.
struct error *ring_settings_resolve(struct recording_options *options);
