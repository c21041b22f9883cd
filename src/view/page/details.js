// What the server knows of the selected event.
/** @import { Tab } from "./pane.js" */
/** @import { TraceEvent } from "./types.js" */
import { button, element } from "./dom.js";
import { shortName } from "./names.js";
import { Pane, emptyNote } from "./pane.js";
import { functionLink } from "./report.js";
import { selectAt, spanOf } from "./selection.js";
import { fit, state, threadName, update } from "./state.js";
import { countOf, formatDuration, formatMoment } from "./text.js";
import { isCall } from "./why.js";

/** @type {Record<string, string | undefined>} */
const KINDS = {
  calls: "call",
  kernel: "kernel call",
  syscalls: "system call",
  states: "thread state",
  wakeups: "wake-up",
  memory: "memory sample",
  samples: "sample",
  marks: "mark",
  stalls: "stall",
  gaps: "gap",
  process: "process event",
};

/** @param {TraceEvent} event */
function titleOf(event) {
  return event.function === null ? event.name : shortName(event.name);
}

/** @param {TraceEvent} event */
function facts(event) {
  const lasting = event.duration_ns ? [["duration", formatDuration(event.duration_ns)]] : [];
  const pairs = [["start", formatMoment(event.start_ns)], ...lasting,
    ["thread", threadName(event.thread)], ...event.details,
    ...(titleOf(event) === event.name ? [] : [["full name", event.name]])];

  return element("dl", {},
    ...pairs.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

/** @param {TraceEvent} event */
function callers({ stack, stack_omitted: hidden }) {
  return element("section", {}, element("h3", {}, "Stack, innermost first"),
    element("ol", "stack",
      ...stack.toReversed().map((id) => element("li", {}, functionLink(id))),
      hidden > 0 && element("li", "muted", `and ${countOf(hidden, "outer frame")}`)));
}

/** @param {TraceEvent} event */
function describe(event) {
  const { waker } = event;
  const histogram = () => update({ function: event.function, held: null, tab: "histogram" });

  return element("div", "details",
    element("section", {},
      element("h2", {}, element("span", "name", titleOf(event)), " ",
        element("span", "muted", KINDS[event.track] ?? event.track)),
      element("div", "actions",
        button("action", () => fit(spanOf(event)), "Zoom to it"),
        isCall(event) && button("action", histogram, "Histogram"),
        isCall(event) && button("action", () => update({ tab: "why" }), "Why was it slow?"),
        waker && button("action", () => selectAt({
          thread: waker.thread, track: "states", depth: 0, time: waker.time_ns,
        }), "Go to the waker")),
      facts(event)),
    event.stack.length > 0 && callers(event));
}

/** @returns {Tab} */
export function detailsTab() {
  const pane = new Pane();
  let shown = "";
  const refresh = () => {
    const { event, theme } = state;
    const key = JSON.stringify([event, theme]);

    if (key !== shown) pane.show(event ? describe(event) : emptyNote("Click an event on the timeline."));
    shown = key;
  };

  return { root: pane.root, refresh, leave: () => pane.leave() };
}
