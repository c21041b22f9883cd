// The whole trace in one strip, with the visible window as a brush.
/** @import { Feed } from "./feed.js" */
/** @import { Timeline, Tracks } from "./types.js" */
import { clamp, drag, find } from "./dom.js";
import { labelTick, ticks } from "./ruler.js";
import { FIELDS, STATES } from "./scene.js";
import { MERGED, SLICE_FIELDS } from "./slices.js";
import { lengthOf, show, state, trace, watch, whole } from "./state.js";
import { Surface } from "./surface.js";
import { formatMoment } from "./text.js";
import { colour } from "./theme.js";

/** @typedef {{all: Float32Array, awake: Float32Array, gaps: number[]}} Outline */

const BINS = 400;
const MOST_THREADS = 32;
const ROW_BUDGET = 64;
const MOST_ASKED = 4; // times, while it is still being refined
const GRIP = 5;
const LABEL_HEIGHT = 15;

/** @param {number} time */
function shareOf(time) {
  return (time - whole.from) / lengthOf(whole);
}

/** @param {number} time */
function binOf(time) {
  return clamp(Math.floor(shareOf(time) * BINS), 0, BINS - 1);
}

/**
 * @param {number[]} items
 * @param {(id: number, flags: number) => boolean} counts
 */
function coverage(items, counts = () => true) {
  const covered = new Uint8Array(BINS);

  for (let i = 0; i < items.length; i += SLICE_FIELDS) {
    if (!counts(items[i + 2], items[i + 3])) continue;
    covered.fill(1, binOf(items[i]), binOf(items[i] + items[i + 1]) + 1);
  }
  return covered;
}

/**
 * How many rows of a thread hold something, in each bin.
 * @param {Tracks} tracks
 */
function heights(tracks) {
  const sums = new Float32Array(BINS);

  for (const row of [...tracks.calls, ...tracks.kernel, tracks.syscalls]) {
    coverage(row).forEach((covered, bin) => (sums[bin] += covered));
  }
  for (const track of /** @type {const} */ (["samples", "memory", "marks"])) {
    const items = tracks[track];

    for (let i = 0; i < items.length; i += FIELDS[track]) {
      sums[binOf(items[i])] += Math.log2(1 + items[i + 1]);
    }
  }
  return sums;
}

/**
 * @param {Timeline} answer
 * @returns {Outline}
 */
function outlineOf(answer) {
  const all = new Float32Array(BINS);
  const awake = new Float32Array(BINS);

  for (const tracks of answer.threads) {
    const running = coverage(tracks.states,
      (id, flags) => STATES[id] !== "blocked" || Boolean(flags & MERGED));

    heights(tracks).forEach((height, bin) => {
      all[bin] += height;
      if (running[bin] || !tracks.states.length) awake[bin] += height;
    });
  }
  const gaps = answer.threads.flatMap((tracks) => tracks.gaps.filter((_, i) => !(i % FIELDS.gaps)));

  return { all, awake, gaps };
}

/**
 * @param {Surface} surface
 * @param {Outline} outline
 */
function drawOutline(surface, { all, awake, gaps }) {
  const { width, height } = surface;
  const scale = (height - LABEL_HEIGHT - 2) / Math.max(...all, 1);

  for (const [sums, name] of /** @type {const} */ ([[all, "blocked"], [awake, "outline"]])) {
    sums.forEach((sum, bin) => {
      if (!sum) return;
      surface.box(colour(name), bin * width / BINS, height - sum * scale, width / BINS, sum * scale);
    });
  }
  for (const time of gaps) {
    surface.box(colour("failed"), shareOf(time) * width - 1, LABEL_HEIGHT, 2, height);
  }
}

/** @param {Surface} surface */
function drawBrush(surface) {
  const { width, height } = surface;
  const left = shareOf(state.view.from) * width;
  const right = shareOf(state.view.to) * width;

  if (left >= 1) surface.box(colour("veil"), 0, 0, left, height);
  if (right <= width - 1) surface.box(colour("veil"), right, 0, width - right, height);
  if (state.range) {
    surface.box(colour("accent"), shareOf(state.range.from) * width, height - 3,
      lengthOf(state.range) / lengthOf(whole) * width, 3);
  }
  for (const edge of [left, right]) {
    const x = clamp(edge, 1, width - 1);

    surface.box(colour("accent"), x - 0.5, 0, 1, height);
    surface.box(colour("accent"), x - 2.5, height / 2 - 2, 5, 16);
  }
}

/**
 * @param {Surface} surface
 * @param {number} x
 */
function partAt({ width }, x) {
  const left = shareOf(state.view.from) * width;
  const right = shareOf(state.view.to) * width;

  if (right - left < 3 * GRIP) return x > left - GRIP && x < right + GRIP ? "brush" : "outside";
  if (Math.abs(x - left) <= GRIP) return "left";
  if (Math.abs(x - right) <= GRIP) return "right";
  return x > left && x < right && right - left < width - 1 ? "brush" : "outside";
}

/**
 * @param {Surface} surface
 * @param {PointerEvent} start
 */
function dragBrush(surface, start) {
  const timeOf = (/** @type {PointerEvent} */ event) =>
    whole.from + clamp(event.offsetX / surface.width, 0, 1) * lengthOf(whole);
  const { view } = state;
  const part = partAt(surface, start.offsetX);
  const fixed = { left: view.to, right: view.from, outside: timeOf(start), brush: 0 }[part];
  const shift = (/** @type {number} */ ns) => show({ from: view.from + ns, to: view.to + ns });
  let moved = false;

  drag(surface.canvas, start, (event) => {
    moved ||= Math.abs(event.offsetX - start.offsetX) > 2;
    if (!moved) return;
    if (part === "brush") shift(timeOf(event) - timeOf(start));
    else show({ from: Math.min(fixed, timeOf(event)), to: Math.max(fixed, timeOf(event)) });
  }, () => {
    if (!moved && part === "outside") shift(fixed - (view.from + view.to) / 2);
  });
}

/** @param {Feed} feed */
export function startOverview(feed) {
  const canvas = find("overview", HTMLCanvasElement);
  const busiest = [...trace.threads].sort((a, b) => b.events - a.events).slice(0, MOST_THREADS);
  const request = {
    ...whole,
    width: BINS,
    threads: busiest.map(({ id }) => id),
    first_depth: 0,
    depths: Math.max(Math.floor(ROW_BUDGET / busiest.length), 4),
  };
  /** @type {Outline | null} */
  let outline = null;
  const surface = new Surface(canvas, () => {
    const { step, times } = ticks(whole, surface.width);

    for (const time of times) {
      surface.box(colour("line"), shareOf(time) * surface.width, 0, 1, surface.height);
    }
    if (outline) drawOutline(surface, outline);
    drawBrush(surface);
    for (const time of times) {
      labelTick(surface, formatMoment(time, step, whole.to), shareOf(time) * surface.width, 8);
    }
  });
  const load = (/** @type {number} */ asked) => feed.whenIdle(request, (answer) => {
    outline = outlineOf(answer);
    surface.redraw();
    if (answer.refining && asked < MOST_ASKED) load(asked + 1);
  });

  if (busiest.length) load(1);
  watch(["view", "range", "theme"], () => surface.redraw());
  canvas.addEventListener("pointerdown", (event) => event.button || dragBrush(surface, event));
  canvas.addEventListener("pointermove", (event) => {
    if (!event.buttons) canvas.dataset.part = partAt(surface, event.offsetX);
  });
  canvas.addEventListener("dblclick", () => show(whole));
}
