// MiniDebugInfo: a stripped file's symbol table, kept as an xz-compressed ELF file in the section
// .gnu_debugdata.
#pragma once

#include "symbols/elf/elf_contents.h"

// Unpacked once, and lasts as long as `file`. NULL if there is none; also, after a notice, if it
// is damaged or over the limit.
Elf *mini_debug_of(struct elf_file *file);

void mini_debug_deinit(struct mini_debug *mini);
