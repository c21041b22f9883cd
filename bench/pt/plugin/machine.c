// Plugins cannot read registers, so interrupts and CR3 come from QEMU's log, with `-d int,mmu`.
#include <stdlib.h>
#include <string.h>

#include "markers.h"
#include "plugin.h"
#include "tracer.h"

enum {
	FIRST_EXTERNAL_VECTOR = 32,
	NMI_VECTOR = 2,
	CR3_FLAGS = 0xfff,
	WATCHED_MAX = 2
};

struct news {
	uint64_t interrupted_ip; // or 0
	bool is_fault;
	uint64_t cr3; // or 0
};

static uint64_t plugin_id;
static FILE *qemu_log;
static struct tracer *tracer;
static const struct instruction *pending; // NULL outside the markers
static uint64_t watched[WATCHED_MAX];

static uint64_t field(const char *line, const char *name)
{
	const char *found = strstr(line, name);

	return found ? strtoull(found + strlen(name), NULL, 16) : 0;
}

// What the log has gained. An instruction such as int3 is logged with i=1, and is no interrupt.
static struct news read_news(void)
{
	struct news news = { 0 };
	char line[256];

	clearerr(qemu_log);
	while (fgets(line, sizeof(line), qemu_log)) {
		if (strstr(line, " v=") && strstr(line, " i=0 ") && !news.interrupted_ip) {
			uint64_t vector = field(line, " v=");

			news.interrupted_ip = field(line, " pc=");
			news.is_fault = vector < FIRST_EXTERNAL_VECTOR && vector != NMI_VECTOR;
		}
		if (strstr(line, "CR3 update"))
			news.cr3 = field(line, "CR3=") & ~(uint64_t)CR3_FLAGS;
	}
	return news;
}

static void retire(uint64_t next)
{
	for (int i = 0; i < WATCHED_MAX; i++)
		if (pending->address == watched[i])
			journal("watched %lu %lu", watched[i], tracer->count);
	tracer_retire(tracer, pending, next);
}

static void advance(uint64_t next)
{
	bool is_routine =
		!is_indirect(pending) && pending->kind != MOVE_TO_CR3 && can_lead_to(pending, next);
	struct news news = is_routine ? (struct news){ 0 } : read_news();
	uint64_t successor = news.interrupted_ip ? news.interrupted_ip : next;
	bool has_faulted = news.is_fault && successor == pending->address;

	if (!has_faulted && !is_repeated(pending, successor))
		retire(successor);
	else if (!news.interrupted_ip)
		return;
	if (news.cr3)
		tracer_set_cr3(tracer, news.cr3);
	if (news.interrupted_ip)
		tracer_interrupt(tracer, news.interrupted_ip, next);
	tracer_arrive(tracer, next);
}

static void reached(unsigned cpu, void *instruction)
{
	const struct instruction *next = instruction;

	if (pending) {
		advance(next->address);
		pending = next;
	}
}

static void reached_start(unsigned cpu, void *address)
{
	static struct instruction marker;

	if (tracer)
		return;
	tracer = tracer_create(0, -1);
	tracer->cr3 = read_news().cr3;
	marker.address = (uint64_t)address;
	marker.end = marker.target = marker.address + MARKER_SIZE;
	tracer_start(tracer);
	tracer_arrive(tracer, marker.address);
	pending = &marker;
}

static void do_nothing(uint64_t plugin)
{
}

// The marker has been reached, so it is pending.
static void reached_stop(unsigned cpu, void *address)
{
	if (!pending)
		return;
	tracer_interrupt(tracer, pending->address, 0);
	pending = NULL;
	tracer_stop(tracer);
	tracer_close_all();
	journal_close();
	qemu_plugin_reset(plugin_id, do_nothing);
}

static void watch_for(struct qemu_plugin_tb *block, enum marker marker,
		      void (*action)(unsigned cpu, void *address))
{
	uint8_t code[MARKER_SIZE] = { 0x0f, 0x1f, 0x80 };

	memcpy(code + 3, &marker, sizeof(marker));
	for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
		struct qemu_plugin_insn *each = qemu_plugin_tb_get_insn(block, i);

		if (qemu_plugin_insn_size(each) == sizeof(code) &&
		    !memcmp(qemu_plugin_insn_data(each), code, sizeof(code)))
			qemu_plugin_register_vcpu_insn_exec_cb(
				each, action, QEMU_CALLBACK_READS_NO_REGISTERS,
				(void *)qemu_plugin_insn_vaddr(each));
	}
}

static void translated(uint64_t plugin, struct qemu_plugin_tb *block)
{
	instrument(block, reached);
	watch_for(block, MARKER_START, reached_start);
	watch_for(block, MARKER_STOP, reached_stop);
}

static void prepared(uint64_t plugin)
{
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated);
}

// The guest has listed, in hexadecimal, the addresses whose every execution goes in the journal.
static void read_watched(void)
{
	FILE *list = open_input("watched");
	char line[256];

	if (!list)
		die("the guest has not written the file `watched`");
	for (int i = 0; i < WATCHED_MAX && fgets(line, sizeof(line), list); i++)
		watched[i] = strtoull(line, NULL, 16);
	fclose(list);
}

static void reached_prepare(unsigned cpu, void *address)
{
	qemu_log = open_input("qemu-log");
	if (!qemu_log)
		die("cannot open QEMU's log: %m");
	read_watched();
	qemu_plugin_reset(plugin_id, prepared);
}

// The boot runs at full speed.
static void translated_in_boot(uint64_t plugin, struct qemu_plugin_tb *block)
{
	watch_for(block, MARKER_PREPARE, reached_prepare);
}

void trace_machine(uint64_t plugin)
{
	plugin_id = plugin;
	qemu_plugin_register_vcpu_tb_trans_cb(plugin, translated_in_boot);
}
