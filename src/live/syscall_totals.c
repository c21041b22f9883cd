#include "live/syscall_totals.h"

#include "base/cleanup.h"
#include "base/memory.h"
#include "base/units.h"
#include "live/event_text.h"
#include "syscalls/describe.h"

struct syscall_total {
	struct syscall_name name;
	uint64_t calls, errors, total_ns;
};

// A 32-bit call shares the row of its 64-bit namesake.
static size_t find_row_number(struct syscall_totals *totals, const struct syscall *call)
{
	struct syscall_name name = syscall_name(call);

	for (size_t i = 0; i < totals->rows.count; i++)
		if (strcmp(totals->rows.items[i].name.text, name.text) == 0)
			return i + 1;
	VECTOR_PUSH(&totals->rows, (struct syscall_total){ name });
	return totals->rows.count;
}

void syscall_totals_add(struct syscall_totals *totals, const struct event *event)
{
	const struct syscall *call = event->syscall;
	uint64_t *number =
		map_insert(&totals->row_numbers, (uint64_t)call->abi << 32 | call->number);

	if (!*number)
		*number = find_row_number(totals, call);

	struct syscall_total *row = &totals->rows.items[*number - 1];

	row->calls++;
	row->errors += syscall_failed(call);
	row->total_ns += event->duration_ns;
}

static int longest_first(const void *left, const void *right)
{
	const struct syscall_total *a = left, *b = right;

	if (a->total_ns != b->total_ns)
		return a->total_ns > b->total_ns ? -1 : 1;
	return strcmp(a->name.text, b->name.text);
}

static void print_cells(struct line_output *output, const char *calls, const char *errors,
			const char *time, const char *name)
{
	AUTO_FREE char *line = xasprintf("%12s %12s %12s  %s", calls, errors, time, name);

	buffer_put_text(&output->pending, line);
	line_output_end_line(output);
}

static void print_row(struct line_output *output, const struct syscall_total *row)
{
	print_cells(output, format_count(row->calls).text, format_count(row->errors).text,
		    format_duration(row->total_ns).text, row->name.text);
}

void syscall_totals_print(struct syscall_totals *totals, struct line_output *output)
{
	struct syscall_total all = { { "(all)" } };

	VECTOR_SORT(&totals->rows, longest_first);
	line_output_end_line(output);
	print_cells(output, "calls", "errors", "time", "syscall");
	VECTOR_FOR_EACH(row, &totals->rows) {
		print_row(output, row);
		all.calls += row->calls;
		all.errors += row->errors;
		all.total_ns += row->total_ns;
	}
	print_row(output, &all);
}

void syscall_totals_deinit(struct syscall_totals *totals)
{
	map_deinit(&totals->row_numbers);
	VECTOR_DEINIT(&totals->rows);
}
