#pragma GCC visibility push(default)
#include "weft/xray.h"
#pragma GCC visibility pop

#include <errno.h>
#include <stdatomic.h>

#include "xray/patching.h"
#include "xray/sled_index.h"
#include "xray/trampolines.h"
#include "xray/vector_state.h"

// pkg-config's flags ask for this, so that a link which also takes in LLVM's runtime fails on the
// duplicate names. Otherwise LLVM's would win in silence.
const char weft_xray_linked[] = "libweft-xray " WEFT_VERSION;

_Atomic any_handler weft_xray_handler, weft_xray_argument_handler;
_Atomic any_handler weft_xray_custom_handler, weft_xray_typed_handler;

// Nothing is done before main, so a program that never calls the library pays nothing for it.
static const struct sled_index *prepare(void)
{
	weft_xray_examine_cpu();
	return weft_xray_index();
}

static int set_handler(_Atomic any_handler *slot, any_handler handler)
{
	if (!prepare())
		return 0;
	atomic_store(slot, handler);
	return 1;
}

int __xray_set_handler(void (*handler)(int32_t id, XRayEntryType type))
{
	return set_handler(&weft_xray_handler, (any_handler)handler);
}

int __xray_remove_handler(void)
{
	return set_handler(&weft_xray_handler, NULL);
}

int __xray_set_handler_arg1(void (*handler)(int32_t id, XRayEntryType type, uint64_t argument))
{
	return set_handler(&weft_xray_argument_handler, (any_handler)handler);
}

int __xray_remove_handler_arg1(void)
{
	return set_handler(&weft_xray_argument_handler, NULL);
}

int __xray_set_customevent_handler(void (*handler)(void *data, size_t size))
{
	return set_handler(&weft_xray_custom_handler, (any_handler)handler);
}

int __xray_remove_customevent_handler(void)
{
	return set_handler(&weft_xray_custom_handler, NULL);
}

int __xray_set_typedevent_handler(void (*handler)(uint16_t type, const void *data, size_t size))
{
	return set_handler(&weft_xray_typed_handler, (any_handler)handler);
}

int __xray_remove_typedevent_handler(void)
{
	return set_handler(&weft_xray_typed_handler, NULL);
}

static bool has_function(const struct sled_index *index, int32_t id)
{
	return index && id > 0 && (size_t)id <= index->function_count;
}

static XRayPatchingStatus switch_all(bool on)
{
	const struct sled_index *index = prepare();

	return index ? weft_xray_switch(index, EVERY_FUNCTION, on) : NOT_INITIALIZED;
}

// With no sleds at all, LLVM too calls the id bad, and not the runtime uninitialised.
static XRayPatchingStatus switch_one(int32_t id, bool on)
{
	const struct sled_index *index = prepare();

	if (has_function(index, id))
		return weft_xray_switch(index, id, on);
	errno = EINVAL;
	return FAILED;
}

XRayPatchingStatus __xray_patch(void)
{
	return switch_all(true);
}

XRayPatchingStatus __xray_unpatch(void)
{
	return switch_all(false);
}

XRayPatchingStatus __xray_patch_function(int32_t id)
{
	return switch_one(id, true);
}

XRayPatchingStatus __xray_unpatch_function(int32_t id)
{
	return switch_one(id, false);
}

size_t __xray_max_function_id(void)
{
	const struct sled_index *index = prepare();

	return index ? index->function_count : 0;
}

uintptr_t __xray_function_address(int32_t id)
{
	const struct sled_index *index = prepare();

	return has_function(index, id) ? sled_function(index->firsts[id - 1]) : 0;
}

void __xray_init(void)
{
	prepare();
}
