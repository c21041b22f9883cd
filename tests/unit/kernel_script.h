// The words of a script (see trace_builder.h) for what the kernel reports.
//
//   read,3,0,64[  ...  ]=5    a system call by name or number, with its arguments and result; it
//                             lasts while the words between run. `]=?` has no result, `]` gives 0.
//   i386:5[                   a 32-bit call
//   running  runnable  blocked    a change of state; add :CPU for one other than 0
//   woken:TID  woken:TID/NAME     made runnable by a traced thread, or by another one
//   woken:timer  woken:interrupt
//   custom:NAME,FIELD=VALUE,...   a user's event
//   mark:"text"  mark:"text"...   the program's mark, whole or truncated
//   sample:main/work/puts@libc    a sample's stack, from the outside in. After commas may follow
//   its
//                                 counter (cycles), its period (1), cpu=N and `truncated`.
//   tally:NAME=AMOUNT
//
// An argument is a number, or one of these. Text may hold \xNN, as it must for a comma or a space.
//
//   "text"  "text"...   what it pointed to, whole or truncated
//   >"text"             the same, as the call ended
//   !                   an unreadable pointer
//   3<PATH>             a descriptor and its file
//   FIELD=VALUE         a user's field: a number, "text" or a word
#pragma once

#include <stdio.h>

#include "trace_builder.h"

// Returns false if the word is of another kind.
bool run_kernel_word(struct trace_builder *builder, char *word);

// "sys:NUMBER=RESULT/DURATION", with "~" in front or behind where a window cut it; a state, as in
// a script; "custom:NAME"; a mark, as in a script but with no escapes; or a sample, with the
// numbers of its functions, and its period.
void describe_kernel_event(FILE *out, const struct event *event);
