// Finds the files that a recording ran. A file whose build id is wrong is never used.
#pragma once

#include <time.h>

#include "base/cleanup.h"
#include "code/image.h"
#include "symbols/elf/elf_file.h"

// Strings may be NULL, and must outlast the finder.
struct code_search {
	const char *sysroot;              // the recorded machine's root, in place of this one's
	const char *build_id_cache;       // perf's, which is usually ~/.debug
	const char *kcore_dir;            // with kallsyms, modules and kcore
	const char *kallsyms;             // a file of symbols alone
	const char *vmlinux;              // named by the user
	const struct file_opener *opener; // NULL for weft's own rights and root
	// It was made on this machine since it booted, so the live kernel and vDSO are the ones.
	bool is_live;
	bool wants_native_code; // that of the CPU which weft runs on, in place of x86-64's
	time_t written;         // when a recording of this boot was, or 0
};

// What a recording says of its kernel. Strings may be NULL, and are copied.
struct recorded_kernel {
	const char *build_id, *release;
	const char *anchor; // such as "_text", which ran at `anchor_address`
	uint64_t anchor_address;
	uint64_t start, end; // of its text, or 0
};

// A file that a recording mapped, or "[vdso]", "//anon" and the like. Strings are copied.
struct recorded_file {
	const char *path;
	const char *build_id; // hex, or NULL if the recording does not say
	int32_t pid;          // of a process that mapped it
};

struct code_finder *code_finder_create(const struct code_search *search);
void code_finder_destroy(struct code_finder *finder);
DEFINE_AUTO_DESTROY(code_finder)

// These two come before the first use of the kernel's image.
void code_finder_set_kernel(struct code_finder *finder, const struct recorded_kernel *kernel);
void code_finder_add_kernel_module(struct code_finder *finder, const struct recorded_file *file,
				   uint64_t start, uint64_t end);

// Fails if the kcore_dir, kallsyms or vmlinux that the user named is unreadable or of another
// build.
struct error *code_finder_check(struct code_finder *finder);

// These two never fail, and open nothing: an image looks for its file when it is first used.
struct code_image *code_finder_file(struct code_finder *finder, const struct recorded_file *file);
struct code_image *code_finder_kernel(struct code_finder *finder);

// A recording may have hundreds of each kind but the first.
enum absence_kind {
	ABSENCE_OF_KERNEL,
	ABSENCE_OF_FILE,
	ABSENCE_OF_MODULE,
	ABSENCE_OF_JIT_MAP,
	ABSENCE_OF_CODE, // where there are names
	ABSENCE_OF_BUILD_ID,
	ABSENCE_KINDS,
};

struct code_absence {
	enum absence_kind kind;
	const char *subject; // a short name, such as "libc.so.6"
	const char *sentence;
};

// Calls `take` for each image that was used and lacks its code or its names.
void code_finder_list_absences(struct code_finder *finder,
			       void (*take)(void *, const struct code_absence *), void *context);

// The same, with the sentences alone.
void code_finder_tell_absences(struct code_finder *finder, void (*tell)(void *, const char *),
			       void *context);
