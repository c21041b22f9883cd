#include "cli/info/pt.h"

#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "cli/wording.h"

#define PACKETS "pt.packets."

static const char *packet_of(const char *name)
{
	return strncmp(name, PACKETS, strlen(PACKETS)) == 0 ? name + strlen(PACKETS) : NULL;
}

bool info_pt_shows(const char *name)
{
	static const char *const names[] = { "pt.bytes", "pt.instructions", "pt.errors",
					     "pt.first_ns", "pt.last_ns" };

	for (size_t i = 0; i < ARRAY_LENGTH(names); i++)
		if (strcmp(name, names[i]) == 0)
			return true;
	return packet_of(name) != NULL;
}

static const uint64_t *amount_of(const struct trace *trace, const char *name)
{
	VECTOR_FOR_EACH(tally, &trace->tallies)
		if (strcmp(tally->name, name) == 0)
			return &tally->amount;
	return NULL;
}

void info_print_pt(const struct screen *screen, const struct trace *trace)
{
	const uint64_t *bytes = amount_of(trace, "pt.bytes");
	const uint64_t *instructions = amount_of(trace, "pt.instructions");
	const uint64_t *errors = amount_of(trace, "pt.errors");
	const uint64_t *first_ns = amount_of(trace, "pt.first_ns");
	const uint64_t *last_ns = amount_of(trace, "pt.last_ns");

	if (!bytes && !instructions && !errors && !last_ns)
		return;
	fputc('\n', screen->file);
	screen_line(screen, STYLE_BOLD, "Intel PT");
	if (bytes)
		screen_line(screen, STYLE_PLAIN, "  Packets    %s", format_size(*bytes).text);
	if (last_ns)
		screen_line(screen, STYLE_PLAIN, "  Time       %s to %s",
			    format_moment(first_ns ? *first_ns : 0, false).text,
			    format_moment(*last_ns, false).text);
	if (instructions)
		screen_line(screen, STYLE_PLAIN, "  Decoded    %s",
			    count_of(*instructions, "instruction", "instructions").text);
	if (errors)
		screen_line(screen, STYLE_PLAIN, "  Flow lost  %s",
			    *errors ? count_of(*errors, "time", "times").text : "never");
}

static const char *meaning_of(const char *packet)
{
	static const char *const meanings[][2] = {
		{ "tnt", "conditional branches and returns" },
		{ "tip", "the target of a branch" },
		{ "tip_pge", "tracing goes on" },
		{ "tip_pgd", "tracing pauses" },
		{ "fup", "the place of an interrupt or other event" },
		{ "mode_exec", "16, 32 or 64-bit mode" },
		{ "mode_tsx", "a transaction's state" },
		{ "pip", "the address space" },
		{ "vmcs", "the virtual machine" },
		{ "tsc", "the time" },
		{ "tma", "how the two clocks align" },
		{ "mtc", "a tick of the crystal clock" },
		{ "cyc", "cycles that passed" },
		{ "cbr", "the core's frequency" },
		{ "psb", "a point where decoding can start" },
		{ "psbend", "the end of the state at such a point" },
		{ "ovf", "the CPU lost packets" },
		{ "ptw", "a value from ptwrite" },
		{ "pad", "padding" },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(meanings); i++)
		if (strcmp(packet, meanings[i][0]) == 0)
			return meanings[i][1];
	return NULL;
}

// As Intel's manual writes it: "TIP.PGD".
static char *spell_packet(const char *packet)
{
	char *name = xstrdup(packet);

	for (char *letter = name; *letter; letter++)
		*letter = (char)(*letter == '_' ? '.' : toupper((unsigned char)*letter));
	return name;
}

void info_pt_packets(struct table *table, const struct trace *trace)
{
	static const struct column columns[] = {
		{ NULL, "COUNT", CELL_COUNT },
		{ NULL, "PACKET", CELL_TEXT },
		{ NULL, "TELLS", CELL_TEXT },
	};

	table_init(table, columns, ARRAY_LENGTH(columns));
	VECTOR_FOR_EACH(tally, &trace->tallies) {
		const char *packet = packet_of(tally->name);

		if (!packet || !tally->amount)
			continue;

		AUTO_FREE char *name = spell_packet(packet);

		table_add_number(table, tally->amount);
		table_add_text(table, name);
		table_add_text(table, meaning_of(packet));
	}
	table_sort(table, 0);
}
