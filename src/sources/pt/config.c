#include "sources/pt/config.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "base/units.h"
#include "sources/cpu.h"

enum {
	USUAL_PERIOD = 3, // an MTC every 8 ticks of the crystal, and a PSB every 16 KiB
	PERIODS = 16,
	BUFFER_LEAST = 32 << 10,
	BUFFER_MOST = 1 << 30,
	// Of CPUID.
	VENDOR_LEAF = 0,
	INTEL_EBX = 0x756e6547, // "Genu"
	BASIC_LEAF = 1,
	IN_GUEST_BIT = 31,
	FEATURE_LEAF = 7,
	PT_BIT = 25,
	CRYSTAL_LEAF = 0x15,
};

// Terms that the CPU may not support. The bits of `choices` are the values that it takes.
static const struct limited_term {
	const char *term, *capability, *choices;
} limited_terms[] = {
	{ "cyc", "caps/psb_cyc" },
	{ "cyc_thresh", "caps/psb_cyc", "caps/cycle_thresholds" },
	{ "mtc", "caps/mtc" },
	{ "mtc_period", "caps/mtc", "caps/mtc_periods" },
	{ "psb_period", "caps/psb_cyc", "caps/psb_periods" },
	{ "ptw", "caps/ptwrite" },
	{ "fup_on_ptw", "caps/ptwrite" },
	{ "pwr_evt", "caps/power_event_trace" },
	{ "event", "caps/event_trace" },
};

// Terms that weft cannot do with at any other value.
static const struct fixed_term {
	const char *term;
	uint64_t value;
	const char *use;
} fixed_terms[] = {
	{ "pt", 1, "the calls" },
	{ "branch", 1, "the calls" },
	{ "notnt", 0, "the branches between calls" },
	{ "tsc", 1, "the times that tell threads apart" },
};

static struct error *parse_buffer_size(const char *text, uint64_t *size)
{
	TRY(parse_size(text, size));
	if (*size < BUFFER_LEAST || *size > BUFFER_MOST || *size & (*size - 1))
		return error_new("buffer must be a power of two from 32K to 1G");
	return NULL;
}

struct error *pt_options_parse(struct pt_options *options, const char *text)
{
	static const char buffer[] = "buffer=";
	AUTO_FREE char *list = xstrdup(text);

	for (char *rest = list, *item; (item = strsep(&rest, ","));) {
		if (!*item || *item == '=')
			return error_remedy(error_new("'%s' has a term with no name", text),
					    "write it as in --pt kernel,cyc,mtc_period=0");
		if (strcmp(item, "kernel") == 0)
			options->with_kernel = true;
		else if (strncmp(item, buffer, strlen(buffer)) == 0)
			TRY(parse_buffer_size(item + strlen(buffer), &options->buffer_size));
		else
			VECTOR_PUSH(&options->terms, xstrdup(item));
	}
	return NULL;
}

void pt_options_deinit(struct pt_options *options)
{
	VECTOR_FOR_EACH(term, &options->terms)
		free(*term);
	VECTOR_DEINIT(&options->terms);
}

static struct error *explain_absence(void)
{
	if (cpu_identify(FEATURE_LEAF).ebx >> PT_BIT & 1)
		return error_remedy(
			error_new("this CPU has Intel PT, but the kernel does not offer it"),
			"it needs CONFIG_CPU_SUP_INTEL and perf events, and sysfs; `dmesg | grep "
			"-w pt` may say why");
	bool is_intel = cpu_identify(VENDOR_LEAF).ebx == INTEL_EBX;

	return error_remedy(
		error_new("this CPU has no Intel PT"), "%s%s",
		is_intel && cpu_identify(BASIC_LEAF).ecx >> IN_GUEST_BIT & 1
			? "most hypervisors hide it, so use a bare-metal machine"
			: "it takes an Intel CPU, Broadwell or later, usually on bare metal",
		this_cpu.abi == ABI_X86_64 ? "; here, record calls with --sources functions" : "");
}

struct error *pt_find_pmu(struct pmu *pmu)
{
	struct error *error = pmu_init(pmu, PT_PMU_NAME);

	if (!error || error->errnum != ENOENT)
		return error;
	error_free(error);
	return explain_absence();
}

// The longest that is no longer than usual, or else the shortest.
static uint64_t usual_period(uint64_t choices)
{
	uint64_t short_enough = choices & ((UINT64_C(2) << USUAL_PERIOD) - 1);

	return (uint64_t)(short_enough ? 63 - __builtin_clzll(short_enough)
				       : __builtin_ctzll(choices));
}

static uint64_t choices_of(const struct pmu *pmu, const char *capability, const char *choices)
{
	return pmu_number(pmu, capability, 16) ? pmu_number(pmu, choices, 16) : 0;
}

static struct error *set_defaults(const struct pmu *pmu, struct perf_event_attr *attr)
{
	uint64_t mtc_periods = choices_of(pmu, "caps/mtc", "caps/mtc_periods");
	uint64_t psb_periods = choices_of(pmu, "caps/psb_cyc", "caps/psb_periods");

	TRY(pmu_set_term(pmu, attr, "tsc", 1));
	if (mtc_periods) {
		TRY(pmu_set_term(pmu, attr, "mtc", 1));
		TRY(pmu_set_term(pmu, attr, "mtc_period", usual_period(mtc_periods)));
	}
	// Without MTC, time comes only with a PSB, so those stay frequent.
	if (mtc_periods && psb_periods)
		TRY(pmu_set_term(pmu, attr, "psb_period", usual_period(psb_periods)));
	// Kernels that lack these two always trace branches.
	if (pmu_has_term(pmu, "pt") && pmu_has_term(pmu, "branch"))
		TRY(pmu_set_terms(pmu, attr, "pt,branch"));
	return NULL;
}

static struct error *refuse_value(const char *term, uint64_t value, uint64_t choices)
{
	CLEANUP(buffer_deinit) struct buffer list = { 0 };

	for (unsigned choice = 0; choice < PERIODS; choice++) {
		if (!(choices >> choice & 1))
			continue;
		buffer_put_text(&list, list.size ? ", " : "");
		buffer_put_text(&list, format_count(choice).text);
	}
	buffer_put_u8(&list, 0);
	return error_remedy(error_new("this CPU does not support %s=%" PRIu64, term, value),
			    "it takes %s", (const char *)list.bytes);
}

static struct error *check_limit(const struct pmu *pmu, const struct perf_event_attr *attr,
				 const struct limited_term *limit)
{
	uint64_t value = pmu_get_term(pmu, attr, limit->term);
	// The kernel takes 0 for granted, except as the period of MTCs that are on.
	bool zero_counts = strcmp(limit->term, "mtc_period") == 0 && pmu_get_term(pmu, attr, "mtc");

	if (!value && !zero_counts)
		return NULL;
	if (!pmu_number(pmu, limit->capability, 16))
		return error_remedy(error_new("this CPU does not support %s", limit->term),
				    "leave it out of --pt");
	if (!limit->choices)
		return NULL;
	uint64_t choices = pmu_number(pmu, limit->choices, 16) | !zero_counts;

	return value < PERIODS && choices >> value & 1 ? NULL
						       : refuse_value(limit->term, value, choices);
}

static struct error *check_terms(const struct pmu *pmu, const struct perf_event_attr *attr)
{
	for (const struct fixed_term *fixed = fixed_terms;
	     fixed < fixed_terms + ARRAY_LENGTH(fixed_terms); fixed++)
		if (pmu_has_term(pmu, fixed->term) &&
		    pmu_get_term(pmu, attr, fixed->term) != fixed->value)
			return error_remedy(error_new("%s=%d would leave out %s", fixed->term,
						      !fixed->value, fixed->use),
					    "leave it out of --pt");
	for (size_t i = 0; i < ARRAY_LENGTH(limited_terms); i++)
		TRY(check_limit(pmu, attr, &limited_terms[i]));
	return NULL;
}

// Older kernels do not show the ratio, which is CPUID's.
static void read_crystal_ratio(const struct pmu *pmu, struct pt_setup *setup)
{
	AUTO_FREE char *text = read_first_line(pmu->folder, "tsc_art_ratio");
	const char *colon = text ? strchr(text, ':') : NULL;

	if (!colon) {
		struct cpuid ratio = cpu_identify(CRYSTAL_LEAF);

		setup->crystal_ticks = ratio.eax;
		setup->tsc_ticks = ratio.ebx;
		return;
	}
	setup->tsc_ticks = (uint32_t)strtoul(text, NULL, 10);
	setup->crystal_ticks = (uint32_t)strtoul(colon + 1, NULL, 10);
}

struct error *pt_configure(const struct pmu *pmu, const struct pt_options *options,
			   struct perf_event_attr *attr, struct pt_setup *setup)
{
	*attr = (struct perf_event_attr){
		.type = pmu->type,
		.sample_period = 1,
		.exclude_kernel = !options->with_kernel,
		.exclude_hv = !options->with_kernel,
		.exclude_guest = 1,
	};
	TRY(set_defaults(pmu, attr));
	VECTOR_FOR_EACH(term, &options->terms)
		TRY(pmu_set_terms(pmu, attr, *term));
	TRY(check_terms(pmu, attr));
	*setup = (struct pt_setup){
		.has_tsc = true,
		.mtc_period = (uint8_t)pmu_get_term(pmu, attr, "mtc_period"),
		.nominal_ratio = (uint8_t)pmu_number(pmu, "max_nonturbo_ratio", 10),
	};
	read_crystal_ratio(pmu, setup);
	return NULL;
}
