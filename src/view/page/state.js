// What the user is looking at. The parts of the page change it, and watch it, and know no more of
// each other.
/** @import { Span, Thread, Trace, TraceEvent } from "./types.js" */
import { clamp } from "./dom.js";

/**
 * @typedef {{thread: number, track: string, depth: number, time: number}} Spot
 * @typedef {object} State
 * @property {Span} view the visible window, in fractions of ns so that it moves smoothly
 * @property {Span | null} range the selected time
 * @property {Span | null} held the histogram's time, kept while its calls are visited
 * @property {Spot | null} spot where the selected event is
 * @property {TraceEvent | null} event what the server found there
 * @property {number[] | null} threads the only ones shown and counted
 * @property {string} tab
 * @property {number | null} function the histogram's
 * @property {boolean} outermost whether the histogram leaves out recursive calls
 * @property {string} search
 * @property {Set<number> | null} matches
 * @property {"light" | "dark"} theme
 */

const LEAST_SPAN_NS = 20;
const FIT_MARGIN = 0.12;

/** @type {State} */
export const state = {
  view: { from: 0, to: 1 },
  range: null,
  held: null,
  spot: null,
  event: null,
  threads: null,
  tab: "functions",
  function: null,
  outermost: false,
  search: "",
  matches: null,
  theme: "light",
};

/** @type {Trace} */
export let trace;
/** @type {Span} */
export let whole;
/** @type {Map<number, Thread>} */
export const threadsById = new Map();

/** @type {{keys: (keyof State)[], listener: () => void}[]} */
const watchers = [];

/** @param {Trace} opened */
export function setTrace(opened) {
  trace = opened;
  whole = { from: trace.from_ns, to: Math.max(trace.to_ns, trace.from_ns + 1) };
  state.view = whole;
  for (const thread of trace.threads) threadsById.set(thread.id, thread);
}

/**
 * @param {(keyof State)[]} keys
 * @param {() => void} listener
 */
export function watch(keys, listener) {
  watchers.push({ keys, listener });
}

/** @param {Partial<State>} changes */
export function update(changes) {
  const before = { ...state };

  Object.assign(state, changes);
  const after = { ...state };

  for (const { keys, listener } of watchers) {
    if (keys.some((key) => before[key] !== after[key])) listener();
  }
}

/** @param {Span} span */
export function lengthOf(span) {
  return span.to - span.from;
}

/** @param {Span} span */
export function inWholeNs(span) {
  return { from: Math.floor(span.from), to: Math.ceil(span.to) };
}

/** @param {number} length */
function allowedLength(length) {
  return Math.min(Math.max(length, LEAST_SPAN_NS), lengthOf(whole));
}

/**
 * The nearest window that lies in the trace.
 * @param {Span} span
 */
export function confine(span) {
  const length = allowedLength(lengthOf(span));
  const from = clamp(span.from, whole.from, whole.to - length);

  return { from, to: Math.min(from + length, whole.to) };
}

/** @param {Span} span */
export function show(span) {
  const view = confine(span);

  if (view.from !== state.view.from || view.to !== state.view.to) update({ view });
}

/** @param {Span} span */
export function fit(span) {
  const length = allowedLength(lengthOf(span) * (1 + 2 * FIT_MARGIN));
  const from = (span.from + span.to - length) / 2;

  show({ from, to: from + length });
}

/**
 * @param {number} factor by which the window grows
 * @param {number} anchor the share of its width that stays in place
 * @param {number} shift in widths of the window
 */
export function move(factor, anchor, shift = 0) {
  const before = lengthOf(state.view);
  const length = allowedLength(before * factor);
  const from = state.view.from + (before - length) * anchor + length * shift;

  show({ from, to: from + length });
}

/** @param {string} track */
export function traceHas(track) {
  return trace.threads.some(({ tracks }) => tracks.includes(track));
}

/** @param {number} id */
export function threadName(id) {
  const thread = threadsById.get(id);

  return `${thread?.name || "thread"}${thread && thread.tid > 0 ? `/${thread.tid}` : ""}`;
}
