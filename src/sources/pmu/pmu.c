#include "sources/pmu/pmu.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>

#include "base/buffer.h"
#include "base/cleanup.h"
#include "base/memory.h"
#include "sources/pmu/system.h"

enum {
	CPU_MAX = 65535,
	TOP_BIT = 63,
};

// Where a term's value goes: its bits, from the lowest, fill those of the mask.
struct term_format {
	size_t offset; // in the attributes
	uint64_t mask;
};

char *read_first_line(const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	AUTO_FREE char *line = NULL;
	size_t room = 0;

	if (!file || getline(&line, &room, file) < 0)
		return NULL;
	line[strcspn(line, "\n")] = 0;
	return TAKE(line);
}

static bool take_number(const char **text, int base, uint64_t *number)
{
	char *end;

	if (!isdigit((unsigned char)**text))
		return false;
	errno = 0;
	*number = strtoull(*text, &end, base);
	*text = end;
	return !errno;
}

// Reads the kernel's "0-3,8", which lists both CPUs and bits.
static bool parse_ranges(const char *text, uint32_t most, cpu_list *numbers)
{
	for (uint64_t first, last; take_number(&text, 10, &first); text++) {
		last = first;
		if (*text == '-' && (text++, !take_number(&text, 10, &last)))
			return false;
		if (last < first || last > most || numbers->count > most)
			return false;
		while (first <= last)
			VECTOR_PUSH(numbers, (uint32_t)first++);
		if (*text != ',')
			return !*text;
	}
	return false;
}

bool cpu_list_holds(const cpu_list *cpus, uint32_t cpu)
{
	VECTOR_FOR_EACH(listed, cpus)
		if (*listed == cpu)
			return true;
	return false;
}

struct error *cpu_list_online(cpu_list *cpus)
{
	static const char name[] = "devices/system/cpu/online";
	AUTO_FREE char *text = read_first_line(pmu_system.sys_folder, name);

	if (text && parse_ranges(text, CPU_MAX, cpus))
		return NULL;
	return error_remedy(error_new("%s/%s lists no CPUs", pmu_system.sys_folder, name),
			    "mount sysfs there");
}

uint64_t cpu_midr(uint32_t cpu)
{
	AUTO_FREE char *name =
		xasprintf("devices/system/cpu/cpu%u/regs/identification/midr_el1", cpu);
	AUTO_FREE char *text = read_first_line(pmu_system.sys_folder, name);

	return text ? strtoull(text, NULL, 16) : 0;
}

// The core PMUs of a hybrid CPU use the second name.
static struct error *read_cpus(struct pmu *pmu)
{
	AUTO_FREE char *text =
		read_first_line(pmu->folder, "cpumask") ?: read_first_line(pmu->folder, "cpus");

	if (!text)
		return cpu_list_online(&pmu->cpus);
	if (!parse_ranges(text, CPU_MAX, &pmu->cpus))
		return error_new("%s has '%s' for its CPUs, which is no list", pmu->folder, text);
	return NULL;
}

struct error *pmu_init(struct pmu *pmu, const char *name)
{
	*pmu = (struct pmu){
		xstrdup(name),
		xasprintf("%s/bus/event_source/devices/%s", pmu_system.sys_folder, name),
	};
	AUTO_FREE char *text = read_first_line(pmu->folder, "type");
	const char *rest = text;
	uint64_t type;

	if (!text)
		return error_errno("cannot read %s/type", pmu->folder);
	if (!take_number(&rest, 10, &type) || *rest || type > UINT32_MAX)
		return error_new("%s/type has '%s', which is no PMU's number", pmu->folder, text);
	pmu->type = (uint32_t)type;
	return read_cpus(pmu);
}

void pmu_deinit(struct pmu *pmu)
{
	free(pmu->name);
	free(pmu->folder);
	cpu_list_deinit(&pmu->cpus);
}

uint64_t pmu_number(const struct pmu *pmu, const char *name, int base)
{
	AUTO_FREE char *text = read_first_line(pmu->folder, name);

	return text ? strtoull(text, NULL, base) : 0;
}

// `name` comes from the user, and must not lead out of the folder.
static char *read_entry(const struct pmu *pmu, const char *folder, const char *name)
{
	AUTO_FREE char *path = xasprintf("%s/%s", folder, name);

	return strchr(name, '/') ? NULL : read_first_line(pmu->folder, path);
}

bool pmu_has_term(const struct pmu *pmu, const char *term)
{
	AUTO_FREE char *text = read_entry(pmu, "format", term);

	return text;
}

static struct error *unknown_term(const struct pmu *pmu, const char *term)
{
	AUTO_FREE char *folder = xasprintf("%s/format", pmu->folder);
	AUTO_FREE struct dirent **entries = NULL;
	CLEANUP(buffer_deinit) struct buffer names = { 0 };
	int count = scandir(folder, &entries, NULL, alphasort);

	for (int i = 0; i < count; i++) {
		if (entries[i]->d_name[0] != '.') {
			buffer_put_text(&names, names.size ? ", " : "");
			buffer_put_text(&names, entries[i]->d_name);
		}
		free(entries[i]);
	}
	buffer_put_string(&names, names.size ? "" : "none");
	return error_remedy(error_new("%s has no term '%s'", pmu->name, term), "it has %s",
			    (const char *)names.bytes);
}

static bool parse_format(const char *text, struct term_format *format)
{
	static const struct {
		const char *prefix;
		size_t offset;
	} words[] = {
		{ "config:", offsetof(struct perf_event_attr, config) },
		{ "config1:", offsetof(struct perf_event_attr, config1) },
		{ "config2:", offsetof(struct perf_event_attr, config2) },
#ifdef PERF_ATTR_SIZE_VER8
		{ "config3:", offsetof(struct perf_event_attr, config3) },
#endif
	};
	CLEANUP(cpu_list_deinit) cpu_list bits = { 0 };

	for (size_t i = 0; i < ARRAY_LENGTH(words); i++) {
		size_t length = strlen(words[i].prefix);

		if (strncmp(text, words[i].prefix, length) != 0)
			continue;
		if (!parse_ranges(text + length, TOP_BIT, &bits))
			return false;
		*format = (struct term_format){ words[i].offset };
		VECTOR_FOR_EACH(bit, &bits)
			format->mask |= UINT64_C(1) << *bit;
		return true;
	}
	return false;
}

static struct error *read_format(const struct pmu *pmu, const char *term,
				 struct term_format *format)
{
	AUTO_FREE char *text = read_entry(pmu, "format", term);

	if (!text)
		return unknown_term(pmu, term);
	if (!parse_format(text, format))
		return error_new("%s puts %s at '%s', which this weft cannot set", pmu->name, term,
				 text);
	return NULL;
}

struct error *pmu_set_term(const struct pmu *pmu, struct perf_event_attr *attr, const char *term,
			   uint64_t value)
{
	struct term_format format = { 0 };
	uint64_t word, rest = value;

	TRY(read_format(pmu, term, &format));
	memcpy(&word, (char *)attr + format.offset, sizeof(word));
	word &= ~format.mask;
	for (uint64_t mask = format.mask; mask; mask &= mask - 1, rest >>= 1)
		word |= rest & 1 ? mask & -mask : 0;
	if (rest)
		return error_new("%s=%" PRIu64 " is too large: %s has %d bit%s for it", term, value,
				 pmu->name, __builtin_popcountll(format.mask),
				 format.mask & (format.mask - 1) ? "s" : "");
	memcpy((char *)attr + format.offset, &word, sizeof(word));
	return NULL;
}

uint64_t pmu_get_term(const struct pmu *pmu, const struct perf_event_attr *attr, const char *term)
{
	AUTO_FREE char *text = read_entry(pmu, "format", term);
	struct term_format format;
	uint64_t word, value = 0;

	if (!text || !parse_format(text, &format))
		return 0;
	memcpy(&word, (const char *)attr + format.offset, sizeof(word));
	for (uint64_t mask = format.mask, bit = 1; mask; mask &= mask - 1, bit <<= 1)
		value |= word & mask & -mask ? bit : 0;
	return value;
}

// It changes `setting`.
static struct error *apply_setting(const struct pmu *pmu, struct perf_event_attr *attr,
				   char *setting)
{
	const char *term = strsep(&setting, "="), *rest = setting;
	uint64_t value = 1;

	if (setting && (!take_number(&rest, strncmp(rest, "0x", 2) ? 10 : 16, &value) || *rest))
		return error_new("%s needs a number, not '%s'", term, setting);
	return pmu_set_term(pmu, attr, term, value);
}

struct error *pmu_set_terms(const struct pmu *pmu, struct perf_event_attr *attr, const char *terms)
{
	AUTO_FREE char *list = xstrdup(terms);

	for (char *rest = list, *item; (item = strsep(&rest, ","));) {
		AUTO_FREE char *event =
			pmu_has_term(pmu, item) ? NULL : read_entry(pmu, "events", item);

		for (char *settings = event ?: item, *one; (one = strsep(&settings, ","));)
			TRY(apply_setting(pmu, attr, one));
	}
	return NULL;
}
