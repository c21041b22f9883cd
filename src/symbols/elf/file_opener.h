// Ways to open a file by its path. None of them opens a device or a pipe.
#pragma once

// Opens files as the traced program would: inside its root, and with its rights.
struct file_opener {
	void *context;
	int (*open)(void *context, const char *path); // a regular file to read, or -1 and errno
};

// For files named on weft's own command line.
extern const struct file_opener own_file_opener;

// Opens a regular file as if the folder `root` were "/": neither a link nor ".." leads out of it.
int file_open_in_root(int root, const char *path);
