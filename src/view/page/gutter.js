// The names beside the tracks. Only those in sight are in the document.
/** @import { Band } from "./layout.js" */
/** @import { Scene } from "./scene.js" */
import { button, byId, clamp, element, place } from "./dom.js";
import { HEADING_HEIGHT, ROW_HEIGHT } from "./layout.js";
import { visibleBands } from "./scene.js";
import { threadName, update } from "./state.js";
import { countOf } from "./text.js";

/** @type {Record<string, string>} */
const LANE_NAMES = {
  marks: "marks",
  samples: "samples",
  memory: "memory samples",
  syscalls: "system calls",
  calls: "calls",
  kernel: "kernel calls",
};

/**
 * @param {Set<number>} set
 * @param {number} member
 */
function toggle(set, member) {
  if (!set.delete(member)) set.add(member);
}

export class Gutter {
  #root = byId("gutter");
  /** @type {Map<string, HTMLElement>} */
  #shown = new Map();
  /** @type {HTMLElement[]} */
  #wanted = [];
  #scene;
  #rearrange;

  /**
   * @param {Scene} scene
   * @param {() => void} rearrange
   */
  constructor(scene, rearrange) {
    this.#scene = scene;
    this.#rearrange = rearrange;
  }

  /**
   * Elements are kept from one drawing to the next, and so is the focus.
   * @param {string} key
   * @param {number} top
   * @param {() => HTMLElement} build
   */
  #put(key, top, build) {
    const item = this.#shown.get(key) ?? build();

    this.#shown.set(key, item);
    this.#wanted.push(item);
    place(item, { top });
    return item;
  }

  /** @param {Band} band */
  #heading({ thread, members }) {
    const { layout } = this.#scene;
    const name = thread.name || (members ? "process" : "thread");
    const number = members ? thread.pid : thread.tid;
    const title = members ? `process ${name}, ${countOf(members.length, "thread")}`
      : threadName(thread.id);
    const fold = button({ class: "fold", title }, () => {
      if (members) toggle(layout.collapsedProcesses, thread.pid);
      else toggle(layout.collapsedThreads, thread.id);
      this.#rearrange();
    }, element("span", "name", name),
    number > 0 && element("span", "number", `${members ? "pid " : ""}${number}`));
    const only = button({ class: "only", "aria-label": `Show only ${title}` },
      () => update({ threads: (members ?? [thread]).map(({ id }) => id) }), "only");

    return element("div", members ? "heading process" : "heading thread", fold, only);
  }

  /** @param {Band} band */
  #putBand(band) {
    const { layout, scroll } = this.#scene;
    const { id } = band.thread;
    const y = band.top - scroll;
    // A thread's name stays in sight for as long as its tracks do.
    const top = clamp(0, y, y + band.height - HEADING_HEIGHT - 1);
    const heading = this.#put(`${id} ${band.members?.length}`, top, () => this.#heading(band));

    heading.firstElementChild?.setAttribute("aria-expanded", String(!band.collapsed));
    for (const { track, top: laneTop, rows } of band.lanes.slice(1)) {
      const first = laneTop - scroll;
      const last = first + (rows - 1) * ROW_HEIGHT;
      const at = clamp(top + HEADING_HEIGHT, first, last);
      const depth = Math.round((at - first) / ROW_HEIGHT);

      this.#put(`${id} ${track} ${depth}`, at, () =>
        element("div", "lane", LANE_NAMES[track], depth > 0 && ` from depth ${depth}`));
      if (track !== "calls" || !band.deeper) continue;
      this.#put(`${id} deeper ${band.deeper}`, last + ROW_HEIGHT, () => button("lane link", () => {
        layout.unlimitedThreads.add(id);
        this.#rearrange();
      }, `show ${countOf(band.deeper, "deeper level")}`));
    }
    this.#put(`${id} ${band.members?.length} end`, y + band.height - 1, () => element("hr"));
  }

  draw() {
    this.#wanted = [];
    for (const band of visibleBands(this.#scene)) this.#putBand(band);
    const wanted = new Set(this.#wanted);

    for (const [key, item] of this.#shown) {
      if (wanted.has(item)) continue;
      item.remove();
      this.#shown.delete(key);
    }
    this.#wanted.forEach((item, n) => {
      if (!item.isConnected) this.#root.insertBefore(item, this.#root.children[n] ?? null);
    });
  }
}
