// How long a function's calls took. A bar leads to its slowest call, which is explained beside it.
/** @import { Tab } from "./pane.js" */
/** @import { Bucket, Histogram, Span } from "./types.js" */
import { ask, functionInfo, functionLabel } from "./api.js";
import { button, element, place } from "./dom.js";
import { Pane, emptyNote, scope } from "./pane.js";
import { zoomTo } from "./selection.js";
import { state, update } from "./state.js";
import { countOf, formatCount, formatDuration, formatRound } from "./text.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { explain, isCall } from "./why.js";

/** @typedef {(ns: number) => number} Axis percent of the width, on a logarithmic scale */

const LEAST_BAR_PERCENT = 14;
const LEAST_LABELLED_PERCENT = 4;
const COMPACT = new Intl.NumberFormat("en-US", { notation: "compact" });

/** @param {number} ns */
function logOf(ns) {
  return Math.log10(Math.max(ns, 0.5));
}

/**
 * In percent, and such that a single call is easy to see.
 * @param {number} calls
 * @param {number} most
 */
function heightOf(calls, most) {
  return LEAST_BAR_PERCENT + (100 - LEAST_BAR_PERCENT) * Math.log(calls) / Math.log(Math.max(most, 2));
}

/** @param {number} most calls in a bucket */
function levels(most) {
  const powers = Math.floor(Math.log10(most)) + 1;
  const stride = Math.ceil(powers / 5);

  return Array.from({ length: Math.ceil(powers / stride) }, (_, n) => {
    const calls = 10 ** (n * stride);
    const level = element("span", "level", COMPACT.format(calls));

    place(level, { top: 100 - heightOf(calls, most) }, "%");
    return level;
  });
}

/**
 * @param {Bucket} bucket
 * @param {Axis} axis
 * @param {{most: number, p99: number, span: Span}} whole
 */
function bar(bucket, axis, { most, p99, span }) {
  const { from_ns, to_ns, calls, slowest } = bucket;
  const words = {
    title: `${countOf(calls, "call")} of ${formatRound(from_ns)} to ${formatRound(to_ns)}`,
    lines: [`slowest ${formatDuration(slowest.duration_ns)}`, "Click to go to it."],
  };
  const width = axis(to_ns) - axis(from_ns);
  const column = element("span", "column",
    (width >= LEAST_LABELLED_PERCENT || calls < 10) && element("span", "count", COMPACT.format(calls)));
  const made = button({
    class: from_ns > p99 ? "bar slow" : "bar",
    "aria-label": `${words.title}, ${words.lines[0]}`,
    "data-slowest": `${slowest.thread},${slowest.start_ns}`,
  }, () => {
    hideTooltip();
    update({ held: state.range ? null : span });
    zoomTo(slowest);
  }, column);

  place(made, { left: axis(from_ns), width }, "%");
  place(column, { height: heightOf(calls, most) }, "%");
  made.addEventListener("pointermove", (event) => showTooltip(event, words));
  made.addEventListener("pointerleave", hideTooltip);
  return made;
}

/**
 * @param {string} kind
 * @param {number} left
 * @param {string} text
 */
function marker(kind, left, text) {
  const made = element("span", kind, text);

  place(made, { left }, "%");
  return made;
}

/**
 * @param {Histogram} histogram
 * @param {Span} span
 */
function plot({ buckets: all, p50_ns, p99_ns }, span) {
  const buckets = all.filter(({ calls }) => calls > 0);
  const [least, most] = [logOf(buckets[0].from_ns), logOf(buckets[buckets.length - 1].to_ns)];
  const margin = Math.max((1.2 - (most - least)) / 2, 0.1);
  const [low, high] = [least - margin, most + margin];
  /** @type {Axis} */
  const axis = (ns) => 100 * (logOf(ns) - low) / (high - low);
  const multiples = high - low > 3 ? [1] : [1, 2, 5];
  const ticks = Array.from({ length: Math.ceil(high) }, (_, power) => 10 ** power)
    .flatMap((power) => multiples.map((multiple) => multiple * power))
    .filter((ns) => axis(ns) >= 0 && axis(ns) <= 100);
  const whole = { most: Math.max(...buckets.map(({ calls }) => calls)), p99: p99_ns ?? 0, span };

  return element("div", { class: "plot", role: "group", "aria-label": "Calls by duration" },
    ...levels(whole.most),
    ...ticks.map((ns) => marker("tick", axis(ns), formatRound(ns))),
    ...buckets.map((bucket) => bar(bucket, axis, whole)),
    p50_ns !== null && marker("percentile before", axis(p50_ns), "p50"),
    p99_ns !== null && marker("percentile", axis(p99_ns), "p99"));
}

/** @param {number} nested calls inside another of the same function */
function recursionNote(nested) {
  const { outermost } = state;
  const calls = countOf(nested, "recursive call");

  return element("p", "recursion muted", outermost ? `Without ${calls}. ` : `With ${calls}. `,
    button("link", () => update({ outermost: !outermost }),
      outermost ? "Count every call" : "Count only the outermost"));
}

/**
 * @param {number} id
 * @param {Histogram} histogram
 * @param {Span} span
 */
function describe(id, histogram, span) {
  const name = functionLabel(id);
  const { calls, p50_ns, p99_ns, max_ns, incomplete, entry_only, nested } = histogram;
  const cut = Object.entries({ incomplete, "more with no times": entry_only })
    .filter(([, count]) => count > 0).map(([what, count]) => `${formatCount(count)} ${what}`).join(" · ");

  if (!histogram.buckets.some((bucket) => bucket.calls > 0)) {
    return [emptyNote(`No timed call of ${name} lies in this time${cut ? ` (${cut})` : ""}.`)];
  }
  const facts = [countOf(calls, "call"), `median ${formatDuration(p50_ns)}`,
    `p99 ${formatDuration(p99_ns)}`, `slowest ${formatDuration(max_ns)}`, cut];

  return [element("div", "histogram",
    element("h2", {}, element("span", { class: "name", title: functionInfo(id).name }, name), " ",
      element("span", "muted", facts.filter(Boolean).join(" · "))),
    nested > 0 && recursionNote(nested),
    plot(histogram, span))];
}

/** @returns {Tab} */
export function histogramTab() {
  const chart = new Pane();
  const reason = new Pane();
  const root = element("div", "split", chart.root, reason.root);
  const markSelected = () => {
    for (const each of root.querySelectorAll(".bar")) {
      const slowest = each.getAttribute("data-slowest");

      each.ariaPressed = String(slowest === `${state.event?.thread},${state.event?.start_ns}`);
    }
  };
  const refresh = async () => {
    const id = state.function;
    const query = { ...scope(), ...(state.range ?? state.held), function: id, nested: +!state.outermost };

    if (id === null && state.event && isCall(state.event)) {
      update({ function: state.event.function });
      return;
    }
    reason.root.hidden = id === null;
    if (id === null) {
      chart.show(emptyNote("Choose a function or a call, to see how long such calls took."));
      return;
    }
    if (state.event?.function === id) explain(reason, state.event, state.range ?? state.held);
    else reason.show(emptyNote("Click a bar to go to its slowest call, and to see why it was slow."));
    await chart.load(query, async (options) =>
      describe(id, await ask("histogram", query, options), { from: query.from, to: query.to }));
    markSelected();
  };

  return { root, refresh, leave: () => [chart, reason].forEach((pane) => pane.leave()) };
}
