// A table that can be sorted, and saved as CSV.
/** @import { Child } from "./dom.js" */
import { button, element, fill } from "./dom.js";
import { countOf, csvField, formatCount } from "./text.js";

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} key its heading in CSV
 * @property {string | null} title null if it is only in CSV
 * @property {(row: Row) => string | number | boolean | null} value
 * @property {(row: Row) => Child} [cell]
 * @property {boolean} [isText]
 * @property {boolean} [hasBar] that shows each value's share of the largest
 */

const PAGE_ROWS = 200;

/** @template Row */
export class Table {
  root = element("div", "table");
  /** @type {Row[]} */
  #rows = [];
  /** @type {Column<Row>[]} */
  #columns = [];
  #note = "";
  #descending = true;
  #limit = PAGE_ROWS;
  #sortKey = "";
  #noun;

  /** @param {string} noun for a row */
  constructor(noun) {
    this.#noun = noun;
  }

  /**
   * @param {Column<Row>[]} columns it is first sorted by the first that has a bar
   * @param {Row[]} rows
   * @param {string} note
   */
  set(columns, rows, note) {
    this.#columns = columns;
    this.#rows = [...rows];
    this.#note = note;
    this.#limit = PAGE_ROWS;
    this.#sortKey ||= columns.find(({ hasBar }) => hasBar)?.key ?? "";
    this.#draw();
    return this.root;
  }

  #sort() {
    const column = this.#columns.find(({ key }) => key === this.#sortKey) ?? this.#columns[0];
    const sign = this.#descending ? -1 : 1;

    this.#rows.sort((first, second) => {
      const [a, b] = [column.value(first), column.value(second)];

      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return sign * (Number(a > b) - Number(a < b));
    });
  }

  #save() {
    const lines = [
      this.#columns.map(({ key }) => key),
      ...this.#rows.map((row) => this.#columns.map(({ value }) => csvField(value(row)))),
    ];
    const file = new Blob(lines.map((fields) => `${fields.join(",")}\n`), { type: "text/csv" });
    const href = URL.createObjectURL(file);

    element("a", { href, download: `${this.#noun.replace(" ", "-")}s.csv` }).click();
    URL.revokeObjectURL(href);
  }

  /** @param {Column<Row>} column */
  #heading({ key, title, isText }) {
    const order = this.#descending ? "descending" : "ascending";
    const sort = () => {
      this.#descending = key === this.#sortKey ? !this.#descending : !isText;
      this.#sortKey = key;
      this.#draw();
      /** @type {HTMLElement | null} */ (this.root.querySelector(`.${key} button`))?.focus();
    };

    return element("th", {
      scope: "col",
      class: `${key} ${isText ? "text" : "figure"}`,
      "aria-sort": key === this.#sortKey ? order : "none",
    }, button({}, sort, title));
  }

  /**
   * @param {Column<Row>} column
   * @returns {(row: Row) => HTMLElement}
   */
  #cells({ value, cell, isText, hasBar }) {
    const most = hasBar ? this.#rows.reduce((sum, row) => Math.max(sum, Number(value(row))), 1) : 0;

    return (row) => {
      const made = element("td", isText ? "text" : `figure${hasBar ? " share" : ""}`,
        cell ? cell(row) : String(value(row) ?? ""));

      if (hasBar) made.style.setProperty("--share", `${100 * Number(value(row)) / most}%`);
      return made;
    };
  }

  #draw() {
    const columns = this.#columns.filter(({ title }) => title !== null);
    const cells = columns.map((column) => this.#cells(column));
    const hidden = this.#rows.length - this.#limit;
    const scrolled = this.root.firstElementChild?.scrollTop ?? 0;
    const more = () => {
      this.#limit += 5 * PAGE_ROWS;
      this.#draw();
    };

    this.#sort();
    const scroller = element("div", "scroller", element("table", {},
      element("thead", {}, element("tr", {}, ...columns.map((column) => this.#heading(column)))),
      element("tbody", {}, ...this.#rows.slice(0, this.#limit).map((row) =>
        element("tr", {}, ...cells.map((cell) => cell(row)))))),
    hidden > 0 && button("link more", more, `Show more of the other ${formatCount(hidden)}`));

    fill(this.root, scroller, element("div", "footer",
      element("span", {}, countOf(this.#rows.length, this.#noun), this.#note),
      button("link", () => this.#save(), "Save as CSV")));
    scroller.scrollTop = scrolled;
  }
}
