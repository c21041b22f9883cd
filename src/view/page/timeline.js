// Joins the timeline's parts: what is in sight decides what is fetched, and both what is drawn.
//
// For tests and benchmarks, #timeline has data-drawn="FROM,TO" while the canvas shows the server's
// answer for the present view, and data-refining says whether that answer is still coarse.
/** @import { Request } from "./feed.js" */
/** @import { Band } from "./layout.js" */
/** @import { Timeline as Answer } from "./types.js" */
import { byId, clamp, drag, find, place } from "./dom.js";
import { Feed } from "./feed.js";
import { Gutter } from "./gutter.js";
import { HEADING_HEIGHT, Layout, ROW_HEIGHT, rowsBetween } from "./layout.js";
import { drawOverlays } from "./overlays.js";
import { visibleBands } from "./scene.js";
import { inWholeNs, state, threadsById, trace, watch } from "./state.js";
import { Surface } from "./surface.js";
import { drawTracks } from "./tracks.js";

const MOST_WIDTH = 8192;
const MOST_THREADS = 256;
const ROW_STEP = 8; // rows are fetched in such steps, so that a short scroll needs none
const LEAST_THUMB = 24;

export class Timeline {
  scroll = 0;
  layout = new Layout();
  feed = new Feed(() => this.#wanted(), (answer) => this.#arrived(answer));
  held = this.feed.held;
  root = byId("timeline");
  surface = new Surface(find("tracks", HTMLCanvasElement), () => this.#draw(),
    () => this.scrollTo(this.scroll));
  #gutter = new Gutter(this, () => this.#rearrange());

  constructor() {
    const filter = find("thread-filter", HTMLInputElement);

    filter.addEventListener("input", () => {
      this.layout.filter = filter.value;
      this.#rearrange();
    });
    byId("thumb").addEventListener("pointerdown", (event) => this.#dragThumb(event));
    watch(["view"], () => this.#refresh());
    watch(["threads"], () => this.#rearrange());
    watch(["event"], () => this.#reveal());
    watch(["range", "event", "matches", "theme"], () => this.surface.redraw());
    this.#rearrange();
  }

  /** @param {Band} band */
  #firstDepths({ lanes }) {
    const firsts = lanes.map((lane) => rowsBetween(lane, this.scroll, this.scroll + this.surface.height))
      .filter(([first, end]) => first < end)
      .map(([first]) => first - first % ROW_STEP);

    return new Set(firsts.length ? firsts : [0]);
  }

  /**
   * A request has one range of rows, so a thread that is scrolled far, or collapsed, needs its own.
   * @returns {Request[]}
   */
  #wanted() {
    const { width, height } = this.surface;
    const screenful = Math.ceil(height / ROW_HEIGHT / ROW_STEP) * ROW_STEP;
    /** @type {Map<string, Request>} */
    const requests = new Map();

    for (const band of width ? visibleBands(this) : []) {
      for (const first_depth of band.members ? [] : this.#firstDepths(band)) {
        const depths = band.collapsed ? 1 : screenful + ROW_STEP;
        const key = `${first_depth} ${depths}`;
        const request = requests.get(key) ?? {
          ...inWholeNs(state.view), width: clamp(Math.round(width), 1, MOST_WIDTH), threads: [],
          first_depth, depths,
        };

        if (request.threads.length < MOST_THREADS) request.threads.push(band.thread.id);
        requests.set(key, request);
      }
    }
    return [...requests.values()];
  }

  /** @param {Answer} answer */
  #arrived(answer) {
    const grown = answer.threads.filter(({ id, depth, kernel_depth }) =>
      this.layout.grow(id, depth, kernel_depth));

    if (grown.length) this.#rearrange();
    this.surface.redraw();
  }

  #refresh() {
    delete this.root.dataset.drawn;
    this.feed.fetch();
    this.surface.redraw();
  }

  // What is at the top stays there, whatever grows above it.
  #rearrange() {
    const [top] = visibleBands(this);

    this.layout.arrange();
    const moved = top && !top.members && this.layout.bandOf(top.thread.id);

    this.scrollTo(moved ? moved.top + Math.min(this.scroll - top.top, moved.height - HEADING_HEIGHT)
      : this.scroll);
  }

  /** @param {number} y */
  scrollTo(y) {
    this.scroll = Math.round(clamp(y, 0, this.layout.height - this.surface.height));
    this.#refresh();
  }

  #reveal() {
    const { event } = state;
    const thread = event && threadsById.get(event.thread);

    if (!event || !thread) return;
    this.layout.uncover(thread, event.track, event.depth ?? 0);
    this.#rearrange();
    const row = this.layout.rowOf(event);
    const top = this.layout.bandOf(thread.id)?.top ?? 0;
    const { height } = this.surface;

    if (row && (row.top + row.height <= this.scroll || row.top >= this.scroll + height - 4)) {
      this.scrollTo(Math.max(top - HEADING_HEIGHT, row.top - height / 2));
    }
  }

  #thumb() {
    const { height } = this.surface;
    const size = Math.max(height * height / this.layout.height, LEAST_THUMB);

    return { size, scrollPerPixel: (this.layout.height - height) / (height - size) };
  }

  /** @param {PointerEvent} start */
  #dragThumb(start) {
    const { scroll } = this;

    drag(byId("thumb"), start, (event) =>
      this.scrollTo(scroll + (event.clientY - start.clientY) * this.#thumb().scrollPerPixel));
  }

  #draw() {
    const { dataset } = this.root;
    const thumb = byId("thumb");
    const { size, scrollPerPixel } = this.#thumb();
    const { from, to } = inWholeNs(state.view);

    drawTracks(this);
    drawOverlays(this);
    this.#gutter.draw();
    thumb.hidden = this.layout.height <= this.surface.height;
    if (!thumb.hidden) place(thumb, { top: this.scroll / scrollPerPixel, height: size });
    byId("no-threads").hidden = this.layout.bands.length > 0;
    byId("no-threads").textContent =
      trace.threads.length ? "No thread matches the filter." : "This trace has no events.";
    dataset.refining = String(this.feed.refining);
    if (this.feed.fresh) dataset.drawn = `${from},${to}`;
  }
}
