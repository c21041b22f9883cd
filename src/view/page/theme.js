// Light or dark, and the colours that canvases draw with. Those with names are in theme.css.
import { byId, element } from "./dom.js";
import { state, update } from "./state.js";

/** @typedef {{css: string, solid: number, lone: number, merged: number, dimmed: number}} Paint */

const STORED = "weft-theme";
const HUES = 24;
const systemIsDark = matchMedia("(prefers-color-scheme: dark)");
const mixer = /** @type {OffscreenCanvasRenderingContext2D} */ (
  new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true }));

/** @type {Map<string, string>} */
const colours = new Map();
/** @type {Map<string, Paint>} */
const paints = new Map();

/** @param {string} name of a CSS variable */
export function colour(name) {
  let value = colours.get(name);

  if (!value) {
    const probe = document.body.appendChild(element("i"));

    probe.style.color = `var(--${name})`;
    value = getComputedStyle(probe).color;
    probe.remove();
    colours.set(name, value);
  }
  return value;
}

/**
 * The colour over another, as one pixel of an ImageData.
 * @param {string} css
 * @param {number} opacity
 */
function pixel(css, opacity, under = "surface") {
  mixer.globalAlpha = 1;
  mixer.fillStyle = colour(under);
  mixer.fillRect(0, 0, 1, 1);
  mixer.globalAlpha = opacity;
  mixer.fillStyle = css;
  mixer.fillRect(0, 0, 1, 1);
  return new Uint32Array(mixer.getImageData(0, 0, 1, 1).data.buffer)[0];
}

/** @param {string} css */
function paintOf(css) {
  let paint = paints.get(css);

  if (!paint) {
    paint = {
      css,
      solid: pixel(css, 1),
      lone: pixel(css, 0.75, "text"), // a hairline needs more contrast
      merged: pixel(css, 0.72),
      dimmed: pixel(css, 0.22),
    };
    paints.set(css, paint);
  }
  return paint;
}

/** @param {string} name of a CSS variable */
export function namedPaint(name) {
  return paintOf(colour(name));
}

/**
 * A name has the same hue in every trace. Red is kept for what went wrong, and the kernel is greyer.
 * @param {{name: string, kernel: boolean}} info
 */
export function functionPaint({ name, kernel }) {
  let hash = 0x811c9dc5;

  for (let i = 0; i < name.length; i++) hash = Math.imul(hash ^ name.charCodeAt(i), 0x1000193);
  hash = Math.imul(hash ^ (hash >>> 16), 0x9e3779b1) >>> 0;
  const hue = 55 + Math.floor(hash / 2 ** 32 * HUES) * 12;
  const lightness = (state.theme === "dark" ? 0.47 : 0.77) + hash % 3 * 0.04;

  return paintOf(`oklch(${lightness} ${kernel ? 0.04 : 0.1} ${hue})`);
}

function systemTheme() {
  return systemIsDark.matches ? "dark" : "light";
}

function apply() {
  const stored = localStorage.getItem(STORED);
  const theme = stored === "dark" || stored === "light" ? stored : systemTheme();

  document.documentElement.dataset.theme = theme;
  byId("theme").ariaPressed = String(theme === "dark");
  colours.clear();
  paints.clear();
  update({ theme });
}

export function startTheme() {
  apply();
  systemIsDark.addEventListener("change", apply);
  byId("theme").addEventListener("click", () => {
    const other = state.theme === "dark" ? "light" : "dark";

    if (other === systemTheme()) localStorage.removeItem(STORED);
    else localStorage.setItem(STORED, other);
    apply();
  });
}
