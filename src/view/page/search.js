// Finds functions by name, and steps through their calls.
/** @import { Place } from "./types.js" */
import { Newest, ask, functionInfo, functionLabel, messageOf } from "./api.js";
import { byId, element, fill, find } from "./dom.js";
import { goTo } from "./selection.js";
import { state, update, watch } from "./state.js";
import { countOf, formatCount } from "./text.js";

const MOST_LISTED = 12;

export class Search {
  #input = find("search", HTMLInputElement);
  #list = byId("suggestions");
  #searches = new Newest();
  #finds = new Newest();
  #pending = Promise.resolve();
  /** @type {number[]} */
  #listed = [];
  #active = -1;
  #summary = "";

  constructor() {
    const input = this.#input;

    input.addEventListener("input", () => {
      update({ search: input.value });
      this.#open(true);
    });
    input.addEventListener("keydown", (event) => this.#key(event));
    input.addEventListener("blur", () => this.#open(false));
    addEventListener("keydown", (event) => {
      const idle = event.target === document.body || event.target === byId("tracks");

      if (event.key === "Enter" && idle) this.#step(event.shiftKey);
    });
    watch(["search"], () => (this.#pending = this.#search()));
  }

  /** @param {string} text */
  #say(text) {
    fill(byId("search-status"), text);
  }

  /** @param {boolean} open */
  #open(open) {
    this.#list.hidden = !open;
    this.#input.ariaExpanded = String(open);
  }

  async #search() {
    const signal = this.#searches.begin();
    const q = state.search.trim();

    this.#finds.begin();
    this.#input.value = state.search;
    try {
      const answer = q ? await ask("search", { q }, { signal }) : null;
      const count = answer ? answer.matches.length + answer.omitted : 0;

      this.#listed = answer?.matches.slice(0, MOST_LISTED) ?? [];
      this.#summary = count ? countOf(count, "function") : q && "no match";
      if (answer?.omitted) this.#summary = `best ${formatCount(answer.matches.length)} of ${count}`;
      this.#say(this.#summary);
      this.#activate(-1);
      update({ matches: answer && new Set(answer.matches) });
    } catch (error) {
      if (!signal.aborted) this.#say(messageOf(error));
    }
  }

  /** @param {number} active the one function to step through, or -1 for all that are listed */
  #activate(active) {
    this.#active = active;
    this.#input.setAttribute("aria-activedescendant", active < 0 ? "" : `suggestion-${active}`);
    fill(this.#list, ...this.#listed.map((id, n) => {
      const { name, module } = functionInfo(id);
      const item = element("li",
        { role: "option", id: `suggestion-${n}`, "aria-selected": String(n === active) },
        element("span", { class: "name", title: name }, functionLabel(id)),
        element("span", "muted", module));

      item.addEventListener("pointerdown", (event) => {
        event.preventDefault();
        this.#activate(n);
        this.#step(false);
      });
      return item;
    }));
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const count = this.#listed.length;

    if (event.key === "Enter") {
      this.#step(event.shiftKey);
    } else if (event.key === "Escape") {
      byId("tracks").focus();
    } else if (event.key === "ArrowDown" || event.key === "ArrowUp") {
      const next = this.#active + (event.key === "ArrowDown" ? 1 : count);

      this.#activate((next + 1) % (count + 1) - 1);
      this.#open(true);
    } else {
      return;
    }
    event.preventDefault();
  }

  /**
   * @param {number[]} functions
   * @param {number | null} time null to start at the trace's edge
   * @param {boolean} back
   * @param {AbortSignal} signal
   */
  async #nearest(functions, time, back, signal) {
    const onProgress = (/** @type {number} */ share) => this.#say(`${Math.round(100 * share)}%…`);
    /** @type {Place | null} */
    let best = null;

    for (const id of functions) {
      const query = { function: id, threads: state.threads, time, direction: back ? "back" : null };
      const { call } = await ask("find", query, { signal, onProgress });

      if (call && (!best || (call.start_ns > best.start_ns) === back)) best = call;
    }
    return best;
  }

  /** @param {boolean} back */
  #step(back) {
    this.#open(false);
    this.#pending = this.#pending.then(() => this.#visitNext(back));
  }

  /** @param {boolean} back */
  async #visitNext(back) {
    const signal = this.#finds.begin();
    const exact = this.#listed.filter((id) => functionInfo(id).name === state.search.trim());
    const chosen = this.#active >= 0 ? [this.#listed[this.#active]] : exact;
    const functions = chosen.length ? chosen : this.#listed;
    const { event, view } = state;
    const onMatch = event && functions.includes(event.function ?? -1);
    const edge = back ? Math.ceil(view.to) : Math.floor(view.from) - 1;
    const time = onMatch ? event.start_ns : edge < 0 ? null : edge;

    if (!functions.length) return;
    try {
      const next = await this.#nearest(functions, time, back, signal);
      const call = next ?? await this.#nearest(functions, null, back, signal);
      const some = !chosen.length && (state.matches?.size ?? 0) > functions.length;

      this.#say(!call ? "no calls" : !next ? "wrapped round"
        : some ? `in the best ${functions.length}` : this.#summary);
      if (!call) return;
      if (state.tab !== "why") update({ tab: "details" });
      await goTo(call);
    } catch (error) {
      if (!signal.aborted) this.#say(messageOf(error));
    }
  }
}
