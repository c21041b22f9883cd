// A global's fields, as a tree that grows where samples land.
#pragma once

#include "symbols/dwarf/die.h"
#include "trace/write/memory_writer.h"

// Of the variable that `die` describes. NULL if it has no type.
struct field_tree *field_tree_create(struct die die, uint32_t object, const char *name,
				     uint64_t size);
void field_tree_destroy(struct field_tree *tree);

// The field at `offset`, which must be less than the size; or NO_FIELD.
uint32_t field_tree_find(struct field_tree *tree, struct trace_writer *writer, uint64_t offset);
