#include "symbols/unwind/encoded_pointer.h"

#include <dwarf.h>
#include <stdbool.h>

enum {
	ENCODING_FORMAT = 0x0f,
	ENCODING_BASE = 0x70,
};

struct error *read_encoded_number(struct cursor *in, uint8_t encoding, uint64_t *value)
{
	bool is_signed = encoding & DW_EH_PE_signed;
	uint16_t half;
	uint32_t word;

	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_uleb128:
		return cursor_uleb(in, value);
	case DW_EH_PE_sleb128:
		return cursor_sleb(in, (int64_t *)value);
	case DW_EH_PE_udata2:
	case DW_EH_PE_sdata2:
		TRY(cursor_u16(in, &half));
		*value = is_signed ? (uint64_t)(int16_t)half : half;
		return NULL;
	case DW_EH_PE_udata4:
	case DW_EH_PE_sdata4:
		TRY(cursor_u32(in, &word));
		*value = is_signed ? (uint64_t)(int32_t)word : word;
		return NULL;
	case DW_EH_PE_absptr:
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(in, value);
	default:
		return cursor_error(in, "pointer encoding %#x is unknown", encoding);
	}
}

struct error *read_encoded_pointer(struct cursor *in, uint64_t base, uint8_t encoding,
				   uint64_t *value)
{
	uint64_t here = base + cursor_offset(in);

	TRY(read_encoded_number(in, encoding, value));
	if ((encoding & ENCODING_BASE) == DW_EH_PE_pcrel)
		*value += *value ? here : 0;
	else if (encoding & ENCODING_BASE)
		return cursor_error(in, "pointer encoding %#x is unknown", encoding);
	return NULL;
}
