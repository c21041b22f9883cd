// A place for one answer, which shows its progress and its errors.
/** @import { Options } from "./api.js" */
/** @import { Child } from "./dom.js" */
import { Newest, messageOf } from "./api.js";
import { element, fill } from "./dom.js";
import { recheckNotices } from "./header.js";
import { inWholeNs, state } from "./state.js";

/** @typedef {{root: HTMLElement, refresh: () => void, leave: () => void}} Tab */

/** The time and threads that the panel counts. */
export function scope() {
  return { ...inWholeNs(state.range ?? state.view), threads: state.threads };
}

/** @param {Child[]} words */
export function emptyNote(...words) {
  return element("p", "empty", ...words);
}

export class Pane {
  #content = element("div", "content");
  #bar = element("progress", { "aria-label": "Progress" });
  #share = element("span");
  #progress = element("div", { class: "progress", hidden: "" }, this.#bar, this.#share);
  #questions = new Newest();
  /** @type {string | null} */
  #key = null;
  root = element("div", "pane", this.#content, this.#progress);

  /** @param {Child[]} children */
  #put(...children) {
    this.root.ariaBusy = "false";
    this.#progress.hidden = true;
    if (children.length !== 1 || children[0] !== this.#content.firstChild) {
      fill(this.#content, ...children);
    }
  }

  /** @param {Child[]} children */
  show(...children) {
    this.#questions.begin();
    this.#key = null;
    this.#put(...children);
  }

  /**
   * What is there stays, faded, until the answer comes.
   * @param {unknown} question nothing is done if it is the same as the last
   * @param {(options: Options) => Promise<Child[]>} answer
   */
  async load(question, answer) {
    const key = JSON.stringify(question);

    if (key === this.#key) return;
    const signal = this.#questions.begin();
    const onProgress = (/** @type {number} */ share) => {
      this.#progress.hidden = false;
      this.#bar.value = share;
      fill(this.#share, `Reading events: ${Math.floor(100 * share)}%`);
    };

    this.#key = key;
    this.root.ariaBusy = "true";
    try {
      this.#put(...await answer({ signal, onProgress }));
      recheckNotices();
    } catch (error) {
      if (signal.aborted) return;
      this.show(element("p", { class: "empty error", role: "alert" }, messageOf(error)));
    }
  }

  /** Stops asking, so that the server gives the work up. */
  leave() {
    if (this.root.ariaBusy !== "true") return;
    this.#questions.begin();
    this.#key = null;
  }
}
