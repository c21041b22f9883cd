// Draws rows of slices. A rectangle for each would be too slow without a GPU, so each row is
// written as a line of pixels, and the canvas stretches that to the row's height.
/** @import { Surface } from "./surface.js" */
/** @import { Paint } from "./theme.js" */
/** @import { Span } from "./types.js" */
import { colour } from "./theme.js";

/**
 * @typedef {{paint: Paint, label: string, ink?: string, dimmed?: boolean, uncut?: boolean}} Look
 * @typedef {(id: number, flags: number) => Look} Looks
 * @typedef {{items: number[], y: number, height: number, looks: Looks}} Row
 */

export const MERGED = 1;
export const OPEN_START = 2;
export const OPEN_END = 4;
export const FAILED = 8;
export const SLICE_FIELDS = 4;

const LEAST_LABELLED = 22;
const LEAST_PARTED = 4;
const PADDING = 4;
const HEM = 2; // a row's lower edge, which is dotted under merged slices

const sheet = new OffscreenCanvas(1, 1);
const sheetContext = /** @type {OffscreenCanvasRenderingContext2D} */ (sheet.getContext("2d"));
let image = new ImageData(1, 1);

/**
 * @param {number} width
 * @param {number} lines
 */
function blankPixels(width, lines) {
  if (image.width !== width || image.height < lines) {
    image = new ImageData(width, lines + 32);
    Object.assign(sheet, { width, height: image.height });
  }
  return new Uint32Array(image.data.buffer).fill(0);
}

/**
 * @param {Row} row
 * @param {Span} view
 * @param {number} ratio
 * @param {Uint32Array} body
 * @param {Uint32Array} hem
 * @returns {number[]} the index, left and right of each slice that has room for a label
 */
function writeRow({ items, looks }, view, ratio, body, hem) {
  const width = body.length;
  const scale = width / (view.to - view.from);
  const dot = Math.max(1, Math.round(2 * ratio));
  const wide = [];

  for (let i = 0; i < items.length; i += SLICE_FIELDS) {
    const start = (items[i] - view.from) * scale;
    const end = start + items[i + 1] * scale;

    if (end < 0 || start > width) continue;
    const flags = items[i + 3];
    const { paint, dimmed } = looks(items[i + 2], flags);
    const left = Math.min(Math.max(Math.round(start), 0), width - 1);
    let right = Math.min(Math.max(Math.round(end), left + 1), width);
    const next = i + SLICE_FIELDS < items.length ? (items[i + SLICE_FIELDS] - view.from) * scale : Infinity;
    const isLone = right - left <= 2 * ratio && (!left || !body[left - 1]) && next > right + 1 &&
      end > 0 && start < width;

    if (right - left >= LEAST_LABELLED * ratio) wide.push(i, left / ratio, right / ratio);
    if (isLone && !dimmed) {
      for (let x = left; x < right; x++) body[x] = hem[x] = paint.lone;
    } else if (flags & MERGED) {
      const shade = dimmed ? paint.dimmed : paint.merged;

      for (let x = left; x < right; x++) {
        body[x] = shade;
        hem[x] = (x / dot) & 1 ? 0 : shade;
      }
    } else {
      const shade = dimmed ? paint.dimmed : paint.solid;

      if (right - left >= LEAST_PARTED * ratio && end <= width) right--;
      for (let x = left; x < right; x++) body[x] = hem[x] = shade;
    }
  }
  return wide;
}

/**
 * @param {Surface} surface
 * @param {Row} row
 * @param {number[]} wide
 */
function labelRow(surface, { items, y, height, looks }, wide) {
  for (let n = 0; n < wide.length; n += 3) {
    const flags = items[wide[n] + 3];
    const look = looks(items[wide[n] + 2], flags);
    const room = wide[n + 2] - wide[n + 1] - PADDING - 2;
    const ink = colour(look.dimmed ? "faint" : look.ink ?? "slice-text");
    const text = flags & MERGED ? `${look.label} (many)`
      : `${flags & OPEN_START ? "‹ " : ""}${look.label}${flags & OPEN_END ? " ›" : ""}`;

    // Cut short, a merged slice's label would pass for one call's.
    if (!look.label || ((flags & MERGED || look.uncut) && surface.widthOf(text) > room)) continue;
    surface.label(ink, text, wide[n + 1] + PADDING, y + height / 2, room);
  }
}

/**
 * @param {Surface} surface
 * @param {Row[]} rows
 * @param {Span} view
 */
export function drawSlices(surface, rows, view) {
  const { context, ratio } = surface;
  const { width } = surface.canvas;
  const pixels = blankPixels(width, 2 * rows.length);
  const line = (/** @type {number} */ n) => pixels.subarray(n * width, (n + 1) * width);
  const wide = rows.map((row, n) => writeRow(row, view, ratio, line(2 * n), line(2 * n + 1)));

  sheetContext.putImageData(image, 0, 0);
  context.save();
  context.resetTransform();
  context.imageSmoothingEnabled = false;
  rows.forEach(({ items, y, height }, n) => {
    const top = Math.round(y * ratio);
    const bottom = Math.round((y + height) * ratio);
    const hem = Math.round(HEM * ratio);

    if (!items.length) return;
    context.drawImage(sheet, 0, 2 * n, width, 1, 0, top, width, bottom - top - hem);
    context.drawImage(sheet, 0, 2 * n + 1, width, 1, 0, bottom - hem, width, hem);
  });
  context.restore();
  rows.forEach((row, n) => labelRow(surface, row, wide[n]));
}

/**
 * Works out each look once, since a drawing asks for them by the ten thousand.
 * @param {Looks} looks which may depend on FAILED, and on no other flag
 * @returns {Looks}
 */
export function remembered(looks) {
  /** @type {Map<number, Look>} */
  const known = new Map();

  return (id, flags) => {
    const key = 2 * id + (flags & FAILED ? 1 : 0);
    let look = known.get(key);

    if (!look) known.set(key, (look = looks(id, flags)));
    return look;
  };
}

/**
 * The index of the group at `time`, or else the nearest within `slack`, or -1.
 * @param {number[]} items
 * @param {number} fields of a group
 * @param {boolean} lasting whether its second field is a duration
 * @param {number} time
 * @param {number} slack
 */
export function groupAt(items, fields, lasting, time, slack) {
  let found = -1;
  let nearest = slack;

  for (let i = 0; i < items.length && items[i] <= time + slack; i += fields) {
    const distance = Math.max(items[i] - time, time - items[i] - (lasting ? items[i + 1] : 0), 0);

    if (distance <= nearest) [found, nearest] = [i, distance];
  }
  return found;
}
