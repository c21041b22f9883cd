// The places where a recorded file may lie, and a walk over those that hold the right build.
#pragma once

#include "code/finder.h"
#include "symbols/elf_outline.h"

// Where the user said to look. It must not move, since `root` points at it.
struct code_roots {
	struct code_search search;
	struct file_opener root; // opens a path of the recorded machine
	int sysroot_fd, sysroot_errno;
};

void code_roots_init(struct code_roots *roots, const struct code_search *search);
void code_roots_deinit(struct code_roots *roots);

struct candidate {
	const struct file_opener *opener;
	char *path;
};

struct candidates {
	const struct code_roots *roots;
	const char *build_id; // as recorded, or NULL to take any
	VECTOR(struct candidate) list;

	// The walk's current file. The caller may take over `fd` once it is done with `outline`.
	const struct candidate *current;
	int fd;
	struct elf_outline *outline;
	const char *fault; // the most telling reason so far to pass one over: "was not found"
};

void candidates_init(struct candidates *candidates, const struct code_roots *roots,
		     const char *build_id);
void candidates_deinit(struct candidates *candidates);

// A path on the recorded machine.
void candidates_add_path(struct candidates *candidates, const char *format, ...) PRINTF_LIKE(2, 3);

// These three go by the build id, and add nothing without one. `name` is that of a file in the
// cache's folder for the id, or "" for the file that an older perf keeps in the folder's place.
void candidates_add_cached(struct candidates *candidates, const char *name);
void candidates_add_copies(struct candidates *candidates);
void candidates_add_debug_files(struct candidates *candidates);

// Moves to the next ELF file of the right build. More may be added once it has returned false.
bool candidates_next(struct candidates *candidates);

// Returns a descriptor, or -1 and errno. Files that claim to be empty, as /proc's do, are refused.
int candidate_open(const struct candidate *candidate);

// A copy in lower case, which the caller frees, or NULL if `text` is NULL or all zeroes.
char *recorded_build_id(const char *text);
