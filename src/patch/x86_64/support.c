#include "patch/plan.h"

struct error *patching_check(void)
{
	return NULL;
}
