#include "import/perf_data/aux_kind.h"

const struct aux_kind *aux_kind_of(uint32_t type)
{
	static const struct aux_kind unknown = { "an unknown kind of hardware trace" },
				     bts = { "Intel BTS" }, coresight = { "Arm CoreSight" },
				     s390 = { "s390 sampling data" }, ptt = { "HiSilicon PTT" };
	// By perf's numbers.
	static const struct aux_kind *const kinds[] = { &unknown,   &intel_pt_kind, &bts,
							&coresight, &arm_spe_kind,  &s390,
							&ptt };

	return type < ARRAY_LENGTH(kinds) ? kinds[type] : &unknown;
}
