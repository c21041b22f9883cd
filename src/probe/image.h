// The probe's code, as the recorder copies it into programs. It starts with a probe_header.
#pragma once

#include "base/embedded.h"

extern const struct embedded_file probe_image[];
