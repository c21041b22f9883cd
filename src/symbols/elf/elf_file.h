// An executable or shared library, checked once so that the rest of weft can trust its layout.
// Its bytes are copied as they are needed and never mapped, so a file that shrinks or is
// rewritten while open can neither fault the reader nor change what was already checked.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/error.h"
#include "base/vector.h"
#include "symbols/elf/file_opener.h"

struct elf_segment {
	uint64_t address, memory_size, offset, file_size;
	bool executable, writable;
};

struct address_range {
	uint64_t start, end;
};

static inline bool address_range_holds(struct address_range range, uint64_t address)
{
	return address >= range.start && address < range.end;
}

struct elf_file {
	char *path;
	const char *name;        // the last part of `path`
	char *build_id;          // hex, or NULL
	const char *interpreter; // or NULL
	uint64_t entry;
	bool position_independent;
	bool is_program; // rather than a library or the loader
	bool for_glibc;  // by its interpreter or ABI note, or as glibc's loader
	bool has_go_code;
	VECTOR(struct elf_segment) segments; // the loaded ones, in address order
	VECTOR(struct address_range) code;   // executable sections or segments, without the PLT
	struct elf_contents *contents;
};

// Takes over `fd`. A malformed or cut file, or one for another CPU, is an error. `opener` is used
// during this call and later ones to look for separate debug files, and must outlive the file.
struct error *elf_file_open(int fd, const char *path, const struct file_opener *opener,
			    struct elf_file **file);
// The same for a file of the CPU that weft runs on.
struct error *elf_file_open_native(int fd, const char *path, const struct file_opener *opener,
				   struct elf_file **file);
// The same for the DWARF and data symbols alone, of any file that has had an outline. It has no
// segments and no bytes. NULL if it is no ELF file.
struct elf_file *elf_file_open_for_names(int fd, const char *path,
					 const struct file_opener *opener);
void elf_file_destroy(struct elf_file *file);
DEFINE_AUTO_DESTROY(elf_file)

// The functions below take addresses as the file has them, before any load bias.

// What the file loads at `address`, or NULL if it does not hold all of it. The bytes last as long
// as the file.
const uint8_t *elf_file_bytes(struct elf_file *file, uint64_t address, uint64_t size);

// For a single pass over much of the file: it keeps nothing in memory.
bool elf_file_copy(struct elf_file *file, uint64_t address, void *copy, size_t size);

// These two return NULL if nothing in the file is loaded at `address`, or if it is not code.
const struct elf_segment *elf_file_segment_at(const struct elf_file *file, uint64_t address);
const struct address_range *elf_file_code_at(const struct elf_file *file, uint64_t address);

// Whether `address` is executable, and yet in none of the file's `code`.
bool elf_file_in_plt(const struct elf_file *file, uint64_t address);

bool elf_file_loaded_section(const struct elf_file *file, const char *name,
			     struct address_range *range);

// Closes the file's descriptors. What was read until now stays, and nothing more is found.
void elf_file_release(struct elf_file *file);

// Reads all that a released file loads, through a new descriptor, if that is of the same file.
bool elf_file_read_all(struct elf_file *file, int fd);

// Whether it is the file that had that status, and did not change in between.
bool elf_file_has_status(const struct elf_file *file, const struct stat *status);

// Fails if the file was written to or could not be read since it was opened.
struct error *elf_file_check_unchanged(const struct elf_file *file);
