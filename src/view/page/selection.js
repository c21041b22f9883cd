// Selects events, and brings them into view.
/** @import { Place, Span } from "./types.js" */
/** @import { Spot } from "./state.js" */
import { Newest, ask, showFailure } from "./api.js";
import { fit, lengthOf, show, state, update, whole } from "./state.js";

const lookups = new Newest();

/**
 * Its middle, which it shares with no neighbour.
 * @param {Place} place
 * @returns {Spot}
 */
function spotOf({ thread, track, depth, start_ns, end_ns }) {
  const { from, to } = spanOf({ start_ns, end_ns });

  return { thread, track, depth: depth ?? 0, time: Math.floor((from + to) / 2) };
}

/**
 * @param {{start_ns: number, end_ns: number | null}} place
 * @returns {Span}
 */
export function spanOf(place) {
  return { from: place.start_ns, to: place.end_ns ?? place.start_ns };
}

/**
 * @param {Spot | null} spot
 * @param {number} within how many ns away the event may be
 */
export async function selectAt(spot, within = 0) {
  const signal = lookups.begin();

  if (!spot) {
    update({ spot, event: null });
    return;
  }
  update({ spot });
  try {
    const { event } = await ask("event", { ...spot, within }, { signal });

    update({ event, spot: event && spotOf(event) });
  } catch (error) {
    showFailure(error);
  }
}

/** @param {Place} place */
export function zoomTo(place) {
  fit(spanOf(place));
  return selectAt(spotOf(place));
}

/**
 * Keeps the zoom, unless the call would be too small to see.
 * @param {Place} place
 */
export function goTo(place) {
  const span = spanOf(place);
  const length = Math.min(lengthOf(state.view), Math.max(lengthOf(span), 1) * 40);
  const from = span.from - Math.max(length - lengthOf(span), length / 5) / 2;

  if (length < lengthOf(state.view) || span.from < state.view.from || span.to > state.view.to) {
    show({ from, to: from + length });
  }
  return selectAt(spotOf(place));
}

export function fitSelection() {
  fit(state.range ?? (state.event ? spanOf(state.event) : whole));
}

export function clearSelection() {
  update({ range: null, held: null });
  selectAt(null);
}
