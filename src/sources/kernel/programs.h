// Loads weft's BPF programs. They live only as long as their descriptors, which no child inherits,
// so nothing stays in the kernel however weft ends.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"
#include "base/vector.h"
#include "sources/kernel/records.h"

#define KERNEL_PART(part) (1U << (part))

struct hook {
	struct bpf_program *program;
	struct bpf_link *link; // or NULL
};

struct programs {
	struct bpf_object *object;
	VECTOR(struct hook) hooks;
	struct kernel_shared *shared; // mapped from the kernel
	int tasks_fd, events_fd;
	struct kernel_config config;
};

// Nothing runs until `programs_attach`.
struct error *programs_init(struct programs *programs, const struct kernel_config *config,
			    uint32_t ring_size);
void programs_deinit(struct programs *programs);

// Gives another object, which is not yet loaded, the marks, the ring and the counts.
struct error *programs_share_maps(const struct programs *programs, struct bpf_object *object);

// Only WEFT_BPF_LOG then lets its warnings through.
void programs_quieten_libbpf(void);

struct bpf_object_open_opts;

// Opens one of the objects that are built into weft.
struct bpf_object *programs_open(const char *name, const struct bpf_object_open_opts *options);

// Says, with errno, that the kernel refuses to do `what`.
struct error *programs_refusal(const char *what);

// Marks a child that has yet to execute its program.
struct error *programs_mark_child(const struct programs *programs, pid_t pid);

// `parts` are all that are to run, as KERNEL_PART bits. The first attaches what they lack, and the
// second detaches what they do not need.
struct error *programs_attach(struct programs *programs, unsigned parts);
void programs_narrow(struct programs *programs, unsigned parts);

// Turns parts that are attached on, or off, in all their programs at once.
void programs_toggle(const struct programs *programs, unsigned parts);

void programs_detach(struct programs *programs);

// Whether the kernel has skipped a program that was already running on the same CPU.
bool programs_were_skipped(const struct programs *programs);

// How often it has skipped that one; 0 for a negative `fd`.
uint64_t program_recursion_misses(int fd);
