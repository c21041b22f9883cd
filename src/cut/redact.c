#include "cut/redact.h"

#include "base/memory.h"
#include "cut/redact_syscall.h"

#define KEPT_FACTS                                                                                 \
	(MEMORY_L1_ACCESS | MEMORY_L1_MISS | MEMORY_LLC_ACCESS | MEMORY_LLC_MISS |                 \
	 MEMORY_TLB_ACCESS | MEMORY_TLB_MISS | MEMORY_REMOTE | MEMORY_MODIFIED | MEMORY_LOCKED |   \
	 MEMORY_MISPREDICTED | MEMORY_TAKEN)
#define KEPT_NUMBERS                                                                               \
	(MEMORY_LATENCY | MEMORY_ISSUE_LATENCY | MEMORY_TRANSLATION_LATENCY | MEMORY_DATA_SOURCE)

// Some kernels have 32 bits, so that only the function can tell.
static bool may_keep_address(const struct trace *trace, uint32_t function, uint64_t address)
{
	return is_user_address(address) && !trace_function_is_kernel(trace, function);
}

struct trace_header redact_header(struct text_pool *texts, const struct trace_header *header)
{
	return (struct trace_header){
		.start_monotonic_ns = header->start_monotonic_ns,
		.start_realtime_ns = header->start_realtime_ns,
		.command = redact_command(texts, header->command),
		.host = REDACTED,
		.kernel = header->kernel,
		.weft_version = header->weft_version,
		.clock = header->clock,
		.sources = header->sources,
		.has_arm_calls = header->has_arm_calls,
	};
}

struct trace_module redact_module(struct text_pool *texts, const struct trace_module *module)
{
	struct trace_module kept = {
		.name = redact_path(texts, module->name),
		.path = redact_path(texts, module->path),
		.build_id = module->build_id,
		.is_kernel = module->is_kernel,
	};

	memcpy(kept.functions, module->functions, sizeof(kept.functions));
	return kept;
}

struct trace_function redact_function(struct text_pool *texts, const struct trace *trace,
				      uint32_t number)
{
	const struct trace_function *function = &trace->functions.items[number];
	bool may_keep = may_keep_address(trace, number, function->address);
	__auto_type redact = may_keep ? redact_name : redact_kernel_name;

	return (struct trace_function){
		.name = redact(texts, function->name),
		.symbol = redact(texts, function->symbol),
		.module = function->module,
		.address = may_keep ? function->address : 0,
		.file = redact_path(texts, function->file),
		.line = function->line,
		.signature = function->signature, // only names and types, from the source code
	};
}

struct trace_omission redact_omission(struct text_pool *texts,
				      const struct trace_omission *omission)
{
	return (struct trace_omission){
		.name = redact_name(texts, omission->name),
		.module = omission->module,
		.tracing = omission->tracing,
		.reason = redact_sentence(texts, omission->reason),
	};
}

struct trace_thread redact_thread(struct text_pool *texts, const struct trace_thread *thread)
{
	return (struct trace_thread){ .pid = thread->pid,
				      .tid = thread->tid,
				      .name = redact_name(texts, thread->name) };
}

struct trace_counter redact_counter(struct text_pool *texts, const struct trace_counter *counter)
{
	return (struct trace_counter){ .name = redact_kernel_name(texts, counter->name),
				       .counts_time = counter->counts_time };
}

struct trace_sampler redact_sampler(struct text_pool *texts, const struct trace_sampler *sampler)
{
	return (struct trace_sampler){
		.route = sampler->route,
		.description = redact_sentence(texts, sampler->description),
		.period_ns = sampler->period_ns,
		.least_latency = sampler->least_latency,
		.line_size = sampler->line_size,
	};
}

struct trace_site redact_site(struct text_pool *texts, const struct trace_site *site)
{
	return (struct trace_site){ .function = site->function,
				    .file = redact_path(texts, site->file),
				    .line = site->line };
}

// As "[heap]" and "[bss of libc.so.6]" are, but no file's path, nor "[anon:NAME]".
static bool is_systems_name(const char *name)
{
	return name[0] == '[' && !strpbrk(name, ":/");
}

struct trace_object redact_object(struct text_pool *texts, const struct trace *trace,
				  uint32_t number)
{
	const struct trace_object *object = &trace->objects.items[number];
	bool is_named_by_code = object->kind == OBJECT_GLOBAL || object->kind == OBJECT_HEAP ||
				object->kind == OBJECT_STACK;

	return (struct trace_object){
		.kind = object->kind,
		.name = is_named_by_code || is_systems_name(object->name)
				? redact_name(texts, object->name)
				: text_pool_keep(texts, xasprintf("[redacted %u]", number)),
		.module = redact_path(texts, object->module),
		.size = object->size,
	};
}

struct trace_field redact_field(struct text_pool *texts, const struct trace_field *field)
{
	return (struct trace_field){ .object = field->object,
				     .name = redact_name(texts, field->name),
				     .offset = field->offset,
				     .size = field->size };
}

void redact_values(struct buffer *entries, const struct trace *trace, const struct event *call)
{
	const struct signature *signature = trace->functions.items[call->function].signature;
	struct value result = values_result(event_values(call));

	if (signature && value_error(&signature->fields[RESULT_FIELD], result))
		values_pack(entries, RESULT_FIELD, (struct value){ VALUE_BITS, result.bits });
}

static struct process_change redact_process(const struct process_change *change)
{
	return (struct process_change){ .what = change->what,
					.parent_pid = change->parent_pid,
					.path = change->path ? REDACTED : NULL,
					.status = change->status,
					.signal = change->signal };
}

static struct sched_change redact_sched(struct text_pool *texts, const struct sched_change *change)
{
	return (struct sched_change){ .state = change->state,
				      .waker_kind = change->waker_kind,
				      .cpu = change->cpu,
				      .waker_tid = change->waker_tid,
				      .waker_thread = change->waker_thread,
				      .waker_name = redact_name(texts, change->waker_name) };
}

static struct sample redact_sample(struct redacted_parts *parts, const struct trace *trace,
				   const struct sample *sample)
{
	parts->frames.count = 0;
	for (uint32_t i = 0; i < sample->frame_count; i++) {
		struct sample_frame frame = sample->frames[i];
		bool may_keep = may_keep_address(trace, frame.function, frame.address);

		VECTOR_PUSH(&parts->frames,
			    (struct sample_frame){ .address = may_keep ? frame.address : 0,
						   .function = frame.function });
	}
	return (struct sample){
		.ip = may_keep_address(trace, sample->frames[0].function, sample->ip) ? sample->ip
										      : 0,
		.period = sample->period,
		.counter = sample->counter,
		.cpu = sample->cpu,
		.frames = parts->frames.items,
		.frame_count = sample->frame_count,
		.truncated = sample->truncated,
		.hidden_frames = sample->hidden_frames,
	};
}

static struct memory_access redact_access(const struct trace *trace,
					  const struct memory_access *access)
{
	uint32_t function = trace->sites.items[access->site].function;
	uint32_t known =
		access->known &
		(KEPT_FACTS | KEPT_NUMBERS |
		 (may_keep_address(trace, function, access->ip) ? MEMORY_IP : 0) |
		 (may_keep_address(trace, function, access->address) ? MEMORY_ADDRESS : 0) |
		 (may_keep_address(trace, function, access->target) ? MEMORY_TARGET : 0));

	return (struct memory_access){
		.ip = known & MEMORY_IP ? access->ip : 0,
		.address = known & MEMORY_ADDRESS ? access->address : 0,
		.target = known & MEMORY_TARGET ? access->target : 0,
		.data_source = access->data_source,
		.latency = access->latency,
		.issue_latency = access->issue_latency,
		.translation_latency = access->translation_latency,
		.known = known,
		.facts = access->facts & KEPT_FACTS,
		.cpu = access->cpu,
		.op = access->op,
		.level = access->level,
		.size = access->size,
		.sampler = access->sampler,
		.site = access->site,
		.object = access->object,
		.field = access->field,
		.offset = known & MEMORY_ADDRESS ? access->offset : 0,
	};
}

struct event redact_event(struct redacted_parts *parts, const struct trace *trace,
			  const struct event *event)
{
	struct event kept = { .time_ns = event->time_ns,
			      .thread = event->thread,
			      .type = event->type,
			      .how = event->how,
			      .resumed = event->resumed,
			      .duration_ns = event->duration_ns };
	struct text_pool *texts = &parts->texts;

	text_pool_deinit(texts);
	switch ((enum event_type)event->type) {
	case EVENT_ENTER:
	case EVENT_EXIT:
	case EVENT_STALL:
		break;
	case EVENT_GAP:
		parts->gap = (struct gap){ .lost = event->gap->lost,
					   .reason = redact_sentence(texts, event->gap->reason) };
		kept.gap = &parts->gap;
		break;
	case EVENT_PROCESS:
		parts->process = redact_process(event->process);
		kept.process = &parts->process;
		break;
	case EVENT_SYSCALL:
		parts->syscall = redact_syscall(&parts->captures, event->syscall);
		kept.syscall = &parts->syscall;
		kept.whole_ns = event->whole_ns;
		break;
	case EVENT_SCHED:
		parts->sched = redact_sched(texts, event->sched);
		kept.sched = &parts->sched;
		break;
	case EVENT_CUSTOM:
		parts->custom = (struct custom_event){
			.name = redact_name(texts, event->custom->name),
			.fields = redact_fields(&parts->captures, event->custom->fields),
		};
		kept.custom = &parts->custom;
		break;
	case EVENT_MARK:
		parts->mark = (struct mark){ .text = REDACTED };
		kept.mark = &parts->mark;
		break;
	case EVENT_SAMPLE:
		parts->sample = redact_sample(parts, trace, event->sample);
		kept.sample = &parts->sample;
		break;
	case EVENT_MEMORY:
	case EVENT_BRANCH:
		parts->memory = redact_access(trace, event->memory);
		kept.memory = &parts->memory;
		break;
	}
	return kept;
}

void redacted_parts_deinit(struct redacted_parts *parts)
{
	text_pool_deinit(&parts->texts);
	buffer_deinit(&parts->captures);
	VECTOR_DEINIT(&parts->frames);
}
