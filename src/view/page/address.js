// Keeps the view in the address, after the #. What makes no sense there is ignored.
/** @import { Spot } from "./state.js" */
import { selectAt } from "./selection.js";
import { confine, inWholeNs, state, threadsById, trace, traceHas, update, watch, whole } from "./state.js";

// Browsers refuse to change the address many times a second.
const SAVE_DELAY_MS = 150;
const TRACKS = ["calls", "kernel", "syscalls", "states", "wakeups", "memory", "samples", "marks",
  "stalls", "gaps", "process"];

/** @param {string | null | undefined} text */
function readNumber(text) {
  return /^\d{1,18}$/.test(text ?? "") ? Number(text) : null;
}

/**
 * @param {number | null} from
 * @param {number | null} to
 */
function spanWithinTrace(from, to) {
  if (from === null || to === null) return null;
  const span = { from: Math.max(from, whole.from), to: Math.min(to, whole.to) };

  return span.from < span.to ? span : null;
}

/** @param {string | null} text */
function readSpan(text) {
  const [from, to] = (text ?? "").split(",");

  return spanWithinTrace(readNumber(from), readNumber(to));
}

/** @param {string | null} text */
function readThreads(text) {
  const ids = (text ?? "").split(",").map((word) => readNumber(word) ?? -1);
  const known = [...new Set(ids)].filter((id) => threadsById.has(id));

  return known.length ? known : null;
}

/**
 * @param {string | null} text
 * @returns {Spot | null}
 */
function readSpot(text) {
  const words = (text ?? "").split(",");
  const [thread, , depth, time] = words.map(readNumber);
  const track = words[1];

  if (words.length !== 4 || thread === null || depth === null || time === null) return null;
  if (!threadsById.has(thread) || !TRACKS.includes(track)) return null;
  return time <= whole.to && depth < 2 ** 31 ? { thread, track, depth, time } : null;
}

/** @param {string[]} tabs */
function restore(tabs) {
  const fields = new URLSearchParams(location.hash.slice(1));
  const from = readNumber(fields.get("from")) ?? whole.from;
  const to = readNumber(fields.get("to")) ?? whole.to;
  const usualTab = !trace.calls && traceHas("samples") ? "flame"
    : !trace.calls && traceHas("syscalls") ? "syscalls" : "functions";

  update({
    view: confine(spanWithinTrace(from, to) ?? whole),
    threads: readThreads(fields.get("threads")),
    range: readSpan(fields.get("range")),
    held: readSpan(fields.get("held")),
    tab: tabs.find((tab) => tab === fields.get("tab")) ?? usualTab,
    function: readNumber(fields.get("function")),
    outermost: fields.get("outermost") === "1",
    search: fields.get("search") ?? "",
  });
  selectAt(readSpot(fields.get("event")));
}

function save() {
  const { range, held, spot } = state;
  const fields = {
    ...inWholeNs(state.view),
    threads: state.threads,
    range: range && [range.from, range.to],
    held: held && [held.from, held.to],
    event: spot && [spot.thread, spot.track, spot.depth, spot.time],
    tab: state.tab,
    function: state.function,
    outermost: state.outermost ? 1 : null,
    search: state.search || null,
  };
  const given = Object.entries(fields).filter(([, value]) => value !== null);
  const text = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));

  // The token goes: this script was let in by the cookie alone, and so will a reload be.
  history.replaceState(null, "", `${location.pathname}#${String(text).replaceAll("%2C", ",")}`);
}

/** @param {string[]} tabs */
export function startAddress(tabs) {
  let timer = 0;

  restore(tabs);
  save();
  addEventListener("hashchange", () => restore(tabs));
  watch(["view", "threads", "range", "held", "spot", "tab", "function", "outermost", "search"], () => {
    clearTimeout(timer);
    timer = setTimeout(save, SAVE_DELAY_MS);
  });
}
