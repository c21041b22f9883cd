#include "encoder.h"

#include "../unit.h"
#include "base/memory.h"

enum {
	SHORT_TNT_BITS = 6,
	LONG_TNT_BITS = 47,
};

void encoder_deinit(struct encoder *encoder)
{
	buffer_deinit(&encoder->bytes);
	VECTOR_DEINIT(&encoder->deferred);
}

static void put_number(struct encoder *encoder, uint64_t number, unsigned size)
{
	for (unsigned i = 0; i < size; i++)
		buffer_put_u8(&encoder->bytes, (uint8_t)(number >> 8 * i));
}

static void put_ip(struct encoder *encoder, enum ip_header header, uint64_t ip)
{
	static const struct {
		uint8_t form, size;
	} forms[] = { { 1, 2 }, { 2, 4 }, { 4, 6 }, { 3, 6 }, { 6, 8 } };
	size_t i = 0;

	if (!ip) {
		buffer_put_u8(&encoder->bytes, header);
		return;
	}
	if (!random_below(&encoder->random, 8))
		i = random_below(&encoder->random, ARRAY_LENGTH(forms));
	while (i < 3 && (ip ^ encoder->last_ip) >> 8 * forms[i].size)
		i++;
	buffer_put_u8(&encoder->bytes, (uint8_t)(header | forms[i].form << 5));
	put_number(encoder, ip, forms[i].size);
	encoder->last_ip = ip;
}

static void flush(struct encoder *encoder)
{
	uint64_t marked = UINT64_C(1) << encoder->bit_count | encoder->bits;

	if (encoder->bit_count > SHORT_TNT_BITS) {
		buffer_put_text(&encoder->bytes, "\x02\xa3");
		put_number(encoder, marked, 6);
	} else if (encoder->bit_count) {
		put_number(encoder, marked << 1, 1);
	}
	VECTOR_FOR_EACH(ip, &encoder->deferred)
		put_ip(encoder, TIP, *ip);
	encoder->bits = encoder->bit_count = encoder->deferred.count = 0;
}

void encode_bit(struct encoder *encoder, bool is_taken)
{
	encoder->bits = encoder->bits << 1 | is_taken;
	if (++encoder->bit_count == (encoder->has_long_tnt ? LONG_TNT_BITS : SHORT_TNT_BITS))
		flush(encoder);
}

void encode_target(struct encoder *encoder, uint64_t ip)
{
	VECTOR_PUSH(&encoder->deferred, ip);
	if (!encoder->defers_tips)
		flush(encoder);
}

void encode_call(struct encoder *encoder, uint64_t return_address)
{
	encoder->returns[++encoder->return_top % ARRAY_LENGTH(encoder->returns)] = return_address;
	encoder->return_count += encoder->return_count < ARRAY_LENGTH(encoder->returns);
}

void encode_return(struct encoder *encoder, uint64_t ip)
{
	uint64_t expected = 0;

	if (encoder->return_count) {
		encoder->return_count--;
		expected = encoder->returns[encoder->return_top-- % ARRAY_LENGTH(encoder->returns)];
	}
	if (expected == ip && encoder->compresses_returns)
		encode_bit(encoder, true);
	else
		encode_ip(encoder, TIP, ip);
}

void encode_bytes(struct encoder *encoder, const void *bytes, size_t size)
{
	flush(encoder);
	if (size)
		buffer_put(&encoder->bytes, bytes, size);
}

void encode_ip(struct encoder *encoder, enum ip_header header, uint64_t ip)
{
	flush(encoder);
	put_ip(encoder, header, ip);
}

void encode_tsc(struct encoder *encoder, uint64_t tsc)
{
	ENCODE(encoder, "\x19");
	put_number(encoder, tsc, 7);
}

void encode_psb(struct encoder *encoder, uint64_t tsc, uint64_t ip)
{
	for (int i = 0; i < 8; i++)
		ENCODE(encoder, "\x02\x82");
	encoder->last_ip = encoder->return_count = 0;
	encode_tsc(encoder, tsc);
	if (ip) {
		ENCODE(encoder, "\x99\x20\x99\x01"); // in no transaction, and in 64-bit code
		encode_ip(encoder, FUP, ip);
	}
	ENCODE(encoder, "\x02\x23");
}

void encode_overflow(struct encoder *encoder, uint64_t ip)
{
	ENCODE(encoder, "\x02\xf3");
	encoder->return_count = 0;
	if (ip)
		encode_ip(encoder, FUP, ip);
}
