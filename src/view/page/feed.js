// Fetches the timeline, one request at a time. When an answer comes, the next request is for what
// is wanted by then, so views that were only passed through cost nothing.
/** @import { Timeline, Tracks } from "./types.js" */
import { ask, showFailure } from "./api.js";
import { recheckNotices } from "./header.js";

/**
 * @typedef {{from: number, to: number, width: number, threads: number[], first_depth: number,
 *   depths: number}} Request
 * @typedef {object} Held a thread's part of an answer
 * @property {Tracks} tracks
 * @property {string[]} labels
 * @property {Request} request
 * @property {boolean} refining
 * @property {Held} [other] the last that had other rows: deep calls may be in sight with kernel calls
 */

const MOST_HELD = 300; // threads

/**
 * @param {Request} had
 * @param {Request} wanted
 */
function covers(had, wanted) {
  return had.from === wanted.from && had.to === wanted.to && had.width === wanted.width &&
    had.first_depth <= wanted.first_depth &&
    had.first_depth + had.depths >= wanted.first_depth + wanted.depths;
}

export class Feed {
  /** @type {Map<number, Held>} each thread's newest answer, the oldest first */
  held = new Map();
  /** @type {{request: Request, take: (answer: Timeline) => void} | null} */
  #spare = null;
  #busy = false;
  #wanted;
  #arrived;

  /**
   * @param {() => Request[]} wanted
   * @param {(answer: Timeline) => void} arrived
   */
  constructor(wanted, arrived) {
    this.#wanted = wanted;
    this.#arrived = arrived;
  }

  /**
   * @param {number} thread
   * @param {Request} request
   */
  #answerTo(thread, request) {
    const held = this.held.get(thread);

    return [held, held?.other].find((each) => each && covers(each.request, request));
  }

  #missing() {
    return this.#wanted().find((request) => request.threads.some((id) => !this.#answerTo(id, request)));
  }

  #coarse() {
    return this.#wanted().find((request) =>
      request.threads.some((id) => this.#answerTo(id, request)?.refining));
  }

  get fresh() {
    return !this.#missing();
  }

  get refining() {
    return Boolean(this.#coarse());
  }

  /**
   * Asks for this once nothing else is wanted.
   * @param {Request} request
   * @param {(answer: Timeline) => void} take
   */
  whenIdle(request, take) {
    this.#spare = { request, take };
    this.fetch();
  }

  /** @param {Request} request */
  async #load(request) {
    const answer = await ask("timeline", request);

    for (const tracks of answer.threads) {
      const last = this.held.get(tracks.id);
      const other = last?.request.first_depth === request.first_depth ? last.other : last;

      delete other?.other;
      this.held.delete(tracks.id);
      this.held.set(tracks.id,
        { tracks, labels: answer.labels, request, refining: answer.refining, other });
    }
    for (const id of this.held.keys()) {
      if (this.held.size > MOST_HELD) this.held.delete(id);
    }
    this.#arrived(answer);
  }

  /** @returns {Promise<boolean>} whether there was anything to ask */
  async #step() {
    const request = this.#missing() ?? this.#coarse();
    const spare = this.#spare;

    if (request) {
      await this.#load(request);
    } else if (spare) {
      this.#spare = null;
      spare.take(await ask("timeline", spare.request));
    }
    return Boolean(request ?? spare);
  }

  /** To be called whenever something else may be wanted. */
  async fetch() {
    if (this.#busy) return;
    this.#busy = true;
    try {
      while (await this.#step() || this.#missing());
      recheckNotices();
    } catch (error) {
      showFailure(error);
    } finally {
      this.#busy = false;
    }
  }
}
