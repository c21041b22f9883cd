// A copy of the kernel's text and symbols, since modules go and code is patched before it is
// decoded. It lies in a tmpfs that is mounted nowhere, so that no other user can reach it, and it
// goes with weft however weft ends.
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct kernel_text {
	int mount_fd;
	char *folder; // a kcore_dir, or NULL after an error
	struct buffer modules;
};

#define NO_KERNEL_TEXT ((struct kernel_text){ .mount_fd = -1 })

// Opening events and attaching BPF both patch the kernel, so this comes after them.
struct error *kernel_text_init(struct kernel_text *text);
void kernel_text_deinit(struct kernel_text *text);

// Takes a new copy if modules have been loaded. It is an error, and the old copy stays, if others
// have been removed too. Call it before anything reads the folder.
struct error *kernel_text_refresh(struct kernel_text *text);
