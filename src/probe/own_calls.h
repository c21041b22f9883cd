// How the system calls that weft makes inside a program are told from the program's own: %r12 holds
// the address after the `syscall`, mixed with this key. A signal handler may inherit the register,
// but not the address.
#pragma once

#define OWN_CALL_KEY 0x7765667420f00d5aULL
