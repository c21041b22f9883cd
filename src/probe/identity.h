// Finds the calling thread's ring.
//
// The key is the thread id that libc caches behind the thread pointer. It is believed only once
// gettid has agreed with it. Where it cannot be believed (before libc has set it, in a vfork
// child, under an unknown libc), every event asks the kernel instead.
#pragma once

#include "probe/inside.h"

#pragma GCC visibility push(hidden)

// Claims a ring on first use. NULL if there is none to be had.
struct writer *identity_writer(void);

// Moves the thread to a large ring. NULL if it has one, or none is free.
struct writer *identity_grow(struct writer *small);

// Brackets the life of a task that shares this thread's memory and thread pointer.
void identity_share(void);
void identity_unshare(void);

// For a task whose thread pointer is not libc's own, and may lead to a copy of another's id.
void identity_share_with(uint64_t thread_pointer);

// Remembers the stack of a thread that is about to be made.
void identity_expect_thread(uint64_t thread_pointer, uint64_t stack_low);

#pragma GCC visibility pop
