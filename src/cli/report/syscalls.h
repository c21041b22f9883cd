// Lays out system calls as the table that `weft report --by syscall` prints.
#pragma once

#include "analysis/syscall_profile.h"
#include "cli/table.h"

struct error *syscall_table_find_column(const char *name, size_t *column);

void syscall_table_init(struct table *table, struct syscall_profile *profile, size_t sort_column);
