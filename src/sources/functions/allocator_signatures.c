#include "sources/functions/allocator_signatures.h"

#include "base/memory.h"

#define POINTER(name)                                                                              \
	{                                                                                          \
		name, VALUE_POINTER, 8                                                             \
	}
#define NUMBER(name)                                                                               \
	{                                                                                          \
		name, VALUE_UNSIGNED, 8                                                            \
	}

static const struct field signatures[ALLOCATOR_KINDS][ALLOCATOR_FIELDS_MAX] = {
	[ALLOCATOR_MALLOC] = { POINTER(""), NUMBER("size") },
	[ALLOCATOR_CALLOC] = { POINTER(""), NUMBER("count"), NUMBER("size") },
	[ALLOCATOR_MEMALIGN] = { POINTER(""), NUMBER("alignment"), NUMBER("size") },
	[ALLOCATOR_POSIX_MEMALIGN] = { { "", VALUE_SIGNED, 4 },
				       POINTER("result"),
				       NUMBER("alignment"),
				       NUMBER("size") },
	[ALLOCATOR_REALLOC] = { POINTER(""), POINTER("block"), NUMBER("size") },
	[ALLOCATOR_REALLOCARRAY] = { POINTER(""), POINTER("block"), NUMBER("count"),
				     NUMBER("size") },
	[ALLOCATOR_FREE] = { { "", VALUE_VOID }, POINTER("block") },
	[ALLOCATOR_HELPER] = { POINTER("") },
};

struct located_signature *allocator_signature_create(enum allocator_kind kind)
{
	// %rax, %rdi, %rsi and %rdx, by DWARF's numbers.
	static const uint8_t registers[] = { 0, 5, 4, 1 };
	struct located_signature *located = NEW(struct located_signature);
	struct field *fields = xcalloc(ALLOCATOR_FIELDS_MAX, sizeof(*fields));
	uint32_t count = 0;

	located->places = xcalloc(ALLOCATOR_FIELDS_MAX, sizeof(struct place));
	for (; count < ARRAY_LENGTH(registers) && signatures[kind][count].name; count++) {
		fields[count] = signatures[kind][count];
		if (fields[count].kind != VALUE_VOID)
			located->places[count] = (struct place){ PLACE_REGISTER, registers[count] };
	}
	if (kind != ALLOCATOR_HELPER) {
		located->places[count] = (struct place){ PLACE_STACK, 0 };
		fields[count++] = (struct field)POINTER("caller");
	}
	located->signature = (struct signature){ count, fields };
	return located;
}
