#pragma once

#include "patch/x86_64/code.h"

// A jump over nine bytes of padding: the form of XRay's entry and tail sleds.
enum {
	JUMP_SLED_SIZE = 11
};

bool is_jump_sled(struct code *code, uint64_t address);
