#include "memory/names/namer.h"

#include "base/memory.h"
#include "base/numbers.h"
#include "memory/names/blocks.h"
#include "memory/names/call_sites.h"
#include "memory/names/globals.h"
#include "memory/names/sites.h"
#include "memory/names/stacks.h"

struct process {
	int32_t pid;
	struct block_index blocks;
	struct region_cache regions;
	struct stack_table stacks;
};

struct memory_namer {
	struct code_map *map;
	struct object_table objects;
	struct global_table globals;
	struct site_table sites;
	struct call_sites call_sites;
	VECTOR(struct process) processes;
	struct map process_of_pid; // an index plus 1

	// Of the last sample, since the next is mostly of the same process.
	struct process *last_process; // or NULL
	struct code_epoch epoch;
	int32_t epoch_pid;
	uint32_t epoch_version;
};

struct memory_namer *memory_namer_create(struct trace_writer *writer, struct code_map *map,
					 struct code_catalog *catalog)
{
	struct memory_namer *namer = NEW(struct memory_namer);

	namer->map = map;
	namer->objects.writer = namer->globals.writer = namer->sites.writer = writer;
	namer->sites.catalog = catalog;
	return namer;
}

static void process_deinit(struct process *process)
{
	block_index_deinit(&process->blocks);
	region_cache_deinit(&process->regions);
	stack_table_deinit(&process->stacks);
}

void memory_namer_destroy(struct memory_namer *namer)
{
	VECTOR_FOR_EACH(process, &namer->processes)
		process_deinit(process);
	VECTOR_DEINIT(&namer->processes);
	map_deinit(&namer->process_of_pid);
	call_sites_deinit(&namer->call_sites);
	site_table_deinit(&namer->sites);
	global_table_deinit(&namer->globals);
	object_table_deinit(&namer->objects);
	free(namer);
}

// These two last until a process is added or ended.
static struct process *known_process(const struct memory_namer *namer, int32_t pid)
{
	const uint64_t *known = map_find(&namer->process_of_pid, (uint32_t)pid);

	return known ? &namer->processes.items[*known - 1] : NULL;
}

static struct process *process_of(struct memory_namer *namer, int32_t pid)
{
	if (!namer->last_process || namer->last_process->pid != pid)
		namer->last_process = known_process(namer, pid);
	if (!namer->last_process) {
		namer->last_process = VECTOR_PUSH(&namer->processes, (struct process){ pid });
		*map_insert(&namer->process_of_pid, (uint32_t)pid) = namer->processes.count;
	}
	return namer->last_process;
}

static struct moment moment_of(struct memory_namer *namer, int32_t pid, uint64_t time_ns)
{
	uint32_t version = data_epochs_version(namer->map);

	if (pid != namer->epoch_pid || version != namer->epoch_version ||
	    time_ns < namer->epoch.from_ns || time_ns >= namer->epoch.to_ns) {
		namer->epoch = data_epoch(namer->map, pid, time_ns);
		namer->epoch_pid = pid;
		namer->epoch_version = version;
	}
	return (struct moment){ namer->map, pid, namer->epoch.id, time_ns };
}

static void name_outside_blocks(struct memory_namer *namer, struct process *process,
				const struct moment *moment, const struct memory_task *task,
				struct memory_access *access)
{
	struct region *region = region_cache_find(&process->regions, moment, access->address);
	const struct data_place *place = &region->place;

	if (place->image &&
	    global_table_name(&namer->globals, place->image, access->address - place->bias, access))
		return;
	access->object = stack_table_object(&process->stacks, &namer->objects, region, task,
					    access->address);
	if (access->object == NO_OBJECT)
		region_name(region, &namer->objects, access);
}

void memory_namer_name(struct memory_namer *namer, const struct memory_task *task, uint64_t time_ns,
		       struct memory_access *access)
{
	const struct moment moment = moment_of(namer, task->pid, time_ns);

	access->site = site_table_number(&namer->sites, &moment,
					 access->known & MEMORY_IP ? access->ip : 0);
	access->object = NO_OBJECT;
	access->field = NO_FIELD;
	access->offset = 0;
	if (!(access->known & MEMORY_ADDRESS))
		return;
	struct process *process = process_of(namer, task->pid);
	const struct block *block = block_index_find(&process->blocks, access->address);

	if (task->stack_pointer)
		stack_table_observe(&process->stacks, &process->regions, &moment, task);
	// SPE may hand an access over after later allocations.
	if (!block || block->time_ns > time_ns) {
		name_outside_blocks(namer, process, &moment, task, access);
		return;
	}
	access->object = call_sites_object(&namer->call_sites, &namer->objects, block->call_site);
	access->offset = access->address - block->start;
}

void memory_namer_fork(struct memory_namer *namer, int32_t parent_pid, int32_t pid)
{
	if (parent_pid == pid)
		return;
	memory_namer_end_program(namer, pid);
	const struct process *parent = known_process(namer, parent_pid);

	if (!parent)
		return;
	struct block_index blocks = block_index_copy(&parent->blocks);

	process_of(namer, pid)->blocks = blocks;
}

void memory_namer_end_program(struct memory_namer *namer, int32_t pid)
{
	struct process *process = known_process(namer, pid);

	if (!process)
		return;
	namer->last_process = NULL;
	process_deinit(process);
	*process = namer->processes.items[--namer->processes.count];
	*map_insert(&namer->process_of_pid, (uint32_t)process->pid) =
		(uint64_t)(process - namer->processes.items) + 1;
	map_remove(&namer->process_of_pid, (uint32_t)pid);
}

void memory_namer_allocate(struct memory_namer *namer, int32_t pid, uint64_t time_ns,
			   uint64_t address, uint64_t size, uint64_t return_address)
{
	const struct moment moment = moment_of(namer, pid, time_ns);
	struct block block = { address, saturated_sum(address, size), time_ns };

	if (block.start == block.end)
		return;
	block.call_site = call_sites_add(&namer->call_sites, &moment, return_address, size);
	block_index_add(&process_of(namer, pid)->blocks, block);
}

static void free_block(struct memory_namer *namer, int32_t pid, uint64_t address, uint64_t time_ns)
{
	struct process *process = known_process(namer, pid);

	if (process)
		block_index_remove(&process->blocks, address, time_ns);
}

void memory_namer_free(struct memory_namer *namer, int32_t pid, uint64_t address)
{
	free_block(namer, pid, address, UINT64_MAX);
}

static void forget_blocks(struct memory_namer *namer, int32_t pid)
{
	VECTOR_FOR_EACH(process, &namer->processes)
		if (pid == -1 || process->pid == pid)
			block_index_deinit(&process->blocks);
}

void memory_namer_apply(struct memory_namer *namer, const struct allocation *allocation)
{
	if (allocation->kind == ALLOCATION_MADE)
		memory_namer_allocate(namer, allocation->pid, allocation->time_ns,
				      allocation->address, allocation->size,
				      allocation->return_address);
	else if (allocation->kind == ALLOCATION_FREED)
		free_block(namer, allocation->pid, allocation->address, allocation->time_ns);
	else
		forget_blocks(namer, allocation->pid);
}
