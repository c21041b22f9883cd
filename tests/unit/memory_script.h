// The word of a script (see trace_builder.h) for an access to memory or a sampled branch.
//
//   mem:OP,KEY=VALUE,...   OP is load, store, update, branch or none. What has no key is unknown.
//
//   at  phys  to  size  cycles  cpu  offset     numbers
//   tlb  remote  mispredicted                   1 if it missed, was remote or was mispredicted, or
//   0 level                                       by name in=FUNCTION  in=FUNCTION:LINE its site,
//   in app.c; by default in work global  heap  stack  field                  names; a field comes
//   after its object via=timer  via=filtered                     a sample a millisecond, or SPE
//   from 30 cycles on;
//                                               by default plain SPE
#pragma once

#include <stdio.h>

#include "trace_builder.h"

// `words` follow the colon.
void run_memory_word(struct trace_builder *builder, char *words);

// "mem:load,at=0x10", which goes on with the cycles if they are known.
void describe_access(FILE *out, const struct memory_access *access);
