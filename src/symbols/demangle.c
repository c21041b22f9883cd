#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>
#include <stdbool.h>
#include <string.h>

// libiberty.h declares the same allocators as base/memory.h, so this file keeps to buffers.
#include "base/buffer.h"

// Back references let a short symbol stand for a name of any length.
enum {
	NAME_LIMIT = 16384
};

struct output {
	struct buffer text;
	jmp_buf too_long;
};

typedef int demangler(const char *symbol, int options, demangle_callbackref append, void *context);

static void append(const char *text, size_t size, void *context)
{
	struct output *output = context;

	// The demanglers offer no other way to stop.
	if (size > NAME_LIMIT - output->text.size)
		longjmp(output->too_long, 1);
	buffer_put(&output->text, text, size);
}

static bool run(demangler *language, const char *symbol, struct output *output)
{
	output->text.size = 0;
	if (setjmp(output->too_long))
		return false;
	return language(symbol, DMGL_PARAMS | DMGL_ANSI, append, output) && output->text.size;
}

char *demangle(const char *symbol)
{
	if (strncmp(symbol, "_Z", 2) != 0 && strncmp(symbol, "_R", 2) != 0)
		return NULL;
	struct output output = { 0 };

	// Rust goes first, as its legacy symbols are valid C++ too.
	if (!run(rust_demangle_callback, symbol, &output) &&
	    !run(cplus_demangle_v3_callback, symbol, &output)) {
		buffer_deinit(&output.text);
		return NULL;
	}
	buffer_put_u8(&output.text, 0);
	return (char *)output.text.bytes;
}
