// The CPU judges the inference: this process steps through libc, and each step is taken for a
// timer's sample. What is inferred from the registers after an instruction must be what Zydis
// computes from those before it.
#include <Zydis/Zydis.h>
#include <inttypes.h>
#include <regex.h>
#include <signal.h>
#include <ucontext.h>

#include "base/memory.h"
#include "memory/timer/outlines.h"
#include "process/mappings.h"
#include "unit.h"

enum {
	STEPS_MAX = 30000,
	TRAP_FLAG = 0x100,
};

static struct step {
	uint64_t ip;
	struct registers registers;
} steps[STEPS_MAX];
static size_t step_count;
static volatile sig_atomic_t is_stepping;

static void take_step(int signal, siginfo_t *info, void *context)
{
	static const int names[] = { REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP,
				     REG_RSI, REG_RDI, REG_R8,  REG_R9,  REG_R10, REG_R11,
				     REG_R12, REG_R13, REG_R14, REG_R15 };
	greg_t *held = ((ucontext_t *)context)->uc_mcontext.gregs;

	held[REG_EFL] &= ~TRAP_FLAG;
	if (!is_stepping || step_count == STEPS_MAX)
		return;
	held[REG_EFL] |= TRAP_FLAG;
	steps[step_count] = (struct step){ (uint64_t)held[REG_RIP], { .known = 0xffff } };
	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		steps[step_count].registers.values[i] = (uint64_t)held[names[i]];
	step_count++;
}

static int compare_bytes(const void *a, const void *b)
{
	return *(const char *)a - *(const char *)b;
}

static void work(void)
{
	char text[200];
	regex_t pattern;

	snprintf(text, sizeof(text), "%s %5d %#x %.12g %-9c|", "weft", -7, 255u, 2.0 / 3, 'c');
	qsort(text, strlen(text), 1, compare_bytes);
	assert_int_equal(regcomp(&pattern, " +-+[.0-9]+", REG_EXTENDED), 0);
	assert_int_equal(regexec(&pattern, text, 0, NULL, 0), 0);
	regfree(&pattern);
}

static void map_own_code(struct code_map *map)
{
	CLEANUP(mappings_deinit) struct mappings mappings;

	assert_ok(mappings_init(&mappings, getpid()));
	VECTOR_FOR_EACH(mapping, &mappings.list)
		if (mapping->executable)
			code_map_add(map, 1, 0,
				     &(struct code_mapping){ mapping->start,
							     mapping->end,
							     mapping->offset,
							     { mapping->path } });
}

static bool touches(const struct step *step, uint64_t address)
{
	static ZydisRegisterContext context;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	// NOLINTNEXTLINE(performance-no-int-to-ptr)
	ZydisDecoderDecodeFull(&decoder, (void *)step->ip, INSTRUCTION_SIZE_MAX, &decoded,
			       operands);
	memcpy(&context.values[ZYDIS_REGISTER_RAX], step->registers.values, 16 * sizeof(uint64_t));
	for (size_t i = 0; i < decoded.operand_count; i++) {
		bool is_pushed = decoded.mnemonic == ZYDIS_MNEMONIC_PUSH && i;
		ZyanU64 computed;

		if (operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    ZYAN_SUCCESS(ZydisCalcAbsoluteAddressEx(&decoded, &operands[i], step->ip,
							    &context, &computed)) &&
		    computed - (is_pushed ? 8 : 0) == address)
			return true;
	}
	return false;
}

static void what_is_inferred_is_what_ran(void **state)
{
	AUTO_DESTROY(code_finder)
	struct code_finder *finder = code_finder_create(&(struct code_search){ .is_live = true });
	AUTO_DESTROY(code_map) struct code_map *map = code_map_create(finder);
	CLEANUP(outlines_deinit) struct outlines outlines = { { decode_x86_64 } };
	size_t outcomes[INFERENCE_OUTCOMES] = { 0 }, addresses = 0;
	struct code_place place;

	work();
	sigaction(SIGTRAP, &(struct sigaction){ .sa_sigaction = take_step, .sa_flags = SA_SIGINFO },
		  NULL);
	is_stepping = true;
	raise(SIGTRAP);
	work();
	is_stepping = false;
	map_own_code(map);
	for (const struct step *step = steps + 1; step < steps + step_count; step++) {
		assert_true(code_map_find(map, 1, 0, step->ip, &place));
		struct inference found =
			outlines_infer(&outlines, &place, step->ip, &step->registers);
		const struct step *made = found.access.ip == step->ip ? step : step - 1;
		bool has_address = found.access.known & MEMORY_ADDRESS;

		outcomes[found.outcome]++;
		addresses += has_address;
		if (found.outcome == INFERRED_ACCESS &&
		    (found.access.ip != made->ip ||
		     (has_address && !touches(made, found.access.address))))
			fail_msg("wrong before %s+%#" PRIx64, code_image_module(place.image)->name,
				 step->ip - place.bias);
	}
	print_message("# %zu steps: %zu accesses, %zu with addresses, %zu ambiguous, %zu unread\n",
		      step_count, outcomes[INFERRED_ACCESS], addresses,
		      outcomes[INFERRED_AMBIGUOUS], outcomes[INFERRED_NO_CODE]);
	assert_true(outcomes[INFERRED_ACCESS] > 2000);
	assert_true(addresses > outcomes[INFERRED_ACCESS] * 8 / 10);
	assert_true(outcomes[INFERRED_AMBIGUOUS] < outcomes[INFERRED_ACCESS] / 5);
}

int main(void)
{
	const struct CMUnitTest tests[] = { cmocka_unit_test(what_is_inferred_is_what_ran) };

	return cmocka_run_group_tests(tests, NULL, NULL);
}
