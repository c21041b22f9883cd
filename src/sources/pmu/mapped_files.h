// Keeps open the files that a recording's programs map, so that their code can be read later, even
// if they are deleted or replaced meanwhile. Each is opened inside its program's root, and with its
// rights.
#pragma once

#include "sources/pmu/reader.h"
#include "symbols/elf/elf_file.h"

struct mapped_files;

// Debug files are looked for as the process `pid` would, or as weft would if that is 0.
struct mapped_files *mapped_files_create(pid_t pid);
void mapped_files_destroy(struct mapped_files *files);
DEFINE_AUTO_DESTROY(mapped_files)

// For the finder. Any number of threads may use it, while no file is being kept.
const struct file_opener *mapped_files_opener(const struct mapped_files *files);

// `age_ns` is how long ago it was mapped. It amends `mapping` so that the finder gets that file or
// none: with its build id, or with a path that says "(deleted)", which lasts until the next call.
void mapped_files_keep(struct mapped_files *files, struct perf_mapping *mapping, uint64_t inode,
		       uint64_t age_ns);
