// A canvas that is drawn in CSS pixels, and is as sharp as the screen.
import { printable } from "./text.js";

export const FONT = '11px system-ui, "Liberation Sans", sans-serif';

/** @type {Map<string, number>} */
const advances = new Map();

export class Surface {
  width = 0;
  height = 0;
  ratio = 1;
  #draw;
  #scheduled = false;

  /**
   * @param {HTMLCanvasElement} canvas whose size the style sheet sets
   * @param {() => void} draw
   * @param {() => void} [resized]
   */
  constructor(canvas, draw, resized) {
    this.canvas = canvas;
    this.context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    this.#draw = draw;
    this.#measure();
    new ResizeObserver(() => {
      this.#measure();
      resized?.();
      this.#paint();
    }).observe(canvas);
    this.#followRatio();
  }

  #measure() {
    ({ width: this.width, height: this.height } = this.canvas.getBoundingClientRect());
  }

  // A move to another screen changes the ratio, and not the size.
  #followRatio() {
    matchMedia(`(resolution: ${devicePixelRatio}dppx)`).addEventListener("change", () => {
      this.redraw();
      this.#followRatio();
    }, { once: true });
  }

  #paint() {
    const { canvas, context } = this;

    this.ratio = devicePixelRatio;
    const width = Math.round(this.width * this.ratio);
    const height = Math.round(this.height * this.ratio);

    if (!width || !height) return;
    if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
    context.setTransform(this.ratio, 0, 0, this.ratio, 0, 0);
    context.clearRect(0, 0, this.width + 1, this.height + 1);
    context.font = FONT;
    context.textBaseline = "middle";
    this.#draw();
  }

  /** Draws with the next frame. */
  redraw() {
    if (this.#scheduled) return;
    this.#scheduled = true;
    requestAnimationFrame(() => {
      this.#scheduled = false;
      this.#paint();
    });
  }

  /**
   * Fills whole pixels of the screen, and at least one.
   * @param {string | CanvasPattern} fill
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  box(fill, x, y, width, height) {
    const { context, ratio } = this;
    const left = Math.round(Math.max(x, -4) * ratio);
    const top = Math.round(Math.max(y, -4) * ratio);
    const right = Math.round(Math.min(x + width, this.width + 4) * ratio);
    const bottom = Math.round(Math.min(y + height, this.height + 4) * ratio);

    if (right < left || bottom < top) return;
    context.fillStyle = fill;
    context.fillRect(left / ratio, top / ratio, Math.max(right - left, 1) / ratio,
      Math.max(bottom - top, 1) / ratio);
  }

  /**
   * Each character is measured once, and never a whole text.
   * @param {string} character
   */
  #advance(character) {
    let advance = advances.get(character);

    if (advance === undefined) {
      advance = this.context.measureText(character).width;
      advances.set(character, advance);
    }
    return advance;
  }

  /** @param {string} text */
  widthOf(text) {
    let width = 0;

    for (const character of text) width += this.#advance(character);
    return width;
  }

  /**
   * Writes as much as fits in `room`, with an ellipsis for the rest.
   * @param {string} fill
   * @param {string} text
   * @param {number} x
   * @param {number} y of the text's middle
   */
  label(fill, text, x, y, room = this.width) {
    const whole = printable(text);
    const ellipsis = this.#advance("…");
    let shown = whole;
    let width = 0;
    let fitting = 0;

    for (const character of whole) {
      width += this.#advance(character);
      if (width + ellipsis <= room) fitting += character.length;
      if (width > room) {
        shown = fitting > 1 ? `${whole.slice(0, fitting)}…` : "";
        break;
      }
    }
    if (!shown) return;
    this.context.fillStyle = fill;
    this.context.fillText(shown, Math.round(x), Math.round(y) + 0.5);
  }
}
