// A kernel module that stands in for openEuler's SPE driver. It has the tracepoint and the switch,
// and fires the records that programs ask for. Load it only in a guest.
#include <linux/irq_work.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/sysctl.h>
#include <linux/uaccess.h>

#include "request.h"

#define CREATE_TRACE_POINTS
#include "events.h"

MODULE_LICENSE("Dual MIT/GPL");

enum {
	POISON = 0x5a, // in every byte that is not a field's of the request
	BURST = 256,   // records in one interrupt
};

struct burst {
	struct irq_work work;
	decoded_record record;
	u32 times;
};

static int is_enabled;
static struct ctl_table_header *switches;
static struct ctl_table switch_table[] = {
	{ .procname = "mem_sampling_enable",
	  .data = &is_enabled,
	  .maxlen = sizeof(is_enabled),
	  .mode = 0644,
	  .proc_handler = proc_dointvec },
	{},
};

static void fire(struct irq_work *work)
{
	struct burst *burst = container_of(work, struct burst, work);

	while (is_enabled && burst->times--)
#ifdef HAS_FIRST_TRACEPOINT
		trace_spe_record((struct mem_sampling_record *)&burst->record, smp_processor_id());
#else
		trace_mm_spe_record((struct mem_sampling_record *)&burst->record);
#endif
}

static void fill(decoded_record *record, const struct fire_request *request)
{
	memset(record, POISON, sizeof(*record));
	record->type = request->type;
	record->err = 0;
	record->op = request->op;
	record->latency = request->latency;
	record->from_ip = request->pc;
	record->to_ip = request->target;
	record->timestamp = request->timestamp;
	record->virt_addr = request->address;
	record->phys_addr = request->physical;
	record->context_id = request->context;
	record->source = request->source;
}

// The records come from an interrupt, as the real ones do, and it interrupts the writer.
static ssize_t take_request(struct file *file, const char __user *bytes, size_t size, loff_t *at)
{
	struct fire_request request;
	struct burst burst = { IRQ_WORK_INIT_HARD(fire) };

	if (size != sizeof(request) || copy_from_user(&request, bytes, size))
		return -EINVAL;
	fill(&burst.record, &request);
	while (request.times) {
		burst.times = min_t(u32, request.times, BURST);
		request.times -= burst.times;
		preempt_disable();
		irq_work_queue(&burst.work);
		while (irq_work_is_busy(&burst.work))
			cpu_relax();
		preempt_enable();
	}
	return size;
}

static ssize_t tell_context(struct file *file, char __user *bytes, size_t size, loff_t *at)
{
	u64 context = current->pid;

	return size != sizeof(context) || copy_to_user(bytes, &context, size) ? -EINVAL : size;
}

static const struct proc_ops file_operations = { .proc_read = tell_context,
						 .proc_write = take_request };

static int __init begin(void)
{
	switches = register_sysctl("kernel", switch_table);
	if (switches && proc_create(REQUEST_FILE, 0600, NULL, &file_operations))
		return 0;
	unregister_sysctl_table(switches);
	return -ENOMEM;
}

static void __exit end(void)
{
	remove_proc_entry(REQUEST_FILE, NULL);
	unregister_sysctl_table(switches);
}

module_init(begin);
module_exit(end);
