#include "memory/spe/sources.h"

#include "base/memory.h"
#include "trace/memory.h"

enum implementer {
	ARM = 0x41,
	HISILICON = 0x48,
	NVIDIA = 0x4e,
	AMPERE = 0xc0,
};

static const struct spe_sources neoverse = { {
	[0] = { true, LEVEL_L1 },
	[8] = { true, LEVEL_L2 },
	[9] = { true, LEVEL_PEER },
	[10] = { true, LEVEL_PEER }, // in its own cluster
	[11] = { true, LEVEL_L3 },   // the system cache
	[12] = { true, LEVEL_PEER }, // in another cluster
	[13] = { true, LEVEL_REMOTE },
	[14] = { true, LEVEL_DRAM },
} };

static const struct spe_sources ampere_one = { {
	[0] = { true, LEVEL_PEER }, // or a device
	[3] = { true, LEVEL_L3 },
	[5] = { true, LEVEL_REMOTE },
	[7] = { true, LEVEL_DRAM },
	[8] = { true, LEVEL_L1 },
	[9] = { true, LEVEL_L2 },
} };

static const struct spe_sources hip12 = {
	{
		[0] = { true, LEVEL_PEER },
		[1] = { true, LEVEL_PEER, true },
		[2] = { true, LEVEL_L3 },
		[3] = { true, LEVEL_L3, true },
		[4] = { true, LEVEL_PEER }, // in another cluster
		[5] = { true, LEVEL_PEER, true },
		[6] = { true, LEVEL_REMOTE },
		[7] = { true, LEVEL_REMOTE, true },
		[8] = { true, LEVEL_DRAM },
		[9] = { true, LEVEL_REMOTE },
		[13] = { true, LEVEL_UNKNOWN }, // a device
		[16] = { true, LEVEL_L2 },
		[17] = { true, LEVEL_L2, true },
		[18] = { true, LEVEL_L1 },
	},
	.tells_modified = true,
};

static const struct {
	uint8_t implementer;
	uint16_t part;
	const struct spe_sources *sources;
} cpus[] = {
	{ ARM, 0xd0c, &neoverse },    // Neoverse N1
	{ ARM, 0xd40, &neoverse },    // Neoverse V1
	{ ARM, 0xd44, &neoverse },    // Cortex-X1
	{ ARM, 0xd49, &neoverse },    // Neoverse N2
	{ ARM, 0xd4b, &neoverse },    // Cortex-A78C
	{ ARM, 0xd4c, &neoverse },    // Cortex-X1C
	{ ARM, 0xd4d, &neoverse },    // Cortex-A715
	{ ARM, 0xd4e, &neoverse },    // Cortex-X3
	{ ARM, 0xd4f, &neoverse },    // Neoverse V2
	{ ARM, 0xd81, &neoverse },    // Cortex-A720
	{ ARM, 0xd82, &neoverse },    // Cortex-X4
	{ ARM, 0xd84, &neoverse },    // Neoverse V3
	{ ARM, 0xd85, &neoverse },    // Cortex-X925
	{ ARM, 0xd87, &neoverse },    // Cortex-A725
	{ ARM, 0xd89, &neoverse },    // Cortex-A720AE
	{ NVIDIA, 0x010, &neoverse }, // Olympus
	{ AMPERE, 0xac4, &ampere_one }, { HISILICON, 0xd06, &hip12 },
};

const struct spe_sources *spe_sources_of(uint64_t midr)
{
	for (size_t i = 0; i < ARRAY_LENGTH(cpus); i++)
		if (cpus[i].implementer == (midr >> 24 & 0xff) &&
		    cpus[i].part == (midr >> 4 & 0xfff))
			return cpus[i].sources;
	return NULL;
}
