// Where each process, thread and track lies, from the top of the timeline.
/** @import { Thread } from "./types.js" */
import { state, threadName, trace } from "./state.js";

/**
 * @typedef {{track: string, top: number, rows: number, rowHeight: number}} Lane
 * @typedef {object} Band a thread, or the heading of a process if `members` has its threads
 * @property {Thread} thread
 * @property {Thread[] | null} members
 * @property {boolean} collapsed
 * @property {number} top
 * @property {number} height
 * @property {Lane[]} lanes
 * @property {number} deeper levels of calls that wait for "show all"
 */

export const ROW_HEIGHT = 18;
export const HEADING_HEIGHT = 24;
const USUAL_ROWS = 64;
const PADDING = 5;
const SINGLE_TRACKS = ["marks", "samples", "memory", "syscalls"];

export class Layout {
  /** @type {Band[]} */
  bands = [];
  height = 0;
  filter = "";
  /** @type {Set<number>} */
  collapsedProcesses = new Set();
  /** @type {Set<number>} */
  collapsedThreads = new Set();
  /** @type {Set<number>} */
  unlimitedThreads = new Set();
  /** @type {Map<number, Band>} */
  #byThread = new Map();
  /** @type {Map<number, {calls: number, kernel: number}>} */
  #rows = new Map();

  /**
   * Makes room for so many rows. It is never given back, so tracks stay put during a zoom.
   * @param {number} thread
   * @param {number} calls
   * @param {number} kernel
   * @returns {boolean} whether it must be arranged again
   */
  grow(thread, calls, kernel) {
    const had = this.#rows.get(thread) ?? { calls: 1, kernel: 1 };

    if (calls <= had.calls && kernel <= had.kernel) return false;
    this.#rows.set(thread,
      { calls: Math.max(calls, had.calls), kernel: Math.max(kernel, had.kernel) });
    return true;
  }

  /**
   * Undoes whatever hides a row.
   * @param {Thread} thread
   * @param {string} track
   * @param {number} depth
   */
  uncover(thread, track, depth) {
    this.collapsedProcesses.delete(thread.pid);
    if (track === "calls" || track === "kernel" || SINGLE_TRACKS.includes(track)) {
      this.collapsedThreads.delete(thread.id);
    }
    if (track === "calls" && depth >= USUAL_ROWS) this.unlimitedThreads.add(thread.id);
    this.grow(thread.id, track === "calls" ? depth + 1 : 0, track === "kernel" ? depth + 1 : 0);
  }

  #processes() {
    const only = state.threads && new Set(state.threads);
    const filter = this.filter.trim().toLowerCase();
    /** @type {Map<number, Thread[]>} */
    const processes = new Map();

    for (const thread of trace.threads) {
      if (only && !only.has(thread.id)) continue;
      if (filter && !threadName(thread.id).toLowerCase().includes(filter)) continue;
      if (!processes.get(thread.pid)?.push(thread)) processes.set(thread.pid, [thread]);
    }
    for (const [pid, members] of processes) {
      members.sort((a, b) => Number(b.tid === pid) - Number(a.tid === pid) || a.tid - b.tid);
    }
    return processes;
  }

  /**
   * @param {Thread} thread
   * @param {number} top
   * @returns {Band}
   */
  #threadBand(thread, top) {
    const collapsed = this.collapsedThreads.has(thread.id);
    const rows = this.#rows.get(thread.id) ?? { calls: 1, kernel: 1 };
    const limit = this.unlimitedThreads.has(thread.id) ? Infinity : USUAL_ROWS;
    const deeper = collapsed ? 0 : Math.max(rows.calls - limit, 0);
    const lanes = [{ track: "states", top, rows: 1, rowHeight: HEADING_HEIGHT }];
    let bottom = top + HEADING_HEIGHT;
    const add = (/** @type {string} */ track, count = 1) => {
      if (collapsed || !thread.tracks.includes(track)) return;
      lanes.push({ track, top: bottom, rows: count, rowHeight: ROW_HEIGHT });
      bottom += count * ROW_HEIGHT + 2;
    };

    for (const track of SINGLE_TRACKS) add(track);
    add("calls", rows.calls - deeper);
    if (deeper) bottom += ROW_HEIGHT;
    add("kernel", rows.kernel);
    const height = bottom - top + (lanes.length > 1 ? PADDING : 1);

    return { thread, members: null, collapsed, top, height, lanes, deeper };
  }

  arrange() {
    this.bands = [];
    this.#byThread.clear();
    this.height = 0;
    for (const [pid, members] of this.#processes()) {
      const collapsed = this.collapsedProcesses.has(pid);
      const thread = members.find((member) => member.tid === pid) ?? members[0];

      this.bands.push({
        thread, members, collapsed, top: this.height, height: HEADING_HEIGHT, lanes: [], deeper: 0,
      });
      this.height += HEADING_HEIGHT;
      for (const member of collapsed ? [] : members) {
        const band = this.#threadBand(member, this.height);

        this.bands.push(band);
        this.#byThread.set(member.id, band);
        this.height += band.height;
      }
    }
  }

  /** @param {number} thread */
  bandOf(thread) {
    return this.#byThread.get(thread);
  }

  /**
   * @param {number} top
   * @param {number} bottom
   */
  between(top, bottom) {
    return this.bands.filter((band) => band.top < bottom && band.top + band.height > top);
  }

  /**
   * What has no lane of its own, such as a gap, is on the thread's heading.
   * @param {{thread: number, track: string, depth: number | null}} place
   */
  rowOf({ thread, track, depth }) {
    const band = this.bandOf(thread);
    const ownLane = track === "calls" || track === "kernel" || SINGLE_TRACKS.includes(track);
    const lane = band?.lanes.find((each) => each.track === (ownLane ? track : "states"));
    const row = track === "calls" || track === "kernel" ? depth ?? 0 : 0;

    if (!lane || row >= lane.rows) return null;
    return { top: lane.top + row * lane.rowHeight, height: lane.rowHeight };
  }
}

/**
 * The first row of a lane that shows between two heights, and the one after the last.
 * @param {Lane} lane
 * @param {number} top
 * @param {number} bottom
 */
export function rowsBetween(lane, top, bottom) {
  return [
    Math.max(Math.floor((top - lane.top) / lane.rowHeight), 0),
    Math.min(Math.ceil((bottom - lane.top) / lane.rowHeight), lane.rows),
  ];
}
