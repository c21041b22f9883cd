// The fields of system calls, changes of state, custom events and marks. See `struct kernel_kind`.
#pragma once

#include "trace/file/kernel_kinds.h"

void syscall_encode(struct kernel_draft *draft, const struct event *event);
struct error *syscall_decode(struct kernel_chunk *loaded, struct event *event);
struct error *syscall_check(struct kernel_chunk *loaded, const struct event *event);

void sched_encode(struct kernel_draft *draft, const struct event *event);
struct error *sched_decode(struct kernel_chunk *loaded, struct event *event);

void custom_encode(struct kernel_draft *draft, const struct event *event);
struct error *custom_decode(struct kernel_chunk *loaded, struct event *event);
struct error *custom_check(struct kernel_chunk *loaded, const struct event *event);

void mark_encode(struct kernel_draft *draft, const struct event *event);
struct error *mark_decode(struct kernel_chunk *loaded, struct event *event);
struct error *mark_check(struct kernel_chunk *loaded, const struct event *event);
