// The time axis over the tracks.
/** @import { Span } from "./types.js" */
import { byId, clamp, fill, find } from "./dom.js";
import { drawRange } from "./overlays.js";
import { xOf } from "./scene.js";
import { lengthOf, state, watch } from "./state.js";
import { Surface } from "./surface.js";
import { formatDuration, formatMoment } from "./text.js";
import { colour } from "./theme.js";

const LEAST_TICK_SPACING = 112;

/**
 * Round times, 1, 2 or 5 times a power of ten apart.
 * @param {Span} span
 * @param {number} width
 */
export function ticks(span, width) {
  const least = Math.max(lengthOf(span) / width * LEAST_TICK_SPACING, 1);
  const power = 10 ** Math.floor(Math.log10(least));
  const multiple = [1, 2, 5].find((each) => each * power >= least) ?? 10;
  const step = multiple * power;
  const first = Math.floor(span.from / step);
  const times = Array.from({ length: span.to / step - first + 1 }, (_, n) => (first + n) * step);

  return { step, times, parts: Math.min(multiple === 2 ? 4 : 5, step) };
}

/**
 * Only whole, since a part of a number is another number.
 * @param {Surface} surface
 * @param {string} text
 * @param {number} x of the tick
 * @param {number} y
 */
export function labelTick(surface, text, x, y) {
  if (x < 0 || x + 5 + surface.widthOf(text) > surface.width) return;
  surface.label(colour("muted"), text, x + 5, y);
}

/** @param {Surface} surface */
function drawRangeLength(surface) {
  if (!state.range) return;
  const left = Math.max(xOf(surface, state.range.from), 0);
  const right = Math.min(xOf(surface, state.range.to), surface.width);
  const text = formatDuration(lengthOf(state.range));
  const width = surface.widthOf(text) + 12;
  const x = clamp((left + right - width) / 2, 0, surface.width - width);

  if (right < left) return;
  surface.box(colour("accent"), left, surface.height - 2, right - left, 2);
  surface.box(colour("accent"), x, surface.height - 17, width, 17);
  surface.label(colour("on-accent"), text, x + 6, surface.height - 9);
}

export function startRuler() {
  const surface = new Surface(find("ruler", HTMLCanvasElement), () => {
    const { step, times, parts } = ticks(state.view, surface.width);

    for (const time of times) {
      const x = xOf(surface, time);

      surface.box(colour("strong-line"), x, 6, 1, surface.height);
      labelTick(surface, formatMoment(time, step, state.view.to), x, 13);
      for (let part = 1; part < parts; part++) {
        surface.box(colour("strong-line"), xOf(surface, time + step * part / parts),
          surface.height - 4, 1, 4);
      }
    }
    surface.box(colour("line"), 0, 0, surface.width, 1);
    drawRange(surface);
    drawRangeLength(surface);
    fill(byId("window-length"), formatDuration(lengthOf(state.view)));
  });

  watch(["view", "range", "theme"], () => surface.redraw());
}
