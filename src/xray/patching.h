// Switches sleds on and off while other threads run through them.
#pragma once

#include <stdbool.h>

#include "weft/xray.h"
#include "xray/sled_index.h"

enum {
	EVERY_FUNCTION = 0
};

// `id` is a valid one, or EVERY_FUNCTION.
XRayPatchingStatus weft_xray_switch(const struct sled_index *index, int32_t id, bool on);
