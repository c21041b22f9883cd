#include <inttypes.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/units.h"
#include "memory/timer/inference.h"
#include "unit.h"

enum {
	CODE = 0x400000,
	TABLE = 0x500000, // of jumps, all to CODE + 16
	ROUNDS = 20000,
};

// `code` is hex, a word at a time for aarch64, with a bar where the interrupt came.
struct example {
	const char *code, *expected, *text;
};

static const struct instruction_set amd = { decode_x86_64 }, intel = { decode_x86_64, true },
				    arm = { decode_aarch64 };

// Register N holds (N + 1) * 0x1000, but for three.
static struct registers sampled(void)
{
	struct registers registers = { .known = ALL_REGISTERS };

	for (unsigned i = 0; i < REGISTERS; i++)
		registers.values[i] = (i + 1) * 0x1000;
	registers.values[3] = UINT64_C(0x7f00fffffff0);
	registers.values[5] = CODE + 8;
	registers.values[6] = UINT64_C(0x2a00000000007000);
	return registers;
}

static bool read_pointer(void *context, uint64_t address, uint64_t *pointer)
{
	*pointer = CODE + 16;
	return address >= TABLE && address < TABLE + 0x10000;
}

static struct inference infer(const struct instruction_set *set, const struct buffer *bytes,
			      uint64_t offset)
{
	CLEANUP(outline_deinit) struct outline outline;
	const struct code_run code = { bytes->bytes, CODE, (uint32_t)bytes->size };
	const struct registers registers = sampled();

	outline_init(&outline, set->decode, code);
	return infer_access(set, &(struct sampled_function){ code, &outline, read_pointer },
			    CODE + offset, &registers);
}

static char *describe(const struct inference *found)
{
	static const char *const outcomes[] = { NULL, "no access", "ambiguous", "no code" };
	const struct memory_access *access = &found->access;
	struct short_text place = { "" };

	if (found->outcome != INFERRED_ACCESS)
		return xstrdup(outcomes[found->outcome]);
	assert_int_equal(access->known & ~(uint32_t)MEMORY_ADDRESS, MEMORY_IP | MEMORY_LOCKED);
	if (access->known & MEMORY_ADDRESS || found->nearby)
		snprintf(place.text, sizeof(place.text), " %s %" PRIx64,
			 found->nearby ? "near" : "at", found->nearby ?: access->address);
	return xasprintf("%s%s %u%s", access->facts ? "locked " : "", memory_op_name(access->op),
			 access->size, place.text);
}

// A return follows, so that the interrupted address is inside the function.
static void check(const struct instruction_set *set, const struct example *examples)
{
	for (; examples->code; examples++) {
		CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
		AUTO_FREE char *code =
			xasprintf("%s %s", examples->code, set == &arm ? "d65f03c0" : "c3");
		size_t offset = 0;

		for (char *rest = code, *word; (word = strsep(&rest, " "));) {
			uint64_t value = strtoull(word, NULL, 16);

			offset = *word == '|' ? bytes.size : offset;
			for (size_t i = 0; i < strlen(word) / 2; i++)
				buffer_put(&bytes, &(uint8_t){ (uint8_t)(value >> 8 * i) }, 1);
		}
		struct inference found = infer(set, &bytes, offset);
		AUTO_FREE char *said = describe(&found);

		if (strcmp(said, examples->expected) != 0)
			fail_msg("%s: %s, not %s", examples->text, said, examples->expected);
	}
}

static void x86_64_addresses(void **state)
{
	check(&amd,
	      (const struct example[]){
		      { "48 8b 47 10 |", "load 8 at 8010", "mov 16(%rdi),%rax" },
		      { "66 89 44 8f fe |", "store 2 at fffe", "mov %ax,-2(%rdi,%rcx,4)" },
		      { "83 05 00000100 01 |", "update 4 at 400107", "addl $1,0x100(%rip)" },
		      { "48 33 14 cd 00600000 |", "load 8 at 610000",
			"xor 0x600000(,%rcx,8),%rdx" },
		      { "67 8b 43 20 |", "load 4 at 10", "mov 32(%ebx),%eax" },
		      { "f0 48 83 07 01 |", "locked update 8 at 8000", "lock addq $1,(%rdi)" },
		      { "87 07 |", "locked update 4 at 8000", "xchg %eax,(%rdi)" },
		      { "c5 fe 6f 07 |", "load 32 at 8000", "vmovdqu (%rdi),%ymm0" },
		      { "62 f1 fe 48 7f 47 01 |", "store 64 at 8040", "vmovdqu64 %zmm0,64(%rdi)" },
		      { "62 f1 7f 49 7f 07 |", "store 0 at 8000", "vmovdqu8 %zmm0,(%rdi){%k1}" },
		      { "53 |", "store 8 at 5000", "push %rbx" },
		      { "5b |", "load 8 at 4ff8", "pop %rbx" },
		      { "ff 74 24 08 |", "load 8 at 5010", "push 8(%rsp)" },
		      { "8f 44 24 08 |", "store 8 at 5008", "pop 8(%rsp)" },
		      { "c9 |", "load 8 at 4ff8", "leave" },
		      { "| f3 48 ab", "store 8 at 8000", "in rep stos" },
		      { "| f3 a4", "store 1 at 8000", "in rep movsb" },
		      { "f3 a4 |", "store 1 near 7fc0", "after rep movsb" },
		      { "48 0f a3 07 |", "load 8 near 8000", "bt %rax,(%rdi)" },
		      { "64 48 8b 04 25 00000028 |", "load 8", "mov %fs:40,%rax" },
		      { "c4 e2 75 90 04 97 |", "load 4 near 8000", "vpgatherdd (%rdi,%ymm2,4)" },
		      { "48 8d 47 10 |", "no access", "lea" },
		      { "0f 1f 40 00 |", "no access", "nopl 0(%rax)" },
		      { "0f 18 0f |", "no access", "prefetcht0 (%rdi)" },
		      { NULL } });
}

static void x86_64_overwritten_registers(void **state)
{
	check(&amd,
	      (const struct example[]){
		      { "48 8b 40 08 |", "load 8", "mov 8(%rax),%rax" },
		      { "48 89 c2 48 8b 40 08 |", "load 8 at 3008", "with a copy in %rdx" },
		      { "48 8d 47 40 48 8b 00 |", "load 8 at 8040", "after lea 64(%rdi),%rax" },
		      { "48 89 d1 48 c1 e9 04 48 8b 0c cf |", "load 8 at 9800",
			"an index from %rdx >> 4" },
		      { "89 d1 83 e1 7f 83 c1 02 8b 0c 8f |", "load 4 at 8008",
			"(%edx & 127) + 2" },
		      { "48 89 d0 48 83 c2 08 48 8b 00 |", "load 8 at 2ff8",
			"from %rdx, which moved on" },
		      { "48 89 d0 31 d2 48 8b 00 |", "load 8", "from %rdx, which is gone" },
		      { "89 c2 48 8b 00 |", "load 8", "half a copy" },
		      { "48 89 d0 b0 01 48 8b 00 |", "load 8", "a changed byte" },
		      { "48 89 d0 48 8b 00 | eb fb", "load 8", "a loop that skips the copy" },
		      { "48 89 d8 e8 00000100 48 8b 00 |", "load 8", "a call in between" },
		      { "48 89 d0 48 8b 00 | ff e1", "load 8", "a jump that may enter in between" },
		      { "48 8b 04 c7 |", "load 8 near 8000", "mov (%rdi,%rax,8),%rax" },
		      { "48 8b 04 c5 00600000 |", "load 8 near 600000",
			"mov 0x600000(,%rax,8),%rax" },
		      { "48 8b 80 00600000 |", "load 8 near 600000", "mov 0x600000(%rax),%rax" },
		      { "48 8b 04 18 |", "load 8 near 7f00fffffff0", "mov (%rax,%rbx),%rax" },
		      { "48 8b 04 07 |", "load 8", "mov (%rdi,%rax),%rax, where %rdi is small" },
		      { "48 8b 04 f8 |", "load 8", "mov (%rax,%rdi,8),%rax" },
		      { NULL } });
}

static void x86_64_ways_in(void **state)
{
	check(&amd,
	      (const struct example[]){
		      { "| 8b 07", "no access", "the entry" },
		      { "b8 078b9090 |", "no access", "a constant that ends like a load" },
		      { "ff 17 |", "no access", "call *(%rdi), which has returned" },
		      { "8b 07 | 90 75 fd", "ambiguous", "the head of a loop" },
		      { "74 02 8b 07 |", "ambiguous", "a load that may be skipped" },
		      { "8b 07 | 75 fc", "load 4 at 8000", "a load at the head of a loop" },
		      { "ff e5 90 90 90 90 8b 07 |", "ambiguous", "jmp *%rbp, which leads here" },
		      { "ff e5 90 90 90 8b 07 |", "load 4 at 8000",
			"jmp *%rbp, which leads elsewhere" },
		      { "ff 24 c5 00500000 90 90 90 90 90 90 90 8b 07 |", "ambiguous",
			"a table's case" },
		      { "ff 24 c5 00500000 8b 07 |", "load 4 at 8000", "inside a table's case" },
		      { "48 | 8b 07", "no code", "the middle of an instruction" },
		      { "8b 07 | 06", "no code", "bytes that are no instruction" },
		      { "39 07 74 01 | 90", "no access", "after a branch" },
		      { NULL } });
	check(&intel,
	      (const struct example[]){
		      { "39 07 74 01 | 90", "load 4 at 8000", "a joined branch, not taken" },
		      { "39 07 74 01 c3 |", "load 4 at 8000", "a joined branch, taken" },
		      { "39 07 74 01 90 |", "no access", "a joined branch, or the way past it" },
		      { "83 3f 00 74 01 | 90", "no access",
			"cmpl $0,(%rdi), which is never joined" },
		      { NULL } });
}

static void aarch64_addresses(void **state)
{
	check(&arm,
	      (const struct example[]){
		      { "f9400820 |", "load 8 at 2010", "ldr x0, [x1, #16]" },
		      { "b9400420 |", "load 4 at 2004", "ldr w0, [x1, #4]" },
		      { "39400c20 |", "load 1 at 2003", "ldrb w0, [x1, #3]" },
		      { "79800420 |", "load 2 at 2002", "ldrsh x0, [x1, #2]" },
		      { "3d800820 |", "store 16 at 2020", "str q0, [x1, #32]" },
		      { "f85f8020 |", "load 8 at 1ff8", "ldur x0, [x1, #-8]" },
		      { "f8408c20 |", "load 8 at 2000", "ldr x0, [x1, #8]!" },
		      { "f81f0420 |", "store 8 at 2010", "str x0, [x1], #-16" },
		      { "f8627820 |", "load 8 at 1a000", "ldr x0, [x1, x2, lsl #3]" },
		      { "7863d820 |", "load 2 at 1fe0", "ldrh w0, [x1, w3, sxtw #1]" },
		      { "38234820 |", "store 1 at 100001ff0", "strb w0, [x1, w3, uxtw]" },
		      { "a9be7bfd |", "store 16 at 20000", "stp x29, x30, [sp, #-32]!" },
		      { "a8c27bfd |", "load 16 at 1ffe0", "ldp x29, x30, [sp], #32" },
		      { "ad420420 |", "load 32 at 2040", "ldp q0, q1, [x1, #64]" },
		      { "69411020 |", "load 8 at 2008", "ldpsw x0, x4, [x1, #8]" },
		      { "58000200 |", "load 8 at 400040", "ldr x0, .+64" },
		      { "885ffc20 |", "locked load 4 at 2000", "ldaxr w0, [x1]" },
		      { "c804fc20 |", "locked store 8 at 2000", "stlxr w4, x0, [x1]" },
		      { "c87f9424 |", "locked load 16 at 2000", "ldaxp x4, x5, [x1]" },
		      { "c8dffc20 |", "load 8 at 2000", "ldar x0, [x1]" },
		      { "089ffc20 |", "store 1 at 2000", "stlrb w0, [x1]" },
		      { "c8e4fc25 |", "locked update 8 at 2000", "casal x4, x5, [x1]" },
		      { "4864fc26 |", "locked update 16 at 2000", "caspal x4, x5, x6, x7, [x1]" },
		      { "b8e40020 |", "locked update 4 at 2000", "ldaddal w4, w0, [x1]" },
		      { "f8248020 |", "locked update 8 at 2000", "swp x4, x0, [x1]" },
		      { "f8bfc020 |", "load 8 at 2000", "ldapr x0, [x1]" },
		      { "d91f8020 |", "store 8 at 1ff8", "stlur x0, [x1, #-8]" },
		      { "4cdfa020 |", "load 32 at 1fe0", "ld1 {v0.16b, v1.16b}, [x1], #32" },
		      { "0c820020 |", "store 32 at fffffffffff000", "st4 {v0.8b-v3.8b}, [x1], x2" },
		      { "4d40c820 |", "load 4 at 2000", "ld1r {v0.4s}, [x1]" },
		      { "4d208420 |", "store 16 at 2000", "st2 {v0.d, v1.d}[1], [x1]" },
		      { "d50b7421 |", "store 0 at 2000", "dc zva, x1" },
		      { "f94000c0 |", "load 8 at 7000", "ldr x0, [x6], which has a tag" },
		      { "a5e0a020 |", "load 0", "ld1d {z0.d}, p0/z, [x1]" },
		      { "f9800020 |", "no access", "prfm pldl1keep, [x1]" },
		      { "85c00020 |", "no access", "prfb pldl1keep, p0, [x1]" },
		      { "8b020020 |", "no access", "add x0, x1, x2" },
		      { NULL } });
}

static void aarch64_overwritten_registers_and_ways_in(void **state)
{
	check(&arm,
	      (const struct example[]){
		      { "f9400421 |", "load 8", "ldr x1, [x1, #8]" },
		      { "a9401021 |", "load 16", "ldp x1, x4, [x1]" },
		      { "f8627822 |", "load 8 near 2000", "ldr x2, [x1, x2, lsl #3]" },
		      { "aa0103e4 f9400421 |", "load 8 at 5008", "with a copy in x4" },
		      { "d0000001 91010021 f9400421 |", "load 8 at 402048", "after adrp and add" },
		      { "d344fc82 f8627822 |", "load 8 at 4800", "an index from x4 >> 4" },
		      { "937d7c62 f8626822 |", "load 8 at 1f80",
			"an index from sbfiz x2, x3, #3, #32" },
		      { "aa0103e4 94000010 f9400421 |", "load 8", "a call in between" },
		      { "f9400820 | d503201f b5ffffe0", "ambiguous", "the head of a loop" },
		      { "14000002 f9400820 |", "ambiguous", "a load that is jumped over" },
		      { "d61f00a0 f9400820 |", "ambiguous", "br x5, which leads here" },
		      { NULL } });
}

static void any_bytes_give_an_instruction_of_the_function_or_none(void **state)
{
	const struct instruction_set *sets[] = { &amd, &intel, &arm };
	uint64_t seed = 1, accesses = 0;

	for (size_t round = 0; round < ROUNDS; round++) {
		CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

		for (uint64_t count = 1 + random_below(&seed, 24); count--;)
			buffer_put(&bytes, &(uint8_t){ (uint8_t)random_next(&seed) }, 1);
		struct inference found = infer(sets[round % ARRAY_LENGTH(sets)], &bytes,
					       random_below(&seed, bytes.size));

		if (found.outcome != INFERRED_ACCESS)
			continue;
		accesses++;
		assert_in_range(found.access.ip, CODE, CODE + bytes.size - 1);
		assert_in_range(found.access.op, MEMORY_OP_LOAD, MEMORY_OP_UPDATE);
		assert_false(found.nearby && found.access.known & MEMORY_ADDRESS);
	}
	assert_true(accesses > 100);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(x86_64_addresses),
		cmocka_unit_test(x86_64_overwritten_registers),
		cmocka_unit_test(x86_64_ways_in),
		cmocka_unit_test(aarch64_addresses),
		cmocka_unit_test(aarch64_overwritten_registers_and_ways_in),
		cmocka_unit_test(any_bytes_give_an_instruction_of_the_function_or_none),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
