// Prints every status and event that XRay's interface gives it, so that runtimes can be compared.
#include <climits>
#include <cstdio>
#include <initializer_list>
#include <xray/xray_interface.h>

#define TRACED [[clang::xray_always_instrument]] __attribute__((noinline))
#define UNTRACED [[clang::xray_never_instrument]]
#define SHOW(call) printf("%s = %ld\n", #call, (long)(call))

static volatile long sink;

TRACED long leaf(long value)
{
	return sink = value + 1;
}

TRACED long other_leaf(long value)
{
	return sink = value * 3;
}

TRACED long tail(long value)
{
	return leaf(value * 2);
}

#ifdef CONDITIONAL_JUMP
[[clang::xray_always_instrument]] __attribute__((minsize)) long either(long value);
#endif

TRACED long either(long value)
{
	return value > 3 ? leaf(value) : other_leaf(value);
}

TRACED long recurse(long depth)
{
	return sink = depth ? recurse(depth - 1) + 1 : 0;
}

[[clang::xray_log_args(1)]] TRACED long logged(long value)
{
	return sink = value - 1;
}

TRACED void thrower()
{
	throw 7;
}

// Clang's sled mixes up arguments that have to change registers, so these are already in place.
TRACED void announce_typed(size_t type, const char *text, long size)
{
	__xray_typedevent(type, text, size);
}

TRACED long announce(const char *text, long size)
{
	__xray_customevent(text, size);
	announce_typed(size, text + 1, size - 1);
	return leaf(size);
}

TRACED long unused(long value)
{
	return sink = value - 9;
}

UNTRACED static const char *name_of(int32_t id)
{
#define NAME(function)                                                                             \
	if (__xray_function_address(id) == (uintptr_t)(function))                                  \
	return #function
	NAME(leaf);
	NAME(other_leaf);
	NAME(tail);
	NAME(either);
	NAME(recurse);
	NAME(logged);
	NAME(thrower);
	NAME(announce);
	NAME(announce_typed);
	return __xray_function_address(id) ? "another" : "none";
}

UNTRACED static void on_event(int32_t id, XRayEntryType type)
{
	printf("event %s %d id %d\n", name_of(id), type, id);
}

UNTRACED static void on_argument(int32_t id, XRayEntryType type, uint64_t argument)
{
	printf("argument %s %d %lu\n", name_of(id), type, argument);
}

UNTRACED static void on_custom(void *data, size_t size)
{
	printf("custom %.*s\n", (int)size, (char *)data);
}

// Its first parameter's type depends on the version of LLVM.
template <typename Type> UNTRACED static void on_typed(Type type, const void *data, size_t size)
{
	printf("typed %d %.*s\n", (uint16_t)type, (int)size, (const char *)data);
}

UNTRACED static void work()
{
	SHOW(tail(sink = 2));
	SHOW(either(sink = 1));
	SHOW(either(sink = 5));
	SHOW(recurse(sink = 2));
	SHOW(logged(sink = 1234567890123));
	SHOW(announce("hello", sink = 5));
	try {
		thrower();
	} catch (int thrown) {
		SHOW(thrown);
	}
}

UNTRACED static void one_by_one()
{
	int32_t last = __xray_max_function_id();

	for (int32_t id : { 0, -1, last + 1, INT_MAX, INT_MIN }) {
		SHOW(__xray_patch_function(id));
		SHOW(__xray_unpatch_function(id));
		SHOW(__xray_function_address(id));
	}
	for (int32_t id = 1; id <= last; id++) {
		printf("function %d is %s\n", id, name_of(id));
		SHOW(__xray_patch_function(id));
		work();
		SHOW(__xray_unpatch_function(id));
	}
}

UNTRACED int main()
{
	static const char first[] = "name", second[] = "name";

	SHOW(__xray_max_function_id());
	SHOW(__xray_unpatch());
	SHOW(__xray_patch());
	work();
	SHOW(__xray_set_handler(on_event));
	work();
	__xray_init();
	SHOW(__xray_patch());
	SHOW(__xray_set_handler_arg1(on_argument));
	SHOW(__xray_set_customevent_handler(on_custom));
	SHOW(__xray_set_typedevent_handler(on_typed));
	work();
	SHOW(__xray_unpatch());
	work();
	one_by_one();
	SHOW(__xray_patch());
	SHOW(__xray_unpatch_function(1));
	SHOW(__xray_remove_handler_arg1());
	SHOW(__xray_remove_customevent_handler());
	SHOW(__xray_remove_typedevent_handler());
	work();
	SHOW(__xray_remove_handler());
	work();
	for (const char *name : { first, second, first })
		SHOW(__xray_register_event_type(name));
}
