// The kernel's shared library, of which every 64-bit process has the same image.
#pragma once

#include "symbols/elf/elf_file.h"

// Opens a copy of our own.
struct error *vdso_open(struct elf_file **file);
