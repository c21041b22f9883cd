#include "kernel_script.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/memory.h"
#include "memory_script.h"
#include "trace/write/kernel_writer.h"
#include "trace/write/sample_writer.h"

enum {
	SOME_ADDRESS = 0x7000,
};

// x86-64's, whichever CPU this is.
static uint32_t syscall_number(const char *name)
{
	static const struct {
		const char *name;
		uint32_t number;
	} known[] = {
		{ "read", 0 },
		{ "write", 1 },
		{ "close", 3 },
		{ "poll", 7 },
		{ "access", 21 },
		{ "nanosleep", 35 },
		{ "getpid", 39 },
		{ "execve", 59 },
		{ "fsync", 74 },
		{ "futex", 202 },
		{ "clock_nanosleep", 230 },
		{ "exit_group", 231 },
		{ "openat", 257 },
	};

	for (size_t i = 0; i < ARRAY_LENGTH(known); i++)
		if (strcmp(name, known[i].name) == 0)
			return known[i].number;
	require_ok(isdigit(*name) ? NULL : error_new("give the number of %s", name));
	return (uint32_t)strtoul(name, NULL, 10);
}

// `text` ends at a quote or with the string. Returns whether it is said to be truncated.
static bool unescape(struct buffer *bytes, const char *text)
{
	for (; *text && *text != '"'; text++) {
		bool is_escape = text[0] == '\\' && text[1] == 'x' && text[2] && text[3];

		if (is_escape) {
			const char digits[] = { text[2], text[3], '\0' };

			buffer_put_u8(bytes, (uint8_t)strtoul(digits, NULL, 16));
			text += 3;
		} else {
			buffer_put_u8(bytes, (uint8_t)*text);
		}
	}
	return strcmp(text, "\"...") == 0;
}

// `field` may be NULL.
static void put_text(struct buffer *captures, unsigned slot, const char *field, const char *text)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };

	if (field)
		buffer_put_string(&bytes, field);

	bool truncated = unescape(&bytes, text);

	captures_put(captures,
		     (struct capture){ slot, truncated ? CAPTURE_TRUNCATED : CAPTURE_WHOLE,
				       bytes.size, bytes.bytes });
}

static void put_field(struct buffer *captures, char *value)
{
	const char *name = strsep(&value, "=");

	require_ok(value ? NULL : error_new("the field %s has no value", name));
	if (value && *value == '"')
		put_text(captures, SLOT_TEXT_FIELD, name, value + 1);
	else if (value)
		put_text(captures,
			 value[strspn(value, "-0123456789")] ? SLOT_WORD_FIELD : SLOT_NUMBER_FIELD,
			 name, value);
}

static uint64_t put_argument(struct buffer *captures, unsigned index, char *word)
{
	if (*word == '"') {
		put_text(captures, SLOT_INPUT + index, NULL, word + 1);
	} else if (*word == '>') {
		put_text(captures, SLOT_OUTPUT + index, NULL, word + 2);
	} else if (*word == '!') {
		captures_put(captures, (struct capture){ SLOT_INPUT + index, CAPTURE_UNREADABLE });
	} else if (isalpha(*word)) {
		put_field(captures, word);
	} else {
		char *path;
		uint64_t number = strtoull(word, &path, 0);

		if (*path == '<') {
			path[strlen(path) - 1] = '\0';
			put_text(captures, SLOT_PATH + index, NULL, path + 1);
		}
		return number;
	}
	return SOME_ADDRESS;
}

static void begin_syscall(struct built_thread *thread, char *words)
{
	const char *name = strsep(&words, ",");
	bool is_i386 = strncmp(name, "i386:", strlen("i386:")) == 0;

	thread->captures.size = 0;
	thread->syscall_ns = thread->time_ns;
	thread->syscall = (struct syscall){
		.number = syscall_number(is_i386 ? name + strlen("i386:") : name),
		.abi = is_i386 ? ABI_I386 : ABI_X86_64,
	};
	for (unsigned i = 0; words && i < SYSCALL_ARGUMENTS; i++)
		thread->syscall.arguments[i] =
			put_argument(&thread->captures, i, strsep(&words, ","));
}

static void end_syscall(struct trace_builder *builder, const char *result)
{
	struct built_thread *thread = builder->thread;
	struct syscall *call = &thread->syscall;

	call->flags = strcmp(result, "=?") ? 0 : SYSCALL_NO_RESULT;
	call->result = *result ? strtoll(result + 1, NULL, 0) : 0;
	call->captures = (struct captures){ thread->captures.bytes, thread->captures.size };
	trace_writer_add_syscall(builder->writer, thread->number, thread->syscall_ns,
				 thread->time_ns - thread->syscall_ns, call);
}

static void add_custom(struct trace_builder *builder, char *words)
{
	CLEANUP(buffer_deinit) struct buffer fields = { 0 };
	const char *name = strsep(&words, ",");

	while (words)
		put_field(&fields, strsep(&words, ","));
	trace_writer_add_custom(builder->writer, builder->thread->number, builder->thread->time_ns,
				&(struct custom_event){ name, { fields.bytes, fields.size } });
}

static void add_mark(struct trace_builder *builder, const char *text)
{
	CLEANUP(buffer_deinit) struct buffer bytes = { 0 };
	bool truncated = unescape(&bytes, text);

	buffer_put_u8(&bytes, 0);
	trace_writer_add_mark(builder->writer, builder->thread->number, builder->thread->time_ns,
			      &(struct mark){ (const char *)bytes.bytes, truncated });
}

static uint32_t counter_number(struct trace_builder *builder, const char *name)
{
	VECTOR_FOR_EACH(known, &builder->counters)
		if (strcmp(*known, name) == 0)
			return (uint32_t)(known - builder->counters.items);
	VECTOR_PUSH(&builder->counters, xstrdup(name));
	return trace_writer_add_counter(builder->writer,
					&(struct trace_counter){ name, strstr(name, "clock") });
}

static void add_sample(struct trace_builder *builder, char *words)
{
	struct sample_frame frames[SAMPLE_FRAMES_MAX], *frame = frames + SAMPLE_FRAMES_MAX;
	struct sample sample = { .period = 1, .cpu = NO_CPU };
	const char *counter = "cycles";

	for (char *stack = strsep(&words, ","); stack && frame > frames; sample.frame_count++) {
		(--frame)->function = trace_builder_function(builder, strsep(&stack, "/"));
		sample.ip = frame->address = SCRIPTED_SAMPLE_BASE + 0x10 * frame->function;
	}
	for (const char *word; (word = strsep(&words, ","));) {
		if (isdigit(*word))
			sample.period = strtoull(word, NULL, 10);
		else if (strncmp(word, "cpu=", strlen("cpu=")) == 0)
			sample.cpu = (uint32_t)strtoul(word + strlen("cpu="), NULL, 10);
		else if (strcmp(word, "truncated") == 0)
			sample.truncated = true;
		else
			counter = word;
	}
	sample.frames = frame;
	sample.counter = counter_number(builder, counter);
	trace_writer_add_sample(builder->writer, builder->thread->number, builder->thread->time_ns,
				&sample);
}

static void add_tally(struct trace_builder *builder, char *words)
{
	const char *name = strsep(&words, "=");

	trace_writer_add_tally(builder->writer, name, strtoull(words ?: "0", NULL, 10));
}

static struct sched_change parse_wake_up(struct trace_builder *builder, const char *waker)
{
	struct sched_change change = { SCHED_RUNNABLE, WAKER_THREAD, .waker_thread = NO_THREAD };
	struct built_thread *woken = builder->thread;
	const char *slash = strchr(waker, '/');

	if (!isdigit(*waker)) {
		change.waker_kind = strcmp(waker, "timer") ? WAKER_INTERRUPT : WAKER_TIMER;
		return change;
	}
	change.waker_tid = (int32_t)strtol(waker, NULL, 10);
	if (slash) {
		change.waker_name = slash + 1;
	} else {
		change.waker_thread =
			trace_builder_switch(builder, FIRST_TID, change.waker_tid)->number;
		builder->thread = woken;
	}
	return change;
}

static bool add_sched(struct trace_builder *builder, const char *word)
{
	struct sched_change change = { .waker_thread = NO_THREAD };
	size_t length = strcspn(word, ":");

	if (strncmp(word, "woken:", length + 1) == 0) {
		change = parse_wake_up(builder, word + length + 1);
	} else {
		AUTO_FREE char *name = xstrndup(word, length);

		while (strcmp(name, sched_state_name(change.state)) != 0)
			if (++change.state == SCHED_STATES)
				return false;
		change.cpu = word[length] ? (uint32_t)strtoul(word + length + 1, NULL, 10) : 0;
	}
	trace_writer_add_sched(builder->writer, builder->thread->number, builder->thread->time_ns,
			       &change);
	return true;
}

bool run_kernel_word(struct trace_builder *builder, char *word)
{
	char *last = word + strlen(word) - 1;

	if (*last == '[') {
		*last = '\0';
		begin_syscall(builder->thread, word);
	} else if (*word == ']') {
		end_syscall(builder, word + 1);
	} else if (strncmp(word, "custom:", strlen("custom:")) == 0) {
		add_custom(builder, word + strlen("custom:"));
	} else if (strncmp(word, "mark:\"", strlen("mark:\"")) == 0) {
		add_mark(builder, word + strlen("mark:\""));
	} else if (strncmp(word, "sample:", strlen("sample:")) == 0) {
		add_sample(builder, word + strlen("sample:"));
	} else if (strncmp(word, "mem:", strlen("mem:")) == 0) {
		run_memory_word(builder, word + strlen("mem:"));
	} else if (strncmp(word, "tally:", strlen("tally:")) == 0) {
		add_tally(builder, word + strlen("tally:"));
	} else {
		return add_sched(builder, word);
	}
	return true;
}

static void describe_sched(FILE *out, const struct sched_change *change)
{
	if (change->waker_kind == WAKER_THREAD)
		fprintf(out, "woken:%d%s%s", change->waker_tid, change->waker_name ? "/" : "",
			change->waker_name ?: "");
	else if (change->waker_kind != WAKER_NONE)
		fprintf(out, "woken:%s", waker_kind_name(change->waker_kind));
	else if (change->cpu)
		fprintf(out, "%s:%u", sched_state_name(change->state), change->cpu);
	else
		fputs(sched_state_name(change->state), out);
}

static void describe_sample(FILE *out, const struct sample *sample)
{
	fputs("sample", out);
	for (uint32_t i = sample->frame_count; i--;)
		fprintf(out, "%c%u", i + 1 == sample->frame_count ? ':' : '/',
			sample->frames[i].function);
	fprintf(out, ",%" PRIu64 "%s", sample->period, sample->truncated ? ",truncated" : "");
}

void describe_kernel_event(FILE *out, const struct event *event)
{
	if (event->type == EVENT_SYSCALL)
		fprintf(out, "%ssys:%u=%" PRId64 "/%" PRIu64 "%s", event->resumed ? "~" : "",
			event->syscall->number, event->syscall->result, event->duration_ns,
			event->how == EXIT_UNFINISHED ? "~" : "");
	else if (event->type == EVENT_SCHED)
		describe_sched(out, event->sched);
	else if (event->type == EVENT_SAMPLE)
		describe_sample(out, event->sample);
	else if (event_has_access(event))
		describe_access(out, event->memory);
	else if (event->type == EVENT_MARK)
		fprintf(out, "mark:\"%s\"%s", event->mark->text,
			event->mark->truncated ? "..." : "");
	else
		fprintf(out, "custom:%s", event->custom->name);
}
