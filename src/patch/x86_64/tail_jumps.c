#include "patch/x86_64/tail_jumps.h"

bool find_tail_targets(function_list *found, struct code *scratch,
		       const struct function_table *functions, const struct function *function)
{
	const struct address_range body = { function->address, function->address + function->size };
	bool leaves_file = false;

	if (!code_decode(scratch, body))
		return false;
	VECTOR_FOR_EACH(jump, &scratch->instructions) {
		leaves_file |= instruction_is_indirect_jump(jump);
		if (!instruction_is_direct_jump(jump) || address_range_holds(body, jump->target))
			continue;
		const struct function *target = function_table_find(functions, jump->target);

		leaves_file |= elf_file_in_plt(scratch->file, jump->target);
		if (target && target->address == jump->target && !target->is_part)
			VECTOR_PUSH(found, target);
	}
	return leaves_file;
}
