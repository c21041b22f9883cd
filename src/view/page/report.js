// The tables of functions and of system calls.
/** @import { Options } from "./api.js" */
/** @import { Tab } from "./pane.js" */
/** @import { Column } from "./table.js" */
/** @import { FunctionRow, Report, SyscallRow } from "./types.js" */
import { ask, functionInfo } from "./api.js";
import { button, element } from "./dom.js";
import { Pane, emptyNote, scope } from "./pane.js";
import { state, trace, traceHas, update } from "./state.js";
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
      element("span", { class: "badge runnable", title: "Traced only part of the time" }, "partial"),
    row.unfinished > 0 && element("span", { class: "aside", title: "Counted up to the end of this time" },
      `${formatCount(row.unfinished)} unfinished`)),
  },
  { key: "module", title: "Module", isText: true, value: (row) => functionInfo(row.function).module },
  figure("calls", "Calls"),
  figure("total_ns", "Total", true),
  figure("self_ns", "Self", true),
  figure("min_ns", "Min"),
  figure("p50_ns", "Median"),
  figure("p99_ns", "p99"),
  figure("max_ns", "Max"),
  { key: "unfinished", title: null, value: (row) => row.unfinished },
  { key: "partial", title: null, value: (row) => row.partial },
];

/** @type {Column<SyscallRow>[]} */
const SYSCALL_COLUMNS = [
  { key: "name", title: "System call", isText: true, value: (row) => row.name },
  figure("calls", "Calls"),
  figure("errors", "Errors"),
  figure("total_ns", "Total", true),
];

/** @type {{key: string, report: Report} | null} */
let last = null;

/**
 * One answer serves both tables, whatever the search.
 * @param {Options} options
 */
async function loadReport(options) {
  const key = JSON.stringify(scope());

  if (last?.key !== key) last = { key, report: await ask("functions", scope(), options) };
  return last.report;
}

function noCalls() {
  if (trace.calls) return "No function was called in this time.";
  return `This trace has no function calls.${traceHas("samples") ? " The flame graph has its samples." : ""}`;
}

/** @returns {Tab} */
export function functionsTab() {
  const pane = new Pane();
  /** @type {Table<FunctionRow>} */
  const table = new Table("function");
  const refresh = () => {
    const { matches } = state;

    pane.load([scope(), matches && [...matches], state.theme], async (options) => {
      const { rows, omitted } = await loadReport(options);
      const shown = rows.filter((row) => !matches || matches.has(row.function));
      const note = (matches ? ", by the search" : "") +
        (omitted ? `; the ${formatCount(omitted)} lightest are left out` : "");

      if (shown.length) return [table.set(FUNCTION_COLUMNS, shown, note)];
      return [emptyNote(rows.length ? "No function in this time matches the search." : noCalls())];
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
      const { syscalls } = await loadReport(options);

      return [syscalls.length ? table.set(SYSCALL_COLUMNS, syscalls, "")
        : emptyNote("No system call was made in this time.")];
    });
  };

  return { root: pane.root, refresh, leave: () => pane.leave() };
}
