#include "syscalls/table.h"

#include "syscalls/table/notation.h"

// Each of these builds on the ones before.
#include "syscalls/table/scalars.def"

#include "syscalls/table/file_constants.def"
#include "syscalls/table/network_constants.def"
#include "syscalls/table/process_constants.def"

#include "syscalls/table/structs.def"

#include "syscalls/table/variants.def"

static const struct signature signatures[] = {
#include "syscalls/table/calls.def"
};

const struct signature raw_signature = {
	.result = LONG(result),
	.parameters = { UNDECODED },
};

const struct type *const address_family_type = &family_type;

static const struct signature *by_number[SYSCALL_ABIS][CAPTURED_NUMBER_LIMIT];

__attribute__((constructor)) static void index_signatures(void)
{
	for (size_t row = 0; row < ARRAY_LENGTH(signatures); row++)
		for (unsigned abi = 0; abi < SYSCALL_ABIS; abi++)
			if (signatures[row].numbers[abi] != NO_NUMBER)
				by_number[abi][signatures[row].numbers[abi]] = &signatures[row];
}

const struct signature *signature_find(unsigned abi, uint32_t number)
{
	return abi < SYSCALL_ABIS && number < CAPTURED_NUMBER_LIMIT ? by_number[abi][number] : NULL;
}
