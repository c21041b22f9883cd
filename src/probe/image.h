// The probe's code, as the recorder copies it into programs. It starts with a probe_header.
#pragma once

#include <stdint.h>

extern const uint8_t probe_image[], probe_image_end[];
