// The keyboard, outside the text boxes.
/** @import { Pointer } from "./pointer.js" */
/** @import { Timeline } from "./timeline.js" */
import { find } from "./dom.js";
import { ROW_HEIGHT } from "./layout.js";
import { clearSelection, fitSelection } from "./selection.js";
import { move, show, state, update, whole } from "./state.js";

/** @typedef {{zoom: number, pan: number}} Direction */

/** @type {Record<string, Direction | undefined>} by position, whatever the keyboard's layout */
const MOTIONS = {
  KeyW: { zoom: -1, pan: 0 },
  KeyS: { zoom: 1, pan: 0 },
  KeyA: { zoom: 0, pan: -1 },
  KeyD: { zoom: 0, pan: 1 },
};
const ZOOM_PER_S = 4; // as a power of e
const PAN_PER_S = 1; // in widths of the window
const SPEED_UP_MS = 900;
const TOP_SPEED = 2.5;
const FIRST_STEP_MS = 35; // of motion, given at once, so that the shortest tap does something
const LONGEST_FRAME_MS = 100;

/** Moves the window for as long as keys are down, faster and faster. */
class Motion {
  /** @type {Map<Direction, number>} since when */
  #down = new Map();
  #moving = false;
  #pointer;

  /** @param {Pointer} pointer */
  constructor(pointer) {
    this.#pointer = pointer;
    addEventListener("blur", () => this.#down.clear());
    addEventListener("keyup", ({ code }) => MOTIONS[code] && this.#down.delete(MOTIONS[code]));
  }

  /**
   * @param {Direction} direction
   * @param {number} ms
   */
  #advance({ zoom, pan }, ms) {
    move(Math.exp(zoom * ZOOM_PER_S * ms / 1000), this.#pointer.anchor, pan * PAN_PER_S * ms / 1000);
  }

  /** @param {number} before the time of the last frame */
  #frame(before) {
    const now = performance.now();

    for (const [direction, since] of this.#down) {
      const speed = 1 + (TOP_SPEED - 1) * Math.min((now - since) / SPEED_UP_MS, 1);
      const ms = Math.min(now - Math.max(before, since + FIRST_STEP_MS), LONGEST_FRAME_MS);

      if (ms > 0) this.#advance(direction, ms * speed);
    }
    this.#moving = this.#down.size > 0;
    if (this.#moving) requestAnimationFrame(() => this.#frame(now));
  }

  /** @param {Direction} direction */
  press(direction) {
    if (this.#down.has(direction)) return;
    this.#down.set(direction, performance.now());
    this.#advance(direction, FIRST_STEP_MS);
    if (!this.#moving) this.#frame(performance.now());
  }
}

function escape() {
  if (state.range || state.spot || state.held) clearSelection();
  else update({ search: "" });
}

/**
 * @param {Timeline} timeline
 * @param {Pointer} pointer
 */
export function startKeys(timeline, pointer) {
  const help = find("help", HTMLDialogElement);
  const motion = new Motion(pointer);
  const scroll = (/** @type {number} */ by) => timeline.scrollTo(timeline.scroll + by);
  /** @type {Record<string, (() => void) | undefined>} */
  const anywhere = {
    f: fitSelection,
    F: fitSelection,
    0: () => show(whole),
    Escape: escape,
    "/": () => find("search", HTMLInputElement).select(),
    "?": () => help.showModal(),
  };
  /** @type {Record<string, (() => void) | undefined>} */
  const onTimeline = {
    ArrowUp: () => scroll(-3 * ROW_HEIGHT),
    ArrowDown: () => scroll(3 * ROW_HEIGHT),
    ArrowLeft: () => move(1, 0, -0.1),
    ArrowRight: () => move(1, 0, 0.1),
    PageUp: () => scroll(-0.9 * timeline.surface.height),
    PageDown: () => scroll(0.9 * timeline.surface.height),
    Home: () => scroll(-Infinity),
    End: () => scroll(Infinity),
  };

  addEventListener("keydown", (event) => {
    const { target, key } = event;
    const inTimeline = target === document.body ||
      (target instanceof Node && timeline.root.contains(target));
    const action = anywhere[key] ?? (inTimeline ? onTimeline[key] : undefined);
    const direction = MOTIONS[event.code];

    if (event.ctrlKey || event.metaKey || event.altKey || event.defaultPrevented) return;
    if (help.open || target instanceof HTMLInputElement) return;
    if (direction) motion.press(direction);
    else action?.();
    if (direction || action) event.preventDefault();
  });
}
