#include "trace_builder.h"

#include <inttypes.h>
#include <string.h>
#include <sys/mman.h>

#include "base/memory.h"
#include "kernel_script.h"
#include "sample_values.h"
#include "trace/write/kernel_calls.h"
#include "trace/write/writer_state.h"

void require_ok(struct error *error)
{
	if (!error)
		return;
	error_report(error);
	abort();
}

int memory_file(void)
{
	int fd = memfd_create("trace", MFD_CLOEXEC);

	require_ok(fd < 0 ? error_errno("memfd_create") : NULL);
	return fd;
}

void trace_builder_init_with(struct trace_builder *builder, int fd, const char *sources,
			     const char *clock)
{
	const struct trace_header header = {
		.start_monotonic_ns = 5000000000,
		.start_realtime_ns = clock ? 0 : 1700000000000000000,
		.command = "app --flag",
		.host = "host",
		.kernel = "6.1.0",
		.weft_version = "0.1.0",
		.clock = clock ?: "tsc",
		.sources = sources,
	};

	*builder = (struct trace_builder){ .fd = fd, .writer = trace_writer_create(fd, &header) };
}

void trace_builder_init_on(struct trace_builder *builder, int fd)
{
	trace_builder_init_with(builder, fd, "functions", NULL);
}

void trace_builder_init(struct trace_builder *builder)
{
	trace_builder_init_on(builder, memory_file());
}

void trace_builder_deinit(struct trace_builder *builder)
{
	VECTOR_FOR_EACH(thread, &builder->threads) {
		call_encoder_destroy((*thread)->encoder);
		VECTOR_DEINIT(&(*thread)->stack);
		buffer_deinit(&(*thread)->captures);
		free((*thread)->name);
		free(*thread);
	}
	VECTOR_FOR_EACH(name, &builder->modules)
		free(*name);
	VECTOR_FOR_EACH(name, &builder->functions)
		free(*name);
	VECTOR_DEINIT(&builder->threads);
	VECTOR_FOR_EACH(name, &builder->counters)
		free(*name);
	VECTOR_DEINIT(&builder->counters);
	map_deinit(&builder->memory_entries);
	VECTOR_DEINIT(&builder->modules);
	VECTOR_DEINIT(&builder->functions);
	trace_writer_destroy(builder->writer);
	close(builder->fd);
}

static uint32_t find_name(char *const *names, size_t count, const char *name)
{
	uint32_t number = 0;

	while (number < count && strcmp(names[number], name) != 0)
		number++;
	return number;
}

static uint32_t find_module(struct trace_builder *builder, const char *name, bool is_kernel)
{
	uint32_t number = find_name(builder->modules.items, builder->modules.count, name);

	if (number < builder->modules.count)
		return number;

	AUTO_FREE char *path = xasprintf("/bin/%s", name);

	VECTOR_PUSH(&builder->modules, xstrdup(name));
	if (strcmp(name, "vmlinux") == 0)
		trace_writer_add_kernel_symbol(
			builder->writer, &(struct trace_kernel_symbol){ SCRIPTED_KERNEL_BASE, 0x100,
									"ksys_write", name });
	return trace_writer_add_module(
		builder->writer,
		&(struct trace_module){ .name = name, .path = path, .is_kernel = is_kernel });
}

static uint64_t function_address(uint32_t number, bool is_kernel)
{
	return (is_kernel ? SCRIPTED_KERNEL_BASE : 0) + 0x1000 + 0x10 * (uint64_t)number;
}

static uint32_t find_function(struct trace_builder *builder, const char *name,
			      const struct signature *signature, bool is_kernel)
{
	uint32_t number = find_name(builder->functions.items, builder->functions.count, name);

	if (number < builder->functions.count)
		return number;

	const char *at = strrchr(name, '@');
	AUTO_FREE char *plain = at ? xstrndup(name, (size_t)(at - name)) : xstrdup(name);
	struct trace_function function = {
		.name = plain,
		.module = find_module(builder,
				      at          ? at + 1
				      : is_kernel ? "vmlinux"
						  : "app",
				      is_kernel),
		.address = function_address(number, is_kernel),
		.signature = signature,
	};

	VECTOR_PUSH(&builder->functions, xstrdup(name));
	return trace_writer_add_function(builder->writer, &function);
}

uint32_t trace_builder_function(struct trace_builder *builder, const char *name)
{
	return find_function(builder, name, builder->signature, strstr(name, "@vmlinux"));
}

static size_t stack_depth(void *context)
{
	return ((struct built_thread *)context)->stack.count;
}

static struct open_call stack_call_at(void *context, size_t level)
{
	return ((struct built_thread *)context)->stack.items[level];
}

static struct built_thread *switch_to(struct trace_builder *builder, int32_t pid, int32_t tid,
				      const char *name)
{
	VECTOR_FOR_EACH(known, &builder->threads)
		if (strcmp((*known)->name, name) == 0)
			return builder->thread = *known;

	struct built_thread *thread = NEW(struct built_thread);
	struct call_stack_view view = { thread, stack_depth, stack_call_at };

	thread->tid = tid;
	thread->name = xstrdup(name);
	thread->number =
		trace_writer_add_thread(builder->writer, &(struct trace_thread){ pid, tid, name });
	thread->encoder = call_encoder_create(builder->writer, thread->number, view);
	VECTOR_PUSH(&builder->threads, thread);
	return builder->thread = thread;
}

struct built_thread *trace_builder_switch(struct trace_builder *builder, int32_t pid, int32_t tid)
{
	AUTO_FREE char *name = xasprintf("thread-%d", tid);

	return switch_to(builder, pid, tid, name);
}

void built_thread_enter(struct built_thread *thread, uint32_t function)
{
	call_encoder_enter(thread->encoder, thread->time_ns, function);
	VECTOR_PUSH(&thread->stack, (struct open_call){ function, thread->time_ns, 0 });
}

void built_thread_resume(struct built_thread *thread, uint32_t function, uint64_t earlier_ns)
{
	call_encoder_resume(thread->encoder, thread->time_ns, function, earlier_ns);
	VECTOR_PUSH(&thread->stack, (struct open_call){ function, thread->time_ns, earlier_ns });
}

void built_thread_exit(struct built_thread *thread, enum exit_how how)
{
	require_ok(thread->stack.count ? NULL : error_new("an exit has no entry"));
	call_encoder_exit(thread->encoder, thread->time_ns, how);
	thread->stack.count--;
}

void built_thread_stall(struct built_thread *thread, uint64_t duration_ns)
{
	call_encoder_stall(thread->encoder, thread->time_ns, duration_ns);
	thread->time_ns += duration_ns;
}

void built_thread_attach_sample(struct built_thread *thread, uint64_t seed, bool arguments)
{
	CLEANUP(buffer_deinit) struct buffer entries = sample_entries(seed, arguments);

	call_encoder_attach_values(thread->encoder, &entries);
}

static uint64_t number_in(const char *text)
{
	return strtoull(text, NULL, 10);
}

// Returns what follows `prefix`, or NULL.
static const char *after(const char *word, const char *prefix)
{
	return strncmp(word, prefix, strlen(prefix)) == 0 ? word + strlen(prefix) : NULL;
}

static void run_enter(struct trace_builder *builder, char *word)
{
	char *tilde = strrchr(word, '~');

	*(tilde ? tilde : strrchr(word, '(')) = '\0';

	uint32_t function = trace_builder_function(builder, word);

	if (tilde)
		built_thread_resume(builder->thread, function, number_in(tilde + 1));
	else
		built_thread_enter(builder->thread, function);
}

static enum exit_how parse_how(const char *name)
{
	for (enum exit_how how = EXIT_RETURN; how <= EXIT_UNFINISHED; how++)
		if (strcmp(name, exit_how_name(how)) == 0)
			return how;
	require_ok(*name ? error_new("no exit is called %s", name) : NULL);
	return EXIT_RETURN;
}

// A function whose name starts with "find" returns a pointer. It has an argument if its first call
// has.
static void run_kernel_enter(struct trace_builder *builder, char *word)
{
	CLEANUP(buffer_deinit) struct buffer arguments = { 0 };
	char *comma = strchr(word, ',');
	struct field fields[] = {
		{ "", after(word, "find") ? VALUE_POINTER_OR_ERROR : VALUE_SIGNED_OR_ERROR, 8 },
		{ "count", VALUE_UNSIGNED, 8 },
	};

	*(comma ?: strrchr(word, '(')) = '\0';
	if (comma)
		values_pack(&arguments, FIRST_ARGUMENT_FIELD,
			    (struct value){ VALUE_BITS, number_in(comma + 1) });

	uint32_t function =
		find_function(builder, word, &(struct signature){ comma ? 2 : 1, fields }, true);

	trace_writer_enter_kernel(
		builder->writer, builder->thread->number, builder->thread->time_ns, function,
		(struct kernel_place){ function_address(function, true), SCRIPTED_PARENT_IP },
		&arguments);
}

static void run_kernel_exit(struct trace_builder *builder, const char *word)
{
	CLEANUP(buffer_deinit) struct buffer result = { 0 };

	if (*word == '=')
		values_pack(&result, RESULT_FIELD,
			    (struct value){ VALUE_BITS, number_in(word + 1) });
	trace_writer_exit_kernel(builder->writer, builder->thread->number, builder->thread->time_ns,
				 *word == '=' ? EXIT_RETURN : parse_how(word), &result);
}

static struct process_change parse_process(const char *word)
{
	const char *value;

	if ((value = after(word, "fork:")))
		return (struct process_change){ PROCESS_FORK, .parent_pid = number_in(value) };
	if ((value = after(word, "exec:")))
		return (struct process_change){ PROCESS_EXEC, .path = value };
	if ((value = after(word, "signal:")))
		return (struct process_change){ PROCESS_SIGNAL, .signal = number_in(value) };
	if ((value = after(word, "exit:")))
		return (struct process_change){ PROCESS_EXIT, .status = number_in(value) };
	if ((value = after(word, "killed:")))
		return (struct process_change){ PROCESS_EXIT, .status = -1,
						.signal = number_in(value) };
	require_ok(error_new("a script has no word %s", word));
	__builtin_unreachable();
}

static void run_note(struct trace_builder *builder, const char *word)
{
	const struct built_thread *thread = builder->thread;
	const char *lost = after(word, "gap:");

	if (lost) {
		struct gap gap = { *lost == '?' ? LOST_UNKNOWN : number_in(lost), "scripted" };

		trace_writer_add_gap(builder->writer, thread->number, thread->time_ns, &gap);
	} else {
		struct process_change change = parse_process(word);

		trace_writer_add_process(builder->writer, thread->number, thread->time_ns, &change);
	}
}

static void add_beginning(struct trace_writer *writer, uint64_t time_ns)
{
	CLEANUP(buffer_deinit) struct buffer fields = { 0 };

	buffer_put_uleb(&fields, time_ns);
	buffer_put_uleb(&writer->records, RECORD_BEGINNING);
	buffer_put_uleb(&writer->records, fields.size);
	buffer_put(&writer->records, fields.bytes, fields.size);
	writer->pending_records++;
}

static void run_word(struct trace_builder *builder, char *word)
{
	const char *value = after(word, "thread:");

	if (value) {
		const char *slash = strchr(value, '/');

		trace_builder_switch(builder, slash ? number_in(value) : FIRST_TID,
				     number_in(slash ? slash + 1 : value));
		return;
	}

	if ((value = after(word, "interrupt:"))) {
		switch_to(builder, 0, 0, value);
		return;
	}

	struct built_thread *thread =
		builder->thread ?: trace_builder_switch(builder, FIRST_TID, FIRST_TID);

	if (after(word, "k:"))
		run_kernel_enter(builder, word + 2);
	else if (after(word, "k)"))
		run_kernel_exit(builder, word + 2);
	else if (word[strlen(word) - 1] == '(')
		run_enter(builder, word);
	else if (*word == ')')
		built_thread_exit(thread, parse_how(word + 1));
	else if (*word == '@')
		thread->time_ns = number_in(word + 1);
	else if (*word == '+')
		thread->time_ns += number_in(word + 1);
	else if (*word == '|')
		trace_writer_flush(builder->writer);
	else if ((value = after(word, "stall:")))
		built_thread_stall(thread, number_in(value));
	else if ((value = after(word, "off:")))
		trace_writer_mark_partial(builder->writer, trace_builder_function(builder, value),
					  thread->time_ns, "scripted");
	else if (strcmp(word, "beginning") == 0)
		add_beginning(builder->writer, thread->time_ns);
	else if (!run_kernel_word(builder, word))
		run_note(builder, word);
}

void trace_builder_run(struct trace_builder *builder, const char *script)
{
	AUTO_FREE char *words = xstrdup(script);
	char *rest = words, *word;

	while ((word = strsep(&rest, " \n\t")))
		if (*word)
			run_word(builder, word);
}

struct error *trace_builder_finish(struct trace_builder *builder)
{
	uint64_t end_ns = 0;

	VECTOR_FOR_EACH(thread, &builder->threads)
		if ((*thread)->time_ns > end_ns)
			end_ns = (*thread)->time_ns;
	return trace_writer_finish(builder->writer, end_ns);
}

static struct error *open_descriptor(int fd, struct trace **trace)
{
	AUTO_FREE char *path = xasprintf("/proc/self/fd/%d", fd);

	return trace_open(path, trace);
}

struct trace *trace_builder_open(struct trace_builder *builder)
{
	struct trace *trace;

	require_ok(trace_builder_finish(builder));
	require_ok(open_descriptor(builder->fd, &trace));
	return trace;
}

struct buffer file_bytes(int fd)
{
	struct buffer file = { 0 };
	size_t size = (size_t)lseek(fd, 0, SEEK_END);

	if (pread(fd, buffer_reserve(&file, size), size, 0) != (ssize_t)size)
		require_ok(error_errno("pread"));
	file.size = size;
	return file;
}

struct buffer trace_builder_bytes(struct trace_builder *builder)
{
	require_ok(trace_builder_finish(builder));
	return file_bytes(builder->fd);
}

struct buffer bytes_from_script(const char *script)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	trace_builder_run(&builder, script);
	return trace_builder_bytes(&builder);
}

struct trace *trace_from_script(const char *script)
{
	CLEANUP(trace_builder_deinit) struct trace_builder builder;

	trace_builder_init(&builder);
	trace_builder_run(&builder, script);
	return trace_builder_open(&builder);
}

struct error *trace_from_bytes(const void *bytes, size_t size, struct trace **trace)
{
	AUTO_CLOSE int fd = memory_file();

	if (size && write(fd, bytes, size) != (ssize_t)size)
		require_ok(error_errno("write"));
	return open_descriptor(fd, trace);
}

struct event_stream *all_threads_stream(struct trace *trace, struct time_window window)
{
	AUTO_FREE struct event_stream **streams = xcalloc(trace->threads.count, sizeof(*streams));

	for (uint32_t thread = 0; thread < trace->threads.count; thread++)
		streams[thread] = thread_stream_create(trace, thread, window, NULL);
	return merged_stream_create(streams, trace->threads.count);
}

static void describe_process(FILE *out, const struct process_change *change)
{
	if (change->what == PROCESS_FORK)
		fprintf(out, "fork:%d", change->parent_pid);
	else if (change->what == PROCESS_EXEC)
		fprintf(out, "exec:%s", change->path);
	else if (change->what == PROCESS_SIGNAL)
		fprintf(out, "signal:%d", change->signal);
	else if (change->signal)
		fprintf(out, "killed:%d", change->signal);
	else
		fprintf(out, "exit:%d", change->status);
}

static void describe_event(FILE *out, const struct trace *trace, const struct event *event)
{
	if (event->type == EVENT_ENTER && event->resumed)
		fprintf(out, "%s~%" PRIu64 "(", trace->functions.items[event->function].name,
			event->earlier_ns);
	else if (event->type == EVENT_ENTER)
		fprintf(out, "%s(", trace->functions.items[event->function].name);
	else if (event->type == EVENT_EXIT)
		fprintf(out, ")%s=%" PRIu64, event->how ? exit_how_name(event->how) : "",
			event->duration_ns);
	else if (event->type == EVENT_STALL)
		fprintf(out, "stall:%" PRIu64, event->duration_ns);
	else if (event->type == EVENT_PROCESS)
		describe_process(out, event->process);
	else if (event->type != EVENT_GAP)
		describe_kernel_event(out, event);
	else if (event->gap->lost == LOST_UNKNOWN)
		fputs("gap:?", out);
	else
		fprintf(out, "gap:%" PRIu64, event->gap->lost);
}

char *describe_stream(const struct trace *trace, struct event_stream *stream)
{
	struct event last = { .time_ns = UINT64_MAX };
	const struct event *events;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	for (size_t count; (count = stream->next(stream, &events));) {
		for (const struct event *event = events; event < events + count; event++) {
			if (event->thread != last.thread)
				fprintf(out, "thread:%d ", trace->threads.items[event->thread].tid);
			if (event->time_ns != last.time_ns)
				fprintf(out, "@%" PRIu64 " ", event->time_ns);
			describe_event(out, trace, event);
			fputc(' ', out);
			last = *event;
		}
	}
	event_stream_destroy(stream);
	fclose(out);
	if (size)
		text[size - 1] = '\0';
	return text;
}
