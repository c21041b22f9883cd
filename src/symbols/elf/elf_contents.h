// The part of an elf_file that only this folder sees.
#pragma once

#include <gelf.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "symbols/elf/elf_file.h"

// An ELF file that holds debug information for another.
struct debug_file {
	int fd;
	Elf *elf;   // NULL if there is none
	char *path; // as `opener` knows it, or NULL if it came from a server
	const struct file_opener *opener;
};

struct mini_debug {
	bool sought;
	struct buffer bytes;
	Elf *elf; // NULL if there is none
};

struct elf_contents {
	int fd;
	struct stat status;
	uint16_t machine; // that it must be for
	Elf *elf;
	const struct file_opener *opener;
	GElf_Phdr dynamic, eh_frame_header; // of type PT_NULL where the file has none

	uint8_t *copy;      // as large as the file, and filled a block at a time
	bool *block_copied; // one for each block
	bool read_failed;

	bool debug_sought, debug_requested; // on this machine, and from a server
	bool is_offline;                    // no server may be asked
	struct debug_file debug;
	struct mini_debug mini;
	struct source_index *sources;
};

struct error *elf_copy_init(struct elf_file *file);
void elf_copy_deinit(struct elf_file *file);

// Returns NULL unless the file holds all of these bytes.
const uint8_t *elf_bytes_at_offset(struct elf_file *file, uint64_t offset, uint64_t size);

// Returns NULL if the section is absent or has no bytes in the file.
Elf_Scn *elf_section_named(Elf *elf, const char *name);

void source_index_destroy(struct source_index *index);
