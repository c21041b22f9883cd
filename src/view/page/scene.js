// What the timeline's drawing and its pointer both work from.
/** @import { Held } from "./feed.js" */
/** @import { Layout } from "./layout.js" */
/** @import { Surface } from "./surface.js" */
import { lengthOf, state } from "./state.js";

/** @typedef {{surface: Surface, layout: Layout, held: Map<number, Held>, scroll: number}} Scene */

export const STATES = ["running", "runnable", "blocked"];

/** How many numbers make a group, in the tracks whose items are not slices. */
export const FIELDS = { wakeups: 3, memory: 3, samples: 2, marks: 3, stalls: 3, gaps: 4, process: 3 };

/**
 * Times far outside the window are brought near it, since a canvas has little precision.
 * @param {{width: number}} surface
 * @param {number} time
 */
export function xOf({ width }, time) {
  const x = (time - state.view.from) / lengthOf(state.view) * width;

  return Math.max(-width, Math.min(2 * width, x));
}

/**
 * @param {{width: number}} surface
 * @param {number} x
 */
export function timeAt({ width }, x) {
  return state.view.from + x / width * lengthOf(state.view);
}

/** @param {Scene} scene */
export function visibleBands({ layout, scroll, surface }) {
  return layout.between(scroll, scroll + surface.height);
}

/**
 * @param {Held} held
 * @param {string} track
 * @param {number} row
 * @returns {number[] | null} null if the track has no slices
 */
export function slicesOf({ tracks, request, other }, track, row) {
  const index = row - request.first_depth;

  if (track === "syscalls" || track === "states") return tracks[track];
  if (track !== "calls" && track !== "kernel") return null;
  if (index >= 0 && index < request.depths) return tracks[track][index] ?? [];
  return other ? slicesOf(other, track, row) : [];
}
