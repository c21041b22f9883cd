// What a redacted trace keeps of each sort of text.
#pragma once

#include "base/vector.h"

#define REDACTED "[redacted]"

// Owns the texts that are made for an entry. All zeroes is the empty pool.
struct text_pool {
	VECTOR(char *) texts;
};

// Takes over `text`, and returns it.
const char *text_pool_keep(struct text_pool *pool, char *text);
void text_pool_deinit(struct text_pool *pool);

// Each of these returns NULL for NULL.

// All of a name but the directories of an absolute path, and the numbers that are long enough to be
// the kernel's addresses.
const char *redact_name(struct text_pool *pool, const char *name);
// The same for a name of the kernel's, whose addresses may have only 32 bits.
const char *redact_kernel_name(struct text_pool *pool, const char *name);
// The name of a file, without its directories.
const char *redact_path(struct text_pool *pool, const char *path);
// The plain words with which a message of weft's begins, up to the first path, quote or address.
const char *redact_sentence(struct text_pool *pool, const char *sentence);
// The name of the program that a shell's command line runs.
const char *redact_command(struct text_pool *pool, const char *command);
