// Draws the threads' tracks.
/** @import { Held } from "./feed.js" */
/** @import { Band, Lane } from "./layout.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Looks, Row } from "./slices.js" */
/** @import { Surface } from "./surface.js" */
import { functionInfo, functionLabel } from "./api.js";
import { rowsBetween } from "./layout.js";
import { ticks } from "./ruler.js";
import { FIELDS, STATES, slicesOf, visibleBands, xOf } from "./scene.js";
import { FAILED, drawSlices, remembered } from "./slices.js";
import { state } from "./state.js";
import { countOf } from "./text.js";
import { colour, functionPaint, namedPaint } from "./theme.js";

const STATE_INSET = 4;
const SLOW_ACCESS_CYCLES = 100;

/** @type {Looks} */
function stateLook(id) {
  const name = STATES[id] ?? "blocked";
  const ink = name === "blocked" ? "muted" : "on-state";

  return { paint: namedPaint(name), label: name, uncut: true, ink };
}

/** @type {Looks} */
export function functionLook(id) {
  const dimmed = state.matches !== null && !state.matches.has(id);

  if (id < 0) return { paint: namedPaint("blocked"), label: "", dimmed };
  return { paint: functionPaint(functionInfo(id)), label: functionLabel(id), dimmed };
}

/**
 * @param {string[]} labels
 * @returns {Looks}
 */
function syscallLooks(labels) {
  return remembered((id, flags) => ({
    paint: namedPaint(flags & FAILED ? "failed" : "syscall"),
    label: `${flags & FAILED ? "✕ " : ""}${labels[id] ?? ""}`,
    ink: "on-strong",
    dimmed: state.matches !== null,
  }));
}

/**
 * @param {Scene} scene
 * @param {Band} band
 */
function drawBackground({ surface, scroll, held }, band) {
  const y = band.top - scroll;
  const { width } = surface;

  if (band.members) {
    surface.box(colour("raised"), 0, y, width, band.height);
    for (const thread of band.collapsed ? band.members : []) {
      const left = xOf(surface, thread.from_ns);

      surface.box(colour("blocked"), left, y + 9, xOf(surface, thread.to_ns) - left, 6);
    }
  } else {
    // What has not been answered yet must not pass for idle time.
    const asked = held.get(band.thread.id)?.request;
    const left = asked ? xOf(surface, asked.from) : width;
    const right = asked ? xOf(surface, asked.to) : width;

    if (left >= 1) surface.box(colour("raised"), 0, y, left, band.height);
    if (right <= width - 1) surface.box(colour("raised"), right, y, width - right, band.height);
  }
  surface.box(colour("line"), 0, y + band.height - 1, width, 1);
}

/**
 * Bars whose heights follow their counts.
 * @param {Surface} surface
 * @param {Held} held
 * @param {"samples" | "memory"} track
 * @param {number} y
 * @param {number} height
 */
function drawCounts(surface, { tracks }, track, y, height) {
  const items = tracks[track];
  const fields = FIELDS[track];
  let most = 1;

  for (let i = 0; i < items.length; i += fields) most = Math.max(most, items[i + 1]);
  for (let i = 0; i < items.length; i += fields) {
    const size = (height - 2) * (0.35 + 0.65 * items[i + 1] / most);
    const slow = track === "memory" && items[i + 2] >= SLOW_ACCESS_CYCLES;

    surface.box(colour(slow ? "slow-memory" : track), xOf(surface, items[i]) - 1,
      y + height - 1 - size, 2, size);
  }
}

/**
 * Diamonds, each with its text where there is room before the next.
 * @param {Surface} surface
 * @param {Held} held
 * @param {"marks" | "process"} track
 * @param {number} y of their middle
 */
function drawInstants(surface, { tracks, labels }, track, y) {
  const { context } = surface;
  const items = tracks[track];
  const fields = FIELDS[track];
  let last = -Infinity;

  context.strokeStyle = colour("surface");
  context.lineWidth = 1;
  for (let i = 0; i < items.length; i += fields) {
    const x = Math.round(xOf(surface, items[i]));
    const next = i + fields < items.length ? xOf(surface, items[i + fields]) : surface.width;
    const more = items[i + 1] > 1 ? ` +${items[i + 1] - 1}` : "";

    if (x - last < 3) continue;
    last = x;
    context.beginPath();
    for (const [dx, dy] of [[0, -6], [6, 0], [0, 6], [-6, 0]]) context.lineTo(x + dx, y + dy);
    context.closePath();
    context.fillStyle = colour(track);
    context.fill();
    context.stroke();
    if (track === "marks" && x >= 0) {
      surface.label(colour("text"), `${labels[items[i + 2]] ?? ""}${more}`, x + 9, y, next - x - 16);
    }
  }
}

/** @type {Map<string, CanvasPattern>} */
const hatchings = new Map();

/**
 * @param {Surface} surface
 * @param {string} name of a colour
 */
function hatching({ context, ratio }, name) {
  const key = `${colour(name)} ${ratio}`;
  let pattern = hatchings.get(key);

  if (!pattern) {
    const size = Math.round(6 * ratio);
    const tile = new OffscreenCanvas(size, size);
    const pen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));

    pen.fillStyle = colour(name);
    for (let y = 0; y < size; y++) {
      for (let n = 0; n < size / 3; n++) pen.fillRect((size - y + n) % size, y, 1, 1);
    }
    pattern = /** @type {CanvasPattern} */ (context.createPattern(tile, "repeat"));
    pattern.setTransform(new DOMMatrix().scale(1 / ratio));
    hatchings.set(key, pattern);
  }
  return pattern;
}

/**
 * @param {Surface} surface
 * @param {Held} held
 * @param {number} y
 * @param {number} height
 */
function drawStalls(surface, { tracks: { stalls } }, y, height) {
  for (let i = 0; i < stalls.length; i += FIELDS.stalls) {
    const left = xOf(surface, stalls[i]);
    const width = xOf(surface, stalls[i] + stalls[i + 1]) - left;

    surface.box(colour("stall"), left, y, Math.max(width, 2), 4);
    if (width >= 1) surface.box(hatching(surface, "stall"), left, y, width, height);
  }
}

/**
 * @param {Surface} surface
 * @param {Held} held
 * @param {number} y
 * @param {number} height
 */
function drawGaps(surface, { tracks: { gaps, losses } }, y, height) {
  const top = Math.max(y, 0) + 4;
  let labelled = -Infinity;

  for (let i = 0; i < losses.length; i += 2) {
    const left = xOf(surface, losses[i]);

    surface.box(hatching(surface, "failed"), left, y, xOf(surface, losses[i] + losses[i + 1]) - left, height);
  }
  for (let i = 0; i < gaps.length; i += FIELDS.gaps) {
    const x = xOf(surface, gaps[i]);

    surface.box(hatching(surface, "failed"), x - 6, y, 12, height);
    surface.box(colour("failed"), x - 1, y, 2, height);
  }
  for (let i = 0; i < gaps.length; i += FIELDS.gaps) {
    const x = xOf(surface, gaps[i]);
    const text = gaps[i + 2] < 0 ? "gap" : `gap: ${countOf(gaps[i + 2], "event")} lost`;
    const width = surface.widthOf(text) + 10;
    const left = Math.min(x, surface.width - width);

    if (left < labelled || x < 0 || x > surface.width) continue;
    surface.box(colour("failed"), left, top, width, 16);
    surface.label(colour("on-strong"), text, left + 5, top + 8);
    labelled = left + width + 4;
  }
}

/**
 * @param {Scene} scene
 * @param {Held} held
 * @param {Lane} lane
 * @param {Looks} looks
 * @returns {Row[]}
 */
function rowsOf({ scroll, surface }, held, lane, looks) {
  const [first, end] = rowsBetween(lane, scroll, scroll + surface.height);
  const inset = lane.track === "states" ? STATE_INSET : 0;
  const rows = [];

  for (let row = first; row < end; row++) {
    const items = slicesOf(held, lane.track, row);
    const y = lane.top + row * lane.rowHeight - scroll + inset;

    if (items) rows.push({ items, y, height: lane.rowHeight - 2 * inset - 1, looks });
  }
  return rows;
}

/**
 * @param {Scene} scene
 * @param {Band} band
 * @param {Held} held
 */
function drawOverSlices({ surface, scroll }, band, held) {
  for (const { track, top, rowHeight } of band.lanes) {
    const y = top - scroll;

    if (track === "samples" || track === "memory") drawCounts(surface, held, track, y, rowHeight);
    if (track === "marks") drawInstants(surface, held, track, y + rowHeight / 2);
    if (track === "states") drawInstants(surface, held, "process", y + rowHeight / 2);
  }
  drawStalls(surface, held, band.top - scroll, band.height - 1);
  drawGaps(surface, held, band.top - scroll, band.height - 1);
}

/** @param {Scene} scene */
export function drawTracks(scene) {
  const { surface } = scene;
  const bands = visibleBands(scene);
  const threads = bands.flatMap((band) => {
    const held = band.members ? null : scene.held.get(band.thread.id);

    return held ? [{ band, held }] : [];
  });
  const functions = remembered(functionLook);
  const states = remembered(stateLook);
  const rows = threads.flatMap(({ band, held }) => band.lanes.flatMap((lane) => {
    const looks = lane.track === "syscalls" ? syscallLooks(held.labels) : functions;

    return rowsOf(scene, held, lane, lane.track === "states" ? states : looks);
  }));

  for (const time of ticks(state.view, surface.width).times) {
    surface.box(colour("grid"), xOf(surface, time), 0, 1, surface.height);
  }
  for (const band of bands) drawBackground(scene, band);
  drawSlices(surface, rows, state.view);
  for (const { band, held } of threads) drawOverSlices(scene, band, held);
}
