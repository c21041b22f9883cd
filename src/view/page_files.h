// The files of src/view/page, which are built into the program.
#pragma once

#include "base/embedded.h"

// For the path of a request: "/" or "/NAME". NULL if there is none.
const struct embedded_file *page_file_find(const char *path);

const char *page_file_type(const struct embedded_file *file);
