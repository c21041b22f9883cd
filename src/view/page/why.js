// Says where a call's extra time went, in the words of `weft why`.
/** @import { Child } from "./dom.js" */
/** @import { Tab } from "./pane.js" */
/** @import { Cause, SlowCall, Span, TraceEvent, Waker, Why } from "./types.js" */
import { ask } from "./api.js";
import { element } from "./dom.js";
import { shortName } from "./names.js";
import { Pane, emptyNote } from "./pane.js";
import { lengthOf, state, whole } from "./state.js";
import { countOf, formatCount, formatDuration, formatMoment } from "./text.js";

const MOST_STEPS = 8;
const NOTABLE_STALL_SHARE = 0.05;

/** @param {TraceEvent} event */
export function isCall({ track, function: id }) {
  return id !== null && (track === "calls" || track === "kernel");
}

/** @param {string[]} steps */
function path(steps) {
  const shown = (steps.length > MOST_STEPS ? [steps[0], "…", ...steps.slice(2 - MOST_STEPS)] : steps)
    .map(shortName);

  return element("span", { class: "path", title: steps.join(" > ") },
    ...shown.slice(0, -1).map((step) => `${step} > `), element("strong", {}, shown.at(-1) ?? ""));
}

/**
 * @param {Waker} waker
 * @param {number} excess
 * @returns {Child[]}
 */
function waking({ kind, thread, tid, path: steps, blocked_ns }, excess) {
  const opening = blocked_ns < 0.9 * excess
    ? `its longest wait, ${formatDuration(blocked_ns)}, was ended by ` : "woken by ";

  if (kind !== "thread") return [opening, kind === "timer" ? "a timer" : "an interrupt"];
  return [opening, element("strong", {}, thread ?? "a thread"), tid !== null && `/${tid}`,
    ...(steps.length ? [" in ", path(steps)] : [])];
}

/** @param {Child[]} words */
function remark(...words) {
  return element("div", "remark", ...words);
}

/**
 * @param {Cause} cause
 * @param {SlowCall} call
 * @param {boolean} compared with a typical call
 */
function describeCause(cause, call, compared) {
  const { state: threadState, syscall, woken_by, excess_ns } = cause;
  const given = threadState === "runnable" ? "" : syscall?.replace(/^[^(]*(\(\)$)?/, "");
  const amount = element("span", "excess share", `${compared ? "+" : ""}${formatDuration(excess_ns)}`);

  amount.style.setProperty("--share", `${100 * excess_ns / Math.max(call.duration_ns, 1)}%`);
  return element("li", {}, amount, " ", element("div", {},
    element("div", {},
      threadState && element("span", `badge ${threadState}`,
        threadState === "runnable" ? "waiting for a CPU" : threadState),
      " in ", path(cause.path), cause.subtree && " and its callees"),
    woken_by && remark(...waking(woken_by, excess_ns)),
    given ? remark(element("code", "muted", given)) : null,
    ...cause.repeated.map(({ name, calls, typical_calls: typical }) => remark(
      `${countOf(calls, "call")} of ${shortName(name)}, ` +
      `typically ${typical ? formatCount(typical) : "none"}`)),
    cause.partial_function !== null && element("div", "caution",
      `${shortName(cause.partial_function)} was traced only part of the time, so this may mislead.`)));
}

/**
 * @param {SlowCall} call
 * @param {number} median 0 if there is none
 */
function heading(call, median) {
  const ratio = call.duration_ns / median;
  const times = ratio < 10 ? ratio.toFixed(1) : formatCount(Math.floor(ratio));
  const isComplete = call.call !== null && !call.unfinished && !call.in_progress;

  return element("h2", {}, call.call === null ? "An earlier call" : `Call #${call.call}`, " of ",
    element("span", { class: "name", title: call.name }, shortName(call.name)),
    isComplete ? " took " : " took at least ",
    formatDuration(call.duration_ns),
    median > 0 && ", ", median > 0 && element("span", "muted", `${times} times the median`));
}

/**
 * @param {Why} why
 * @param {TraceEvent} event
 * @param {boolean} inPart whether only a part of the trace was read
 */
function describe({ slowest: [call], typical_calls, median_ns }, event, inPart) {
  if (!call) return emptyNote("This call has no times to explain.");
  const compared = typical_calls > 0;
  const median = compared ? median_ns ?? 0 : 0;
  const stalled = call.others_stalled_ns ?? 0;
  const notes = [
    call.start_ns < event.start_ns && "The selected call is a part of this one, which is explained whole.",
    compared && inPart && "It is compared with the calls in the chosen time.",
    !compared && "With no typical call to compare with, this is where all the time went.",
    compared && !call.causes.length && "It was not notably slower than a typical call.",
    call.causes.some((cause) => cause.state === null) &&
      "The trace has no scheduling, so running cannot be told from waiting.",
    ...call.marks.map(({ text, time_ns }) =>
      `Mark “${text}” after ${formatDuration(time_ns - call.start_ns)}`),
    call.mark_count > call.marks.length &&
      `And ${countOf(call.mark_count - call.marks.length, "more mark")}`,
  ];

  return element("div", "why", heading(call, median),
    element("p", "muted", `${call.thread ?? "thread"}/${call.tid} at ${formatMoment(call.start_ns)}`),
    call.gap && element("p", "caution", "Events were lost during this call, so its causes may be wrong."),
    element("ol", "causes", ...call.causes.map((cause) => describeCause(cause, call, compared))),
    stalled > Math.max(call.duration_ns - median, 0) * NOTABLE_STALL_SHARE && element("p", "caution",
      `Up to ${formatDuration(stalled)} of its waiting is weft's doing: it held up other threads.`),
    ...notes.map((note) => note && element("p", "muted", note)));
}

/**
 * @param {Pane} pane
 * @param {TraceEvent} event
 * @param {Span | null} span that has the typical calls, if it has this one; else the whole trace does
 */
export function explain(pane, event, span) {
  const inPart = span !== null && lengthOf(span) < lengthOf(whole) &&
    span.from <= event.start_ns && event.end_ns <= span.to;
  const query = { function: event.function, thread: event.thread, start: event.start_ns, ...inPart && span };

  pane.load(query, async (options) => [describe(await ask("why", query, options), event, inPart)]);
}

/** @returns {Tab} */
export function whyTab() {
  const pane = new Pane();
  const refresh = () => {
    if (state.event && isCall(state.event)) explain(pane, state.event, state.range);
    else pane.show(emptyNote("Select a call, to see what it did that its function's usual calls do not."));
  };

  return { root: pane.root, refresh, leave: () => pane.leave() };
}
