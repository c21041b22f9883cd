// The numbers of the file format, which docs/format.md describes. None may ever change its meaning.
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/units.h"

#define FORMAT_MAGIC "\x89WEFT\r\n\x1a"
#define CHUNK_MARKER "\xf7wc\xc1"

// A recorder writes all that is pending this often. Readers of a file with no end count on it.
#define FLUSH_INTERVAL_NS (250 * NS_PER_MS)

enum {
	FORMAT_MAJOR = 1,
	// The same but for Arm's system calls, which earlier readers would take for damage.
	FORMAT_MAJOR_WITH_ARM = 2,
	FORMAT_MINOR = 7,
	FIRST_MINOR_WITH_IN_PROGRESS = 3,
	FORMAT_MAGIC_SIZE = 8,
	PREAMBLE_SIZE = 16,
	CHUNK_MARKER_SIZE = 4,
	CHUNK_HEADER_SIZE = 96,
};

enum chunk_kind {
	CHUNK_CATALOG = 1,
	CHUNK_CALLS = 2,
	CHUNK_INDEX = 3,
	CHUNK_END = 4,
	// The kernel's streams, and the program's marks, which are stored like them.
	CHUNK_SYSCALLS = 5,
	CHUNK_SCHED = 6,
	CHUNK_CUSTOM = 7,
	CHUNK_MARKS = 8,
	CHUNK_KERNEL_CALLS = 9, // stored like the program's
	CHUNK_SAMPLES = 10,
	CHUNK_MEMORY = 11,
	CHUNK_BRANCHES = 12, // stored like the accesses
};

static inline bool kind_holds_calls(uint16_t kind)
{
	return kind == CHUNK_CALLS || kind == CHUNK_KERNEL_CALLS;
}

static inline bool kind_holds_accesses(uint16_t kind)
{
	return kind == CHUNK_MEMORY || kind == CHUNK_BRANCHES;
}

enum {
	ARGUMENT_HISTORY_ROWS = 17,
	ADDRESS_HISTORY_ROWS = 251,
	MEMORY_HISTORY_ROWS = 64,
};

enum module_flag {
	MODULE_IS_KERNEL = 1,
};

enum mark_flag {
	MARK_TRUNCATED = 1,
};

enum sample_flag {
	SAMPLE_TRUNCATED = 1,
	SAMPLE_HAS_PERIOD = 2, // it is not that of the sample before
	SAMPLE_HAS_IP = 4,     // it is not the address of the innermost frame
};

enum counter_flag {
	COUNTER_COUNTS_TIME = 1,
};

enum memory_word {
	WORD_SHAPE,
	WORD_SITE,
	WORD_OBJECT,
	WORD_FIELD,
	WORD_CPU,
	WORD_KNOWN,
	WORD_FACTS,
	WORD_LATENCY,
	WORD_ISSUE_LATENCY,
	WORD_TRANSLATION_LATENCY,
	WORD_IP,
	WORD_ADDRESS,
	WORD_FRAME, // the physical address less the virtual one, in pages
	WORD_BASE,  // the address less the offset
	WORD_TARGET,
	WORD_DATA_SOURCE,
	MEMORY_WORDS,
};

// The lowest bit of each part of that word, above the level.
enum memory_shape {
	SHAPE_OP = 3,
	SHAPE_HAS_PHYSICAL = 6,
	SHAPE_HAS_OFFSET = 7,
	SHAPE_SIZE = 8,
	SHAPE_SAMPLER = 16,
};

enum section_tag {
	SECTION_RECORDS = 1,
	SECTION_HEADERS = 2,
	SECTION_STACK = 3,
	SECTION_OPS = 4,
	SECTION_DELTAS = 5,
	SECTION_LONG_DELTAS = 6,
	SECTION_EXTRAS = 7,
	SECTION_TIMES = 8,
	SECTION_FIELDS = 9,
	SECTION_CAPTURES = 10,
	SECTION_SUMMARY = 11,
	SECTION_TAGS,
};

enum section_codec {
	CODEC_NONE = 0,
	CODEC_ZSTD = 1,
	CODEC_NARROWED = 2, // u32s as u16s; only for kernel calls, which older readers skip
};

enum record_tag {
	RECORD_HEADER = 1,
	RECORD_MODULE = 2,
	RECORD_FUNCTION = 3,
	RECORD_THREAD = 4,
	RECORD_OMISSION = 5,
	RECORD_LOCATION = 6,
	RECORD_THREAD_NAME = 7,
	RECORD_REMARK = 8,
	RECORD_GAP = 9,
	RECORD_PROCESS = 10,
	RECORD_SIGNATURE = 11,
	RECORD_PARTIAL = 12,
	RECORD_BEGINNING = 13, // one number: the time before which the trace keeps nothing
	RECORD_KERNEL_SYMBOL = 14,
	RECORD_COUNTER = 15,
	RECORD_TALLY = 16,
	RECORD_SAMPLER = 17,
	RECORD_SITE = 18,
	RECORD_OBJECT = 19,
	RECORD_FIELD = 20,
};

enum {
	// Ops below this are an `enum exit_how`, or an `enum rare_op`.
	CALL_OP_FIRST_FUNCTION = 16,
	// The op that enters function N is CALL_OP_FIRST_FUNCTION + N, for N below this.
	CALL_DIRECT_FUNCTIONS = UINT16_MAX + 1 - CALL_OP_FIRST_FUNCTION,
	// A delta of this many nanoseconds or more is stored as this, and whole in `long_deltas`.
	CALL_DELTA_ESCAPE = 255,
};

// Ops below these are an `enum exit_how`. Each of these has operands in the extras column.
enum rare_op {
	OP_FAR_ENTER = 6,
	OP_RESUME = 7,
	OP_STALL = 8,
	OP_PAUSE = 9,
	// From here to the first function: bytes that belong to the event before.
	OP_FIRST_ATTACHMENT = 10,
	OP_VALUES = OP_FIRST_ATTACHMENT,
	OP_PLACE = 11, // among kernel calls: packed values, and then a `struct kernel_place`
};

enum {
	PAYLOAD_SIZE_MAX = 1 << 28,
	SECTION_SIZE_MAX = 1 << 28,
	CHUNK_OPS_MAX = 1 << 20,
	CALL_DEPTH_MAX = 1 << 24,
	CATALOG_ENTRIES_MAX = 1 << 24, // of each sort that is numbered
	STRING_SIZE_MAX = 1 << 20,
	TALLY_NAME_MAX = 127,
	// A catalog costs its records' bytes and this much for each record or placeholder...
	CATALOG_ENTRY_COST = 128,
	// ...and may cost this much, and so much more for each byte of the file.
	CATALOG_FREE_COST = 1 << 23,
	CATALOG_COST_PER_BYTE = 256,
};

#define TIME_NS_MAX (UINT64_C(1) << 62)
#define POSITION_MAX (UINT64_C(1) << 62)

// Columns go between memory and the file as they are.
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "the format is little-endian");
