// What the probe must do or note before the program makes certain system calls.
#pragma once

#include "probe/inside.h"
#include "probe/stub_abi.h"

#pragma GCC visibility push(hidden)

enum syscall_sequel before_system_call(const struct saved_registers *registers);

#pragma GCC visibility pop
