// An indirect function, such as strlen, is only a resolver that picks one of several at load time.
#pragma once

#include "patch/x86_64/code.h"
#include "symbols/functions.h"

typedef VECTOR(const struct function *) function_list;

// Appends the functions whose address the resolver takes, some perhaps twice.
void find_implementations(function_list *found, struct code *scratch,
			  const struct function_table *functions, const struct function *resolver);
