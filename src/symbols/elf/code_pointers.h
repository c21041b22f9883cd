// The addresses of code that a file's data holds: tables of functions, and of labels.
#pragma once

#include "symbols/elf/dynamic.h"

// Adds each word that points into the code. Where the file has a fixed address, nothing tells a
// pointer from a number, so there may be too many.
void code_pointers_find(struct relocations *found, struct elf_file *file);
