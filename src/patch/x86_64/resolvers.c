#include "patch/x86_64/resolvers.h"

void find_implementations(function_list *found, struct code *scratch,
			  const struct function_table *functions, const struct function *resolver)
{
	if (!code_decode(scratch, (struct address_range){ resolver->address,
							  resolver->address + resolver->size }))
		return;
	VECTOR_FOR_EACH(instruction, &scratch->instructions) {
		uint64_t taken = instruction->takes_address ? instruction->target : 0;

		if (!taken && !scratch->file->position_independent)
			taken = instruction_constant(instruction);
		const struct function *function = function_table_find(functions, taken);

		if (function && function->address == taken && function != resolver &&
		    !function->is_part)
			VECTOR_PUSH(found, function);
	}
}
