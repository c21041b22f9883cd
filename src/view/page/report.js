// The tables of functions and of system calls.
/** @import { Tab } from "./pane.js" */
/** @import { Column } from "./table.js" */
/** @import { FunctionRow, SyscallRow } from "./types.js" */
import { ask, functionInfo } from "./api.js";
import { button, element } from "./dom.js";
import { Pane, emptyNote, scope } from "./pane.js";
import { state, trace, update } from "./state.js";
import { Table } from "./table.js";
import { formatCount, formatDuration } from "./text.js";
import { functionPaint } from "./theme.js";

/**
 * A function's name, which leads to its histogram.
 * @param {number} id
 */
export function functionLink(id) {
  const info = functionInfo(id);
  const swatch = element("i", "swatch");

  swatch.style.background = functionPaint(info).css;
  return button({ class: "function", title: info.name },
    () => update({ function: id, held: null, tab: "histogram" }), swatch, info.name);
}

/**
 * @template {string} Key
 * @param {Key} key
 * @param {string} title
 * @returns {Column<Record<Key, number | null>>}
 */
function figure(key, title, hasBar = false) {
  const format = key.endsWith("_ns") ? formatDuration : formatCount;

  return { key, title, hasBar, value: (row) => row[key], cell: (row) => format(row[key]) };
}

/** @type {Column<FunctionRow>[]} */
const FUNCTION_COLUMNS = [
  {
    key: "name",
    title: "Function",
    isText: true,
    value: (row) => functionInfo(row.function).name,
    cell: (row) => element("span", "named", functionLink(row.function), row.partial &&
      element("span", { class: "badge runnable", title: "Traced only part of the time" }, "partial")),
  },
  { key: "module", title: "Module", isText: true, value: (row) => functionInfo(row.function).module },
  figure("calls", "Calls"),
  figure("total_ns", "Total", true),
  figure("self_ns", "Self", true),
  figure("min_ns", "Min"),
  figure("p50_ns", "Median"),
  figure("p99_ns", "p99"),
  figure("max_ns", "Max"),
  { key: "partial", title: null, value: (row) => row.partial },
];

/** @type {Column<SyscallRow>[]} */
const SYSCALL_COLUMNS = [
  { key: "name", title: "System call", isText: true, value: (row) => row.name },
  figure("calls", "Calls"),
  figure("errors", "Errors"),
  figure("total_ns", "Total", true),
];

/** @param {string} track */
function traceHas(track) {
  return trace.threads.some(({ tracks }) => tracks.includes(track));
}

/** @returns {Tab} */
export function functionsTab() {
  const pane = new Pane();
  /** @type {Table<FunctionRow>} */
  const table = new Table("function");
  const refresh = () => {
    const { matches } = state;

    pane.load([scope(), matches && [...matches], state.theme], async (options) => {
      const { rows, omitted } = await ask("functions", scope(), options);
      const shown = rows.filter((row) => !matches || matches.has(row.function));
      const note = (matches ? ", by the search" : "") +
        (omitted ? `; the ${formatCount(omitted)} lightest are left out` : "");

      if (shown.length) return [table.set(FUNCTION_COLUMNS, shown, note)];
      if (rows.length) return [emptyNote("No function in this time matches the search.")];
      return [emptyNote(trace.calls ? "No function was called in this time."
        : "This trace has no function calls.")];
    });
  };

  return { root: pane.root, refresh, leave: () => pane.leave() };
}

/** @returns {Tab} */
export function syscallsTab() {
  const pane = new Pane();
  /** @type {Table<SyscallRow>} */
  const table = new Table("system call");
  const refresh = () => {
    if (!traceHas("syscalls")) {
      pane.show(emptyNote("This trace has no system calls. ",
        element("code", {}, "sudo weft record"), " takes them."));
      return;
    }
    pane.load(scope(), async (options) => {
      const { syscalls } = await ask("functions", scope(), options);

      return [syscalls.length ? table.set(SYSCALL_COLUMNS, syscalls, "")
        : emptyNote("No system call was made in this time.")];
    });
  };

  return { root: pane.root, refresh, leave: () => pane.leave() };
}
