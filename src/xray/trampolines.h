// What patched sleds call, and the handlers that these call in turn.
#pragma once

// A patched sled is a call, two bytes that leave the sled, and the function's id.
#define SLED_CALL_SIZE 5
#define SLED_ID_OFFSET 7

#ifndef __ASSEMBLER__
#pragma GCC visibility push(hidden)

typedef void (*any_handler)(void);

extern _Atomic any_handler weft_xray_handler, weft_xray_argument_handler;
extern _Atomic any_handler weft_xray_custom_handler, weft_xray_typed_handler;

void weft_xray_entry(void);
void weft_xray_exit(void);
void weft_xray_tail(void);
void weft_xray_entry_with_argument(void);

#pragma GCC visibility pop
#endif
