// Seeded traces of three threads with every kind of event, and windows into them.
#pragma once

#include <inttypes.h>

#include "trace_builder.h"
#include "trace_checks.h"
#include "unit.h"

#define PICK(seed, list) ((list)[random_below(seed, ARRAY_LENGTH(list))])

enum {
	STEPS = 70,
};

static const char *const user_functions[] = { "a", "b", "c", "d@libc", "e" };

struct open_counts {
	unsigned calls, kernel_calls;
	bool syscall;
};

static void add_random_word(FILE *out, uint64_t *seed, struct open_counts *open, bool overlaps)
{
	static const char *const plain[] = {
		"running",
		"blocked:1",
		"runnable",
		"woken:100",
		"woken:7/kworker",
		"woken:timer",
		"stall:9",
		"gap:3",
		"signal:10",
		"exec:/bin/x",
		"mark:\"m\"",
		"|",
		"|",
		"custom:hit,n=1",
		"sample:a/b",
		"sample:e/c/d@libc,misses,3",
		"mem:load,at=0x10,global=g,field=g.x,in=b:3",
		"mem:store,at=0x80,heap=h,in=c",
		"mem:branch,to=0x30",
	};
	static const char *const exits[] = { ")", ")", ")", ")tail", ")unwound", ")switched" };
	static const char *const entries[] = { "(", "(", "(", "(", "(", "~0(", "~25(" };
	bool may_call = overlaps || !open->kernel_calls;
	uint64_t choice = random_below(seed, 12);

	if (choice < 3 && may_call) {
		fprintf(out, "%s%s", PICK(seed, user_functions), PICK(seed, entries));
		open->calls++;
	} else if (choice < 5 && may_call && open->calls) {
		fputs(PICK(seed, exits), out);
		open->calls--;
	} else if (choice == 5) {
		fputs(random_below(seed, 2) ? "k:vfs_read,7(" : "k:lookup@ext4(", out);
		open->kernel_calls++;
	} else if (choice < 8 && open->kernel_calls) {
		fputs(random_below(seed, 2) ? "k)" : "k)=-9", out);
		open->kernel_calls--;
	} else if (choice == 8) {
		fputs(open->syscall ? "]=-2" : "openat,3</dir>,\"file\",0[", out);
		open->syscall = !open->syscall;
	} else {
		fputs(PICK(seed, plain), out);
	}
}

// With `overlaps`, the program's calls pay no heed to the kernel's.
static struct buffer random_trace(uint64_t *seed, bool overlaps)
{
	AUTO_FREE char *script = NULL;
	size_t size;
	FILE *out = open_memstream(&script, &size);

	for (int tid = FIRST_TID; tid < FIRST_TID + 3; tid++) {
		struct open_counts open = { 0 };
		uint64_t longest_ns = random_below(seed, 2) ? 4 : 900;

		fprintf(out, " thread:%d", tid);
		for (uint64_t left = random_below(seed, STEPS) + 1; left > 0; left--) {
			fprintf(out, " +%" PRIu64 " ", random_below(seed, longest_ns) + !overlaps);
			add_random_word(out, seed, &open, overlaps);
		}
	}
	fclose(out);
	return bytes_from_script(script);
}

static struct trace *open_random_trace(uint64_t *seed, bool overlaps)
{
	CLEANUP(buffer_deinit) struct buffer bytes = random_trace(seed, overlaps);
	struct trace *trace;

	assert_ok(trace_from_bytes(bytes.bytes, bytes.size, &trace));
	return trace;
}

// It lies within `outer`. Some threads are brief, so early times are favoured.
static struct time_window random_window(uint64_t *seed, const struct trace *trace,
					struct time_window outer)
{
	uint64_t last_ns = outer.to_ns <= trace->duration_ns ? outer.to_ns - 1 : trace->duration_ns;
	uint64_t span_ns = last_ns > outer.from_ns ? last_ns - outer.from_ns : 0;
	uint64_t from_ns =
		outer.from_ns + random_below(seed, (span_ns >> random_below(seed, 8)) + 1);
	uint64_t to_ns = from_ns + 1 + random_below(seed, (span_ns >> random_below(seed, 6)) + 1);

	return (struct time_window){ from_ns, to_ns < outer.to_ns && random_below(seed, 6)
						      ? to_ns
						      : outer.to_ns };
}
