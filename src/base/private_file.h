// Creates outputs. They hold secrets, so each has mode 0600, is never written through a planted
// link, and belongs to the user who ran sudo.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

// The file grows under a temporary name beside `path`, and an existing file is untouched until
// `private_file_publish`. A device or pipe, such as /dev/null, is written in place.
struct private_file {
	int fd;
	char *path;
	char *temporary; // NULL once published
};

struct error *private_file_init(struct private_file *file, const char *path);

// Gives the file its name; writing may go on. With `keep_old`, what was there becomes PATH.old.
struct error *private_file_publish(struct private_file *file, bool keep_old);

// Closes the file, and removes it if it was never published. Harmless on all zeroes, and after a
// failed `private_file_init`.
void private_file_deinit(struct private_file *file);

// An output of several files, which grows under a temporary name beside `path`. It and the folders
// in it have mode 0700. Nothing but an empty folder is ever replaced.
struct private_folder {
	int fd;
	char *path;
	char *temporary; // NULL once published
};

struct error *private_folder_init(struct private_folder *folder, const char *path);

// In these two, `name` is a path inside the folder. A file is created if it is new, and the caller
// closes `*fd`.
struct error *private_folder_add_folder(struct private_folder *folder, const char *name);
struct error *private_folder_append(struct private_folder *folder, const char *name, int *fd);

// Gives the folder its name. Nothing may be added afterwards.
struct error *private_folder_publish(struct private_folder *folder);

// Removes a folder that was never published. A signal handler may call it.
void private_folder_discard(const struct private_folder *folder);

// Discards the folder too. Harmless after a failed `private_folder_init`.
void private_folder_deinit(struct private_folder *folder);

// Finds who ran sudo. False unless this process is root under sudo.
bool sudo_caller(uid_t *uid, gid_t *gid);

// Fails if this process is root, and sudo's variables are there but name no caller.
struct error *sudo_caller_check(void);
