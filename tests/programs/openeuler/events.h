// The tracepoint. The kernel's macros read this file many times over.
#undef TRACE_SYSTEM
#define TRACE_SYSTEM fake_spe

#if !defined(FAKE_SPE_EVENTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define FAKE_SPE_EVENTS_H

#include <linux/tracepoint.h>

#include "layouts.h"

#ifdef HAS_FIRST_TRACEPOINT
TRACE_EVENT(spe_record, TP_PROTO(struct mem_sampling_record *record, int cpu), TP_ARGS(record, cpu),
	    TP_STRUCT__entry(__field(int, cpu)), TP_fast_assign(__entry->cpu = cpu;),
	    TP_printk("%d", __entry->cpu));
#else
TRACE_EVENT(mm_spe_record, TP_PROTO(struct mem_sampling_record *record), TP_ARGS(record),
	    TP_STRUCT__entry(__field(u32, op)), TP_fast_assign(__entry->op = record->op;),
	    TP_printk("%u", __entry->op));
#endif

#endif

#define TRACE_INCLUDE_PATH .
#define TRACE_INCLUDE_FILE events
#include <trace/define_trace.h>
