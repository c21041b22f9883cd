// Builds traces for tests from a script, and prints events in nearly the same language.
//
// A script is words with spaces between them. Each thread has its own clock, which starts at 0.
//
//   @100  +5            set or advance the clock
//   main(  puts@libc(   enter a function; the module is "app" unless named, and
//                       "vmlinux" is the kernel
//   work~40(            resume a call that has run for 40 ns; with 0, it was in progress
//   )  )tail  )unwound  exit, with `how` by name
//   stall:30            wait for weft, which advances the clock
//   gap:7  gap:?        lose so many events, or an unknown number
//   off:FUNCTION        switch it off, for the reason "scripted"
//   beginning           the trace keeps nothing from before now
//   fork:PARENT  exec:PATH  signal:N  exit:STATUS  killed:SIGNAL
//   thread:TID  thread:PID/TID   go on in that thread; the first is 100/100 unless one is named
//   interrupt:NAME      go on in the pseudo-thread of that name
//   k:vfs_write(  k:vfs_write,7(  k:lookup@ext4(   enter a kernel function, perhaps with an
//   argument k)  k)=-9  k)untimed                           leave it, perhaps with a result |
//   flush, which ends every thread's chunk
//
// kernel_script.h has the words for system calls, scheduling, custom events, marks and samples.
// memory_script.h has the word for accesses to memory.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/buffer.h"
#include "base/map.h"
#include "base/vector.h"
#include "trace/reader.h"
#include "trace/stream.h"
#include "trace/write/call_encoder.h"
#include "trace/write/writer.h"

enum {
	FIRST_TID = 100,
};

// Every scripted kernel call returns here, to ksys_write+0x2b.
#define SCRIPTED_PARENT_IP UINT64_C(0xffffffff8100002b)
// Function N of the trace is at this and 0x1000 + 0x10 * N, if it is the kernel's.
#define SCRIPTED_KERNEL_BASE UINT64_C(0xffffffff81000000)

// In a sample, it is at this and 0x10 * N.
#define SCRIPTED_SAMPLE_BASE UINT64_C(0x401000)

// One thread's encoder and the stack that it looks at.
struct built_thread {
	struct call_encoder *encoder;
	VECTOR(struct open_call) stack;
	uint32_t number;
	int32_t tid;
	char *name;
	uint64_t time_ns;
	struct syscall syscall; // that began last, at `syscall_ns`
	uint64_t syscall_ns;
	struct buffer captures;
};

struct trace_builder {
	int fd;
	struct trace_writer *writer;       // for whatever a script cannot say
	struct built_thread *thread;       // the current one
	const struct signature *signature; // of the functions added from now on, or NULL
	VECTOR(struct built_thread *) threads;
	VECTOR(char *) modules, functions, counters;
	struct map
		memory_entries; // their numbers plus 1, by the hash of what a script says of them
};

// `trace_builder_init` writes to a file in memory; the others take over `fd`. A `clock` makes
// it like an imported trace, whose time of day is unknown.
void trace_builder_init(struct trace_builder *builder);
void trace_builder_init_on(struct trace_builder *builder, int fd);
void trace_builder_init_with(struct trace_builder *builder, int fd, const char *sources,
			     const char *clock);
void trace_builder_deinit(struct trace_builder *builder);

void trace_builder_run(struct trace_builder *builder, const char *script);

// The words of a script, for names that it cannot spell and for traces too long for one.
// `trace_builder_function` takes NAME or NAME@MODULE, and counts on having added every function.
uint32_t trace_builder_function(struct trace_builder *builder, const char *name);
struct built_thread *trace_builder_switch(struct trace_builder *builder, int32_t pid, int32_t tid);
void built_thread_enter(struct built_thread *thread, uint32_t function);
void built_thread_resume(struct built_thread *thread, uint32_t function, uint64_t earlier_ns);
void built_thread_exit(struct built_thread *thread, enum exit_how how);
void built_thread_stall(struct built_thread *thread, uint64_t duration_ns);
// Gives the entry or exit just written the values of `sample_entries`.
void built_thread_attach_sample(struct built_thread *thread, uint64_t seed, bool arguments);

// Each of these three ends the trace at the latest clock. The caller frees what they return.
struct error *trace_builder_finish(struct trace_builder *builder);
struct trace *trace_builder_open(struct trace_builder *builder);
struct buffer trace_builder_bytes(struct trace_builder *builder);

struct trace *trace_from_script(const char *script);
struct buffer bytes_from_script(const char *script);
struct error *trace_from_bytes(const void *bytes, size_t size, struct trace **trace);

// Reports any error and aborts, for code that runs without cmocka.
void require_ok(struct error *error);

int memory_file(void);
struct buffer file_bytes(int fd);

// All threads, merged by time.
struct event_stream *all_threads_stream(struct trace *trace, struct time_window window);

// Reads and destroys `stream`. The result has "@TIME" and "thread:TID" where these change, "~" on
// resumed calls, and each exit's duration: "@0 main( @5 work~40( @9 )=4 )unfinished=9".
char *describe_stream(const struct trace *trace, struct event_stream *stream);
