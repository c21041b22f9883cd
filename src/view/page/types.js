// The server's answers, as docs/view-api.md gives them. Only the type checker reads this file.

/**
 * @typedef {{from: number, to: number}} Span
 * @typedef {{name: string, module: string | null, kernel: boolean}} FunctionInfo
 * @typedef {Record<string, FunctionInfo | undefined>} Functions
 */

/**
 * @typedef {{id: number, pid: number, tid: number, name: string | null, from_ns: number,
 *   to_ns: number, events: number, tracks: string[]}} Thread
 * @typedef {{path: string, command: string | null, host: string | null, kernel: string | null,
 *   from_ns: number, to_ns: number, complete: boolean, damage: string | null, events: number,
 *   calls: number, lost: number, gaps: number, unmeasured_gaps: number, grown: boolean,
 *   skipped_functions: number,
 *   partial_functions: number, remarks: string[], threads: Thread[]}} Trace
 */

/**
 * @typedef {{id: number, depth: number, calls: number[][], kernel_depth: number,
 *   kernel: number[][], syscalls: number[], states: number[], wakeups: number[], memory: number[],
 *   samples: number[], marks: number[], stalls: number[], gaps: number[], process: number[],
 *   losses: number[]}} Tracks
 * @typedef {{from_ns: number, to_ns: number, width: number, refining: boolean,
 *   functions: Functions, labels: string[], threads: Tracks[]}} Timeline
 */

/**
 * @typedef {{function: number, calls: number, total_ns: number | null, self_ns: number | null,
 *   min_ns: number | null, p50_ns: number | null, p99_ns: number | null, max_ns: number | null,
 *   unfinished: number, partial: boolean}} FunctionRow
 * @typedef {{name: string, calls: number, errors: number, total_ns: number}} SyscallRow
 * @typedef {{function: number, samples: number, self_samples: number}} SampleRow
 * @typedef {{counter: string, total: number, rows: SampleRow[], omitted: number}} Samples
 * @typedef {{rows: FunctionRow[], syscalls: SyscallRow[], omitted: number, samples: Samples | null,
 *   functions: Functions}} Report
 */

/**
 * @typedef {{parent: number, function: number | null, label: string | null, total: number,
 *   self: number, calls: number | null}} FlameNode
 * @typedef {{unit: string, total: number, nodes: FlameNode[], omitted: number,
 *   uncertainty: number, counter: string | null, functions: Functions}} Flame
 */

/**
 * @typedef {{thread: number, track: string, depth: number, start_ns: number, end_ns: number}} Place
 * @typedef {Place & {name: string, function: number | null, duration_ns: number | null,
 *   stack: number[], stack_omitted: number, details: [string, string][],
 *   waker: {thread: number, time_ns: number} | null}} TraceEvent
 * @typedef {{from_ns: number, to_ns: number, calls: number,
 *   slowest: Place & {duration_ns: number}}} Bucket
 * @typedef {{calls: number, p50_ns: number | null, p99_ns: number | null, max_ns: number | null,
 *   incomplete: number, entry_only: number, nested: number,
 *   buckets: Bucket[], functions: Functions}} Histogram
 */

/**
 * @typedef {{kind: string, thread: string | null, tid: number | null, path: string[],
 *   blocked_ns: number}} Waker
 * @typedef {{path: string[], state: string | null, excess_ns: number, subtree: boolean,
 *   syscall: string | null, woken_by: Waker | null, partial_function: string | null,
 *   repeated: {name: string, calls: number, typical_calls: number}[]}} Cause
 * @typedef {{call: number | null, duration_ns: number, start_ns: number, name: string,
 *   thread: string | null, tid: number, unfinished: boolean, in_progress: boolean, gap: boolean,
 *   others_stalled_ns: number | null, causes: Cause[], mark_count: number,
 *   marks: {time_ns: number, text: string}[]}} SlowCall
 * @typedef {{typical_calls: number, median_ns: number | null, slowest: SlowCall[]}} Why
 */

/**
 * @typedef {{
 *   trace: Trace,
 *   timeline: Timeline,
 *   functions: Report,
 *   flame: Flame,
 *   search: {matches: number[], omitted: number, functions: Functions},
 *   find: {call: Place | null},
 *   event: {event: TraceEvent | null, functions: Functions},
 *   histogram: Histogram,
 *   why: Why,
 * }} Routes
 */

export {};
