#include "trace/file/chunk.h"

#include <string.h>
#include <xxhash.h>

uint64_t checksum(const void *bytes, size_t size)
{
	return XXH3_64bits(bytes, size);
}

uint32_t preamble_checksum(const struct preamble *preamble)
{
	return (uint32_t)checksum(preamble, offsetof(struct preamble, checksum));
}

static uint64_t header_checksum(const struct chunk_header *header)
{
	return checksum(header, offsetof(struct chunk_header, checksum));
}

void chunk_header_seal(struct chunk_header *header, const void *payload, size_t size)
{
	memcpy(header->marker, CHUNK_MARKER, sizeof(header->marker));
	header->payload_size = (uint32_t)size;
	header->payload_checksum = checksum(payload, size);
	header->checksum = header_checksum(header);
}

bool chunk_header_is_sound(const struct chunk_header *header)
{
	return memcmp(header->marker, CHUNK_MARKER, sizeof(header->marker)) == 0 &&
	       header->checksum == header_checksum(header) &&
	       header->payload_size <= PAYLOAD_SIZE_MAX && header->position <= POSITION_MAX &&
	       header->first_ns <= header->last_ns && header->last_ns <= TIME_NS_MAX;
}
