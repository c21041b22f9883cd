// Opens files as a traced program sees them: inside its root and mount namespace, and with its
// rights, so that a program cannot make a recorder that is root read anything on its behalf.
#pragma once

#include "base/cleanup.h"
#include "process/mappings.h"
#include "process/proc.h"
#include "symbols/elf/elf_file.h"

struct program_files {
	struct file_opener opener; // works after the program has gone
	int root_fd;
	char *root; // as paths in its mappings begin
	struct task_status status;
};

struct error *program_files_create(pid_t tid, struct program_files **result);
void program_files_destroy(struct program_files *files);
DEFINE_AUTO_DESTROY(program_files)

// The mapped file's path as the program would name it. The caller frees it.
char *program_files_path(const struct program_files *files, pid_t tid,
			 const struct mapping *mapping);

// Opens the mapped file, even a deleted one where that can be done. Returns -1 and sets errno.
int program_files_open_mapped(struct program_files *files, pid_t tid, const struct mapping *mapping,
			      bool is_executable);

// An O_PATH descriptor for the absolute `path`, looked up with the recorder's own rights.
int program_files_locate(const struct program_files *files, const char *path);
