#include "export/details.h"

static void add_number(struct details *details, const char *key, uint64_t number, bool known)
{
	details->items[details->count++] =
		(struct detail){ key, known ? DETAIL_NUMBER : DETAIL_UNKNOWN, .number = number };
}

static void add_text(struct details *details, const char *key, enum detail_kind kind,
		     const char *text)
{
	details->items[details->count++] =
		(struct detail){ key, text ? kind : DETAIL_UNKNOWN, .text = text };
}

static void add_process(struct details *details, const struct process_change *change)
{
	add_text(details, "what", DETAIL_WORD, process_what_name(change->what));
	switch (change->what) {
	case PROCESS_FORK:
		add_number(details, "parent_pid", (uint64_t)change->parent_pid,
			   change->parent_pid > 0);
		break;
	case PROCESS_EXEC:
		add_text(details, "path", DETAIL_TEXT, change->path);
		break;
	case PROCESS_EXIT:
		add_number(details, "status", (uint64_t)change->status, change->status >= 0);
		__attribute__((fallthrough));
	case PROCESS_SIGNAL:
		add_number(details, "signal", (uint64_t)change->signal, change->signal > 0);
		break;
	}
}

static void add_how(struct details *details, const struct event *exit)
{
	add_text(details, "how", DETAIL_WORD, exit_how_name(exit->how));
}

void details_add(struct details *details, const struct event *event)
{
	switch ((enum event_type)event->type) {
	case EVENT_ENTER:
		if (event->resumed)
			details->items[details->count++] =
				(struct detail){ .key = "resumed", .kind = DETAIL_TRUE };
		break;
	case EVENT_EXIT:
		add_how(details, event);
		add_number(details, "duration_ns", event->duration_ns, event->how != EXIT_UNTIMED);
		break;
	case EVENT_STALL:
		add_number(details, "duration_ns", event->duration_ns, true);
		break;
	case EVENT_GAP:
		add_number(details, "lost", event->gap->lost, event->gap->lost != LOST_UNKNOWN);
		add_text(details, "reason", DETAIL_TEXT, event->gap->reason);
		break;
	case EVENT_PROCESS:
		add_process(details, event->process);
		break;
	}
}

void details_add_brief(struct details *details, const struct event *event)
{
	if (event->type != EVENT_EXIT)
		details_add(details, event);
	else if (event->how != EXIT_RETURN)
		add_how(details, event);
}
