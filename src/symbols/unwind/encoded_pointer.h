// Numbers and addresses in the DW_EH_PE encodings of the unwind and exception tables.
#pragma once

#include "base/cursor.h"

struct error *read_encoded_number(struct cursor *in, uint8_t encoding, uint64_t *value);

// `base` is the address of the cursor's start. A null pointer stays null in every encoding.
struct error *read_encoded_pointer(struct cursor *in, uint64_t base, uint8_t encoding,
				   uint64_t *value);
