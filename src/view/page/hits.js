// Finds what is under the pointer, and words it for a tooltip.
/** @import { Held } from "./feed.js" */
/** @import { Scene } from "./scene.js" */
/** @import { Spot } from "./state.js" */
import { functionInfo, functionLabel } from "./api.js";
import { FIELDS, STATES, slicesOf, timeAt } from "./scene.js";
import { FAILED, MERGED, OPEN_END, OPEN_START, SLICE_FIELDS, groupAt } from "./slices.js";
import { lengthOf, state, threadName } from "./state.js";
import { countOf, formatCount, formatDuration } from "./text.js";

/**
 * @typedef {{title: string, lines: (string | false | null)[]}} Words
 * @typedef {Words & {spot: Spot, within: number, from: number, to: number}} Hit
 * @typedef {keyof typeof FIELDS} PointTrack
 */

const SLICE_SLACK = 2; // pixels
const POINT_SLACK = 6;

/**
 * @param {string} track
 * @param {number[]} group
 * @param {string[]} labels
 * @returns {Words}
 */
function describeSlice(track, [, duration, id, flags], labels) {
  const info = id >= 0 && (track === "calls" || track === "kernel") ? functionInfo(id) : null;
  const name = info ? functionLabel(id) : (track === "states" ? STATES : labels)[id];

  if (flags & MERGED) {
    return {
      title: "Events too narrow to draw",
      lines: [name ? `among them ${name}` : null, "Zoom in, or click for the nearest."],
    };
  }
  return {
    title: name ?? "unknown",
    lines: [
      `${flags & (OPEN_START | OPEN_END) ? "at least " : ""}${formatDuration(duration)}`,
      info?.module ?? null,
      Boolean(flags & FAILED) && "failed",
      Boolean(flags & OPEN_START) && "began earlier, or was resumed",
      Boolean(flags & OPEN_END) && "unfinished, or ends later",
    ],
  };
}

/**
 * @param {PointTrack} track
 * @param {number[]} group
 * @param {string[]} labels
 * @returns {Words}
 */
function describePoint(track, [, first, second, third], labels) {
  switch (track) {
    case "wakeups":
      return { title: `Woken by ${first < 0 ? labels[second] : threadName(first)}`, lines: [] };
    case "samples":
      return { title: countOf(first, "sample"), lines: [] };
    case "memory":
      return {
        title: countOf(first, "memory sample"),
        lines: [second >= 0 && `${first > 1 ? "up to " : ""}${countOf(second, "cycle")}`],
      };
    case "stalls":
      return {
        title: "Stall: the program waited for weft",
        lines: [second & MERGED ? "several, each too narrow to draw" : formatDuration(first)],
      };
    case "gaps":
      return {
        title: first > 1 ? countOf(first, "gap") : "Gap",
        lines: [second < 0 ? "an unknown number of events lost" : `${countOf(second, "event")} lost`,
          labels[third] ?? null],
      };
    default:
      return {
        title: labels[second] ?? track,
        lines: [first > 1 && `and ${formatCount(first - 1)} more`],
      };
  }
}

/**
 * @param {Held} held
 * @param {Spot} spot
 * @param {number} pixelNs
 * @returns {Hit | null}
 */
function hitInTrack(held, spot, pixelNs) {
  const slices = slicesOf(held, spot.track, spot.depth);
  const point = /** @type {PointTrack} */ (spot.track);
  const items = slices ?? held.tracks[point];
  const fields = slices ? SLICE_FIELDS : FIELDS[point];
  const lasting = slices !== null || point === "stalls";
  const slack = pixelNs * (lasting || point === "wakeups" ? SLICE_SLACK : POINT_SLACK);
  const index = groupAt(items, fields, lasting, spot.time, slack);

  if (index < 0) return null;
  const group = items.slice(index, index + fields);
  const from = group[0];
  const to = from + (lasting ? group[1] : 0);
  const time = Math.floor(Math.max(from, Math.min(spot.time, to - 1)));
  const words = slices ? describeSlice(spot.track, group, held.labels)
    : describePoint(point, group, held.labels);

  return { ...words, spot: { ...spot, time }, within: Math.ceil(slack), from, to };
}

/**
 * @param {Scene} scene
 * @param {number} x
 * @param {number} y
 */
export function hitAt({ layout, held, scroll, surface }, x, y) {
  const top = y + scroll;
  const [band] = layout.between(top, top + 0.01);
  const answer = band && !band.members && held.get(band.thread.id);

  if (!answer) return null;
  const lane = band.lanes.find((each) =>
    top >= each.top && top < each.top + each.rows * each.rowHeight);
  const heading = ["gaps", "process", "stalls", "wakeups", "states"];
  const tracks = lane?.track === "states" ? heading : [lane?.track ?? "gaps", "gaps", "stalls"];

  for (const track of tracks) {
    const depth = track === lane?.track ? Math.floor((top - lane.top) / lane.rowHeight) : 0;
    const spot = { thread: band.thread.id, track, depth, time: timeAt(surface, x) };
    const hit = hitInTrack(answer, spot, lengthOf(state.view) / surface.width);

    if (hit) return hit;
  }
  return null;
}
