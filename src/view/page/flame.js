// The flame graph, with callers above their callees as on the timeline.
/** @import { Tab } from "./pane.js" */
/** @import { Look } from "./slices.js" */
/** @import { Flame } from "./types.js" */
import { ask, functionLabel } from "./api.js";
import { button, element, fill, place } from "./dom.js";
import { ROW_HEIGHT } from "./layout.js";
import { Pane, emptyNote, scope } from "./pane.js";
import { SLICE_FIELDS, drawSlices, groupAt, remembered } from "./slices.js";
import { lengthOf, state, update } from "./state.js";
import { Surface } from "./surface.js";
import { countOf, formatDuration } from "./text.js";
import { namedPaint } from "./theme.js";
import { hideTooltip, showTooltip } from "./tooltip.js";
import { functionLook } from "./tracks.js";

/**
 * @typedef {{function: number | null, name: string, total: number, self: number,
 *   calls: number | null, from: number, depth: number, parent: number, children: number[]}} Frame
 */

/**
 * Puts the heaviest callees first, under one root.
 * @param {Flame} flame
 */
function framesOf({ nodes, total }) {
  const root = { parent: -2, function: null, label: "all", total, self: 0, calls: null };
  /** @type {Frame[]} */
  const frames = [root, ...nodes].map((node) => ({
    ...node,
    name: node.label ?? functionLabel(node.function ?? -1),
    parent: node.parent + 1,
    from: 0,
    depth: 0,
    children: [],
  }));

  frames.forEach(({ parent }, index) => frames[parent]?.children.push(index));
  for (const frame of frames) {
    let { from } = frame;

    for (const child of frame.children.sort((a, b) => frames[b].total - frames[a].total)) {
      Object.assign(frames[child], { from, depth: frame.depth + 1 });
      from += frames[child].total;
    }
  }
  return frames;
}

class FlameGraph {
  #canvas = element("canvas", {
    tabindex: "0", role: "img", "aria-label": "Flame graph. The arrow keys zoom to other frames.",
  });
  #spacer = element("div");
  #scroller = element("div", "scroller", this.#canvas, this.#spacer);
  #caption = element("div", { class: "footer", "aria-live": "polite" });
  root = element("div", "flame", this.#scroller, this.#caption);
  surface = new Surface(this.#canvas, () => this.#draw(), () => this.#fitSpacer());
  /** @type {Frame[]} */
  #frames = [];
  /** @type {number[][]} as slices */
  #rows = [];
  #zoomed = 0;
  #unit = "ns";
  #caveats = "";

  constructor() {
    const canvas = this.#canvas;

    this.#scroller.addEventListener("scroll", () => this.surface.redraw());
    canvas.addEventListener("pointermove", (event) => this.#hover(event));
    canvas.addEventListener("pointerleave", hideTooltip);
    canvas.addEventListener("click", (event) => this.#zoom(this.#frameAt(event)));
    canvas.addEventListener("keydown", (event) => this.#key(event));
  }

  /** @param {Flame} flame */
  set(flame) {
    this.#frames = framesOf(flame);
    this.#unit = flame.unit;
    this.#caveats = [
      flame.counter && `of ${flame.counter}`,
      flame.uncertainty && `a frame may lack up to ${this.#weight(flame.uncertainty)}`,
      flame.omitted && `${countOf(flame.omitted, "frame")} too narrow to show; select less time to see them`,
    ].filter(Boolean).map((words) => ` · ${words}`).join("");
    this.#rows = [];
    for (const [index, frame] of [...this.#frames.entries()].sort((a, b) => a[1].from - b[1].from)) {
      (this.#rows[frame.depth] ??= []).push(frame.from, frame.total, index, 0);
    }
    this.#fitSpacer();
    this.#zoom(0);
    return this.root;
  }

  #fitSpacer() {
    place(this.#spacer, { height: Math.max(this.#rows.length * ROW_HEIGHT - this.surface.height, 0) });
  }

  #view() {
    const { from, total } = this.#frames[this.#zoomed];

    return { from, to: from + Math.max(total, 1) };
  }

  /** @param {number} amount */
  #weight(amount) {
    const share = (100 * amount / Math.max(this.#frames[0].total, 1)).toFixed(1);

    return `${this.#unit === "ns" ? formatDuration(amount) : countOf(amount, "sample")} (${share}%)`;
  }

  /** @param {number | undefined} index */
  #zoom(index) {
    const frame = this.#frames[index ?? -1];

    if (index === undefined || !frame) return;
    this.#zoomed = index;
    fill(this.#caption,
      element("span", {}, `${frame.name}: ${this.#weight(frame.total)}`, this.#caveats),
      frame.function !== null && this.#unit === "ns" && button("link",
        () => update({ function: frame.function, held: null, tab: "histogram" }), "Histogram"),
      index > 0 && button("link", () => this.#zoom(0), "Reset zoom"));
    this.surface.redraw();
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const { parent, children } = this.#frames[this.#zoomed];
    const siblings = this.#frames[parent]?.children ?? [];
    const at = siblings.indexOf(this.#zoomed);
    /** @type {Record<string, number | undefined>} */
    const moves = {
      ArrowUp: parent, ArrowDown: children[0], ArrowLeft: siblings[at - 1],
      ArrowRight: siblings[at + 1],
    };

    if (!(event.key in moves)) return;
    event.preventDefault();
    this.#zoom(moves[event.key]);
    this.#scroller.scrollTop = this.#frames[this.#zoomed].depth * ROW_HEIGHT - this.surface.height / 2;
  }

  /** @param {MouseEvent} event */
  #frameAt({ offsetX, offsetY }) {
    const view = this.#view();
    const perPixel = lengthOf(view) / this.surface.width;
    const row = this.#rows[Math.floor((offsetY + this.#scroller.scrollTop) / ROW_HEIGHT)] ?? [];
    const index = groupAt(row, SLICE_FIELDS, true, view.from + offsetX * perPixel, perPixel);

    return index < 0 ? undefined : row[index + 2];
  }

  /** @param {PointerEvent} event */
  #hover(event) {
    const frame = this.#frames[this.#frameAt(event) ?? -1];

    this.#canvas.dataset.part = frame ? "item" : "";
    if (!frame) {
      hideTooltip();
      return;
    }
    showTooltip(event, {
      title: frame.name,
      lines: [`total ${this.#weight(frame.total)}`, `self ${this.#weight(frame.self)}`,
        frame.calls ? countOf(frame.calls, "call") : null],
    });
  }

  /**
   * @param {number} index
   * @returns {Look}
   */
  #look(index) {
    const frame = this.#frames[index];

    if (frame.function !== null) return functionLook(frame.function, 0);
    if (!index) return { paint: namedPaint("blocked"), label: frame.name };
    return {
      paint: namedPaint("syscall"), label: frame.name, ink: "on-strong", dimmed: !!state.matches,
    };
  }

  #draw() {
    const { scrollTop } = this.#scroller;
    const first = Math.floor(scrollTop / ROW_HEIGHT);
    const looks = remembered((index) => this.#look(index));
    const view = this.#view();
    const rows = this.#rows.slice(first, first + this.surface.height / ROW_HEIGHT + 2);

    // A sliver inside the edges, so that the neighbours, which only touch them, stay out.
    drawSlices(this.surface, rows.map((items, n) => ({
      items, y: (first + n) * ROW_HEIGHT - scrollTop, height: ROW_HEIGHT - 1, looks,
    })), { from: view.from + 1e-3, to: view.to - 1e-3 });
  }
}

/** @returns {Tab} */
export function flameTab() {
  const pane = new Pane();
  const graph = new FlameGraph();
  const refresh = () => {
    graph.surface.redraw();
    pane.load(scope(), async (options) => {
      const flame = await ask("flame", scope(), options);

      return [flame.nodes.length ? graph.set(flame) : emptyNote("No calls or samples in this time.")];
    });
  };

  return { root: pane.root, refresh, leave: () => pane.leave() };
}
