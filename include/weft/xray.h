// LLVM's XRay interface, as libweft-xray implements it, for C as well as C++. The names, values and
// signatures are those of <xray/xray_interface.h>, so include one or the other.
//
//	clang -fxray-instrument program.c $(pkg-config --cflags --libs weft-xray)
//
// Any thread may call these at any time, and so may a signal handler.
#ifndef WEFT_XRAY_H
#define WEFT_XRAY_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef enum XRayEntryType {
	ENTRY = 0,
	EXIT = 1,
	TAIL = 2,
	LOG_ARGS_ENTRY = 3, // the entry of a function marked xray_log_args
	CUSTOM_EVENT = 4,
	TYPED_EVENT = 5
} XRayEntryType;

typedef enum XRayPatchingStatus {
	NOT_INITIALIZED = 0, // the program has no sleds, or none that this library understands
	SUCCESS = 1,
	ONGOING = 2, // another call is patching or unpatching, and this one did nothing
	FAILED = 3   // errno says why
} XRayPatchingStatus;

// Mark a handler, and all that it calls, xray_never_instrument. Other threads may still call it
// just after it is replaced. Each of these returns 1, or 0 if the program has no sleds.
int __xray_set_handler(void (*handler)(int32_t id, XRayEntryType type));
int __xray_remove_handler(void);

// While this one is set, it gets LOG_ARGS_ENTRY in place of the plain handler.
int __xray_set_handler_arg1(void (*handler)(int32_t id, XRayEntryType type, uint64_t argument));
int __xray_remove_handler_arg1(void);

// For clang's __xray_customevent() and __xray_typedevent() in patched functions.
int __xray_set_customevent_handler(void (*handler)(void *data, size_t size));
int __xray_remove_customevent_handler(void);
int __xray_set_typedevent_handler(void (*handler)(uint16_t type, const void *data, size_t size));
int __xray_remove_typedevent_handler(void);

// Numbers names from 0, by their address and not their text. Past 65,535 names, all get 65,535.
uint16_t __xray_register_event_type(const char *name);

XRayPatchingStatus __xray_patch(void);
XRayPatchingStatus __xray_unpatch(void);
XRayPatchingStatus __xray_patch_function(int32_t id);
XRayPatchingStatus __xray_unpatch_function(int32_t id);

// Ids run from 1 to the maximum. Any other has the address 0.
size_t __xray_max_function_id(void);
uintptr_t __xray_function_address(int32_t id);

// Reads the sled map now, which the first of the other calls does otherwise.
void __xray_init(void);

#ifdef __cplusplus
}
#endif

#endif
