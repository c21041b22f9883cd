// Any bytes, in any pieces, give the records that a plain reading of the whole does.
#include <stdlib.h>

#include "memory/spe/decoder.h"
#include "memory/spe/dump.h"
#include "spe_check.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static FILE *nowhere;

	if (!nowhere)
		nowhere = fopen("/dev/null", "we");
	if (!size)
		return 0;

	struct spe_dump dump = { nowhere };

	spe_recognise(data, size);
	spe_dump_add(&dump, data, size / 2);
	spe_dump_add(&dump, data + size / 2, size - size / 2);
	spe_dump_end(&dump);
	if (dump.position != size || check_spe(data, size, data[size - 1]))
		abort();
	return 0;
}
