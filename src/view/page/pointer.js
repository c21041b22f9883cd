// The mouse, the wheel and fingers on the timeline.
/** @import { Timeline } from "./timeline.js" */
import { byId, clamp, drag, place } from "./dom.js";
import { hitAt } from "./hits.js";
import { ROW_HEIGHT } from "./layout.js";
import { timeAt, xOf } from "./scene.js";
import { clearSelection, selectAt } from "./selection.js";
import { fit, inWholeNs, move, state, update, watch } from "./state.js";
import { hideTooltip, showTooltip } from "./tooltip.js";

const LEAST_DRAG = 4;
const GRIP = 4;
const ZOOM_PER_WHEEL_PIXEL = 0.004;
// A touchpad's pinch comes as Ctrl with wheel steps that are far smaller than a mouse's.
const ZOOM_PER_PINCH_PIXEL = 0.012;
const LARGEST_PINCH_STEP = 30;

export class Pointer {
  /** The share of the window's width at which the pointer last was. */
  anchor = 0.5;
  /** @type {Map<number, {x: number, y: number}>} */
  #fingers = new Map();
  #timeline;

  /** @param {Timeline} timeline */
  constructor(timeline) {
    const { canvas } = timeline.surface;

    this.#timeline = timeline;
    timeline.root.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    for (const target of [canvas, byId("ruler")]) {
      target.addEventListener("pointerdown", (event) => this.#press(target, event));
    }
    canvas.addEventListener("pointermove", (event) => this.#hover(event));
    canvas.addEventListener("pointerleave", () => this.#unhover());
    canvas.addEventListener("dblclick", (event) => {
      const hit = hitAt(timeline, event.offsetX, event.offsetY);

      if (hit) fit(hit);
    });
    watch(["view"], () => this.#unhover());
  }

  /** @param {MouseEvent} event */
  #shareAt({ clientX }) {
    const { left, width } = this.#timeline.surface.canvas.getBoundingClientRect();

    return clamp((clientX - left) / width, 0, 1);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    const timeline = this.#timeline;
    const { width, height } = timeline.surface;
    const unit = [1, 2 * ROW_HEIGHT, height][event.deltaMode];
    const [dx, dy] = [event.deltaX * unit, event.deltaY * unit];

    event.preventDefault();
    this.#unhover();
    if (event.ctrlKey || event.metaKey) {
      const rate = Math.abs(dy) < LARGEST_PINCH_STEP ? ZOOM_PER_PINCH_PIXEL : ZOOM_PER_WHEEL_PIXEL;

      move(Math.exp(dy * rate), this.#shareAt(event));
    } else if (event.shiftKey || Math.abs(dx) > Math.abs(dy)) {
      move(1, 0, (dx || dy) / width);
    } else {
      timeline.scrollTo(timeline.scroll + dy);
    }
  }

  #unhover() {
    hideTooltip();
    byId("hover").hidden = true;
  }

  /**
   * If `x` is on one edge of the selected time, the time of the other.
   * @param {number} x
   */
  #otherEdge(x) {
    const { range } = state;
    const near = (/** @type {number} */ time) =>
      Math.abs(xOf(this.#timeline.surface, time) - x) <= GRIP;

    if (range && near(range.from)) return range.to;
    return range && near(range.to) ? range.from : null;
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const { surface, layout, scroll } = this.#timeline;
    const hit = event.buttons ? null : hitAt(this.#timeline, event.offsetX, event.offsetY);
    const row = hit && layout.rowOf(hit.spot);
    const onEdge = this.#otherEdge(event.offsetX) !== null;

    this.anchor = this.#shareAt(event);
    surface.canvas.dataset.part = event.shiftKey ? "brush" : onEdge ? "left" : hit ? "item" : "";
    this.#unhover();
    if (!hit || !row) return;
    const left = xOf(surface, hit.from);

    showTooltip(event, hit);
    byId("hover").hidden = false;
    place(byId("hover"), {
      left, top: row.top - scroll, width: xOf(surface, hit.to) - left, height: row.height - 1,
    });
  }

  /** @param {PointerEvent} event */
  #click(event) {
    const onTracks = event.target === this.#timeline.surface.canvas;
    const hit = onTracks ? hitAt(this.#timeline, event.offsetX, event.offsetY) : null;

    if (!hit) {
      clearSelection();
      return;
    }
    selectAt(hit.spot, hit.within);
    if (state.tab !== "why") update({ tab: "details" });
  }

  /**
   * One finger or button pans, and a second finger zooms.
   * @param {PointerEvent} event
   */
  #pan(event) {
    const timeline = this.#timeline;
    const fingers = this.#fingers;
    const last = fingers.get(event.pointerId);
    const [, other] = [...fingers].find(([id]) => id !== event.pointerId) ?? [];

    if (!last) return;
    fingers.set(event.pointerId, { x: event.clientX, y: event.clientY });
    if (other) {
      const apart = (/** @type {number} */ x) => Math.max(Math.abs(x - other.x), 20);
      const { left, width } = timeline.surface.canvas.getBoundingClientRect();

      move(apart(last.x) / apart(event.clientX), (other.x - left) / width);
    } else {
      move(1, 0, (last.x - event.clientX) / timeline.surface.width);
      timeline.scrollTo(timeline.scroll + last.y - event.clientY);
    }
  }

  /**
   * @param {HTMLElement} target
   * @param {PointerEvent} start
   */
  #press(target, start) {
    const { surface } = this.#timeline;
    const pans = start.shiftKey || start.button === 1 || start.pointerType === "touch";
    const fixed = this.#otherEdge(start.offsetX) ?? timeAt(surface, start.offsetX);
    let moved = false;

    if (start.button > 1) return;
    if (start.isPrimary) this.#fingers.clear();
    this.#fingers.set(start.pointerId, { x: start.clientX, y: start.clientY });
    drag(target, start, (event) => {
      moved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > LEAST_DRAG;
      if (!moved) return;
      if (pans) {
        this.#pan(event);
        return;
      }
      const time = timeAt(surface, this.#shareAt(event) * surface.width);
      const range = inWholeNs({ from: Math.min(fixed, time), to: Math.max(fixed, time) });

      update({ range: range.from < range.to ? range : null, held: null });
    }, (event) => {
      this.#fingers.delete(event.pointerId);
      if (!moved) this.#click(event);
      else if (!pans && ["details", "why"].includes(state.tab)) update({ tab: "functions" });
    });
  }
}
