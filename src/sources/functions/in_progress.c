#include "sources/functions/in_progress.h"

#include "sources/functions/threads.h"
#include "symbols/unwind/backtrace.h"

struct adoption {
	const struct hold *hold;
	const struct image *image;
	note_list notes;
};

static const struct module *module_at(const struct adoption *adoption, uint64_t address,
				      uint64_t *load_bias)
{
	const struct modules *modules = &adoption->hold->source->modules;

	VECTOR_FOR_EACH(note, &adoption->notes) {
		if (address < note->base || address >= note->end || note->state != MODULE_DONE ||
		    note->module >= modules->list.count)
			continue;
		const struct module *module = modules->list.items[note->module];

		*load_bias = module_load_bias(module, note->base);
		return module;
	}
	return NULL;
}

static bool read_word(void *context, uint64_t address, uint64_t *word)
{
	return thread_stacks_read(&((struct adoption *)context)->hold->stacks, address, word);
}

static bool find_code(void *context, uint64_t address, struct loaded_code *code)
{
	const struct module *module = module_at(context, address, &code->load_bias);

	if (!module)
		return false;
	code->file = module->elf;
	code->unwind = patch_plan_unwind_table(module->plan);
	return true;
}

static void adopt_frame(const struct adoption *adoption, struct traced_thread *thread,
			const struct stack_frame *frame)
{
	struct modules *modules = &adoption->hold->source->modules;
	// A call that never returns may be its function's last instruction.
	uint64_t address = frame->pc - !frame->was_interrupted, load_bias;
	const struct module *module = module_at(adoption, address, &load_bias);
	uint32_t function = module ? patch_plan_function_running(module->plan, address - load_bias)
				   : NO_FUNCTION;

	if (function == NO_FUNCTION || !site_is_on(&modules->sites, module->first_site + function))
		return;
	modules_name_site(modules, module->first_site + function);
	call_tracker_adopt(&thread->tracker, module->first_site + function, frame->return_slot,
			   adoption->hold->end_ns);
}

static void adopt_frames(struct adoption *adoption, struct traced_thread *thread,
			 const struct user_regs_struct *at)
{
	const struct mapping *vdso = mappings_vdso(&adoption->hold->mappings);
	const struct backtrace_source source = { adoption, read_word, find_code,
						 vdso ? vdso->start : 0 };
	const uint64_t registers[BACKTRACE_REGISTERS] = {
		at->rax, at->rdx, at->rcx, at->rbx, at->rsi, at->rdi, at->rbp, at->rsp, at->r8,
		at->r9,  at->r10, at->r11, at->r12, at->r13, at->r14, at->r15, at->rip,
	};
	stack_frames frames = { 0 };

	backtrace_walk(&source, registers, &frames);
	while (frames.count)
		adopt_frame(adoption, thread, &frames.items[--frames.count]);
	VECTOR_DEINIT(&frames);
}

// libc keeps a thread's pointer at the top of its stack, but for the first thread.
static struct stack_range own_stack(const struct adoption *adoption,
				    const struct paused_thread *paused)
{
	const struct user_regs_struct *registers = &paused->registers;
	const struct mapping *mapping =
		mappings_find(&adoption->hold->mappings, registers->fs_base);
	struct stack_range main_stack = adoption->image->injection.main_stack;

	if (!mapping || range_holds(main_stack, registers->rsp))
		return main_stack;
	struct stack_range beneath_pointer = { mapping->start, registers->fs_base };

	return paused->tid != paused->pid || range_holds(beneath_pointer, registers->rsp)
		       ? beneath_pointer
		       : main_stack;
}

void adopt_calls_in_progress(const struct hold *hold, const struct image *image)
{
	struct adoption adoption = { hold, image };

	error_free(notes_load(&adoption.notes, &hold->memory, image->injection.home));
	VECTOR_FOR_EACH(paused, &hold->threads) {
		struct traced_thread *thread =
			thread_get(hold->source, paused->pid, paused->tid, 0, hold->end_ns);

		if (!thread->rings.count && !thread->is_adopted) {
			call_tracker_set_stack(&thread->tracker, own_stack(&adoption, paused));
			thread->process->executable_inode = image->injection.executable_inode;
			thread->is_adopted = true;
		}
		if (thread->tracker.frames.count == 1)
			adopt_frames(&adoption, thread, &paused->registers);
	}
	note_list_deinit(&adoption.notes);
}
