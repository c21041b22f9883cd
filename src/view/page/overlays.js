// Draws what lies over the tracks: the selection, and arrows from wakers to the woken.
/** @import { Scene } from "./scene.js" */
/** @import { Surface } from "./surface.js" */
import { HEADING_HEIGHT } from "./layout.js";
import { FIELDS, visibleBands, xOf } from "./scene.js";
import { spanOf } from "./selection.js";
import { state } from "./state.js";
import { colour } from "./theme.js";

/** @typedef {{time: number, waker: number, woken: number}} WakeUp */

const FEW_WAKE_UPS = 24;
const MOST_SELECTED_WAKE_UPS = 200;

/** @param {WakeUp} wakeUp */
function isSelected({ time, waker, woken }) {
  const { event, range } = state;

  if (!event) return range !== null && time >= range.from && time <= range.to;
  const { from, to } = spanOf(event);

  return (event.thread === woken || event.thread === waker) && time >= from && time <= to;
}

/** @param {Scene} scene */
function visibleWakeUps(scene) {
  /** @type {WakeUp[]} */
  const found = [];

  for (const { thread, members } of visibleBands(scene)) {
    const items = members ? [] : scene.held.get(thread.id)?.tracks.wakeups ?? [];

    for (let i = 0; i < items.length; i += FIELDS.wakeups) {
      if (items[i] < state.view.from || items[i] > state.view.to) continue;
      found.push({ time: items[i], waker: items[i + 1], woken: thread.id });
    }
  }
  return found;
}

/**
 * A waker that is not shown, such as a timer, leaves only the head.
 * @param {Scene} scene
 * @param {WakeUp} wakeUp
 * @param {string} ink
 */
function drawArrow({ surface, layout, scroll }, { time, waker, woken }, ink) {
  const { context } = surface;
  const x = Math.round(xOf(surface, time));
  const [from, to] = [waker, woken].map((thread) => {
    const band = layout.bandOf(thread);

    return band && Math.max(-50, Math.min(band.top - scroll + HEADING_HEIGHT / 2, surface.height + 50));
  });

  if (to === undefined) return;
  const down = from === undefined || from <= to ? 1 : -1;
  const tip = to - 3 * down;

  context.fillStyle = context.strokeStyle = ink;
  context.lineWidth = 1.5;
  if (from !== undefined) {
    const bow = Math.min(Math.abs(to - from) / 4, 18);

    context.beginPath();
    context.moveTo(x, from);
    context.bezierCurveTo(x - bow, from + bow * down, x, tip - 3 * bow * down, x, tip - 6 * down);
    context.stroke();
    context.beginPath();
    context.arc(x, from, 3, 0, 2 * Math.PI);
    context.fill();
  }
  context.beginPath();
  for (const [dx, dy] of [[0, 0], [-4, -8], [4, -8]]) context.lineTo(x + dx, tip + dy * down);
  context.fill();
}

/** @param {Scene} scene */
function drawWakeUps(scene) {
  const all = visibleWakeUps(scene);
  const byThreads = all.filter(({ waker }) => waker >= 0);
  const few = [all, byThreads].find((some) => some.length <= FEW_WAKE_UPS) ?? [];
  const selected = [all, byThreads].map((some) => some.filter(isSelected))
    .find((some) => some.length <= MOST_SELECTED_WAKE_UPS) ?? [];

  for (const wakeUp of few) drawArrow(scene, wakeUp, colour("muted"));
  for (const wakeUp of selected) drawArrow(scene, wakeUp, colour("arrow"));
}

/** @param {Scene} scene */
function drawSelectedEvent({ surface, layout, scroll }) {
  const row = state.event && layout.rowOf(state.event);

  if (!state.event || !row) return;
  const { from, to } = spanOf(state.event);
  const left = Math.round(xOf(surface, from));
  const width = Math.round(xOf(surface, to)) - left;
  const extra = from === to ? 7 : width < 3 ? 2 : 0;

  surface.context.strokeStyle = colour("text");
  surface.context.lineWidth = 2;
  surface.context.strokeRect(left - extra, row.top - scroll, width + 2 * extra, row.height - 1);
}

/** @param {Surface} surface */
export function drawRange(surface) {
  if (!state.range) return;
  const left = xOf(surface, state.range.from);
  const right = xOf(surface, state.range.to);

  surface.box(colour("range"), left, 0, right - left, surface.height);
  for (const x of [left, right - 1]) surface.box(colour("accent"), x, 0, 1, surface.height);
}

/** @param {Scene} scene */
export function drawOverlays(scene) {
  drawRange(scene.surface);
  drawSelectedEvent(scene);
  drawWakeUps(scene);
}
