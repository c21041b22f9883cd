// The tables of functions and of system calls.
/** @import { Options } from "./api.js" */
/** @import { Tab } from "./pane.js" */
/** @import { Column } from "./table.js" */
/** @import { FunctionRow, Report, SampleRow, Samples, SyscallRow } from "./types.js" */
import { ask, functionInfo, functionLabel } from "./api.js";
import { button, element } from "./dom.js";
import { Pane, emptyNote, scope } from "./pane.js";
import { state, trace, traceHas, update } from "./state.js";
import { Table } from "./table.js";
import { countOf, formatCount, formatDuration } from "./text.js";
import { functionPaint } from "./theme.js";

const LONGEST_SEARCH = 250;

/**
 * A function's name, which leads to its histogram, or if it was only sampled, to the flame graph.
 * @param {number} id
 */
export function functionLink(id) {
  const info = functionInfo(id);
  const swatch = element("i", "swatch");
  const follow = () => update(trace.calls ? { function: id, held: null, tab: "histogram" }
    : { search: info.name.slice(0, LONGEST_SEARCH), tab: "flame" });

  swatch.style.background = functionPaint(info).css;
  return button({ class: "function", title: info.name }, follow, swatch, functionLabel(id));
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

/** @type {Column<{function: number}>} */
const NAME_COLUMN = {
  key: "name",
  title: "Function",
  isText: true,
  value: (row) => functionInfo(row.function).name,
  cell: (row) => functionLink(row.function),
};

/** @type {Column<{function: number}>} */
const MODULE_COLUMN =
  { key: "module", title: "Module", isText: true, value: (row) => functionInfo(row.function).module };

/** @type {Column<FunctionRow>[]} */
const FUNCTION_COLUMNS = [
  {
    ...NAME_COLUMN,
    cell: (row) => element("span", "named", functionLink(row.function), row.partial &&
      element("span", { class: "badge runnable", title: "Traced only part of the time" }, "partial"),
    row.unfinished > 0 && element("span", { class: "aside", title: "Counted up to the end of this time" },
      `${formatCount(row.unfinished)} unfinished`)),
  },
  MODULE_COLUMN,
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

/**
 * @param {Samples} samples
 * @returns {Column<SampleRow>[]}
 */
function sampleColumns({ total }) {
  /** @type {(key: "samples" | "self_samples", title: string) => Column<SampleRow>} */
  const share = (key, title) => ({
    ...figure(key, title, true),
    cell: (row) => `${formatCount(row[key])} (${(100 * row[key] / total).toFixed(1)}%)`,
  });

  return [NAME_COLUMN, MODULE_COLUMN, share("samples", "Samples"), share("self_samples", "Self")];
}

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

/**
 * The rows that the search matches.
 * @template {{function: number}} Row
 * @param {Table<Row>} table
 * @param {Column<Row>[]} columns
 * @param {{rows: Row[], omitted: number}} answer
 * @param {string} remark
 */
function matchingRows(table, columns, { rows, omitted }, remark) {
  const { matches } = state;
  const shown = rows.filter((row) => !matches || matches.has(row.function));
  const note = (matches ? ", by the search" : "") +
    (omitted ? `; the ${formatCount(omitted)} lightest are left out` : "") + remark;

  return shown.length ? table.set(columns, shown, note)
    : emptyNote("No function in this time matches the search.");
}

/** @returns {Tab} */
export function functionsTab() {
  const pane = new Pane();
  /** @type {Table<FunctionRow>} */
  const table = new Table("function");
  /** @type {Table<SampleRow>} */
  const sampleTable = new Table("function");
  const refresh = () => {
    const { matches } = state;

    pane.load([scope(), matches && [...matches], state.theme], async (options) => {
      const report = await loadReport(options);
      const { rows, samples } = report;

      if (samples?.rows.length) {
        return [matchingRows(sampleTable, sampleColumns(samples), samples,
          ` · ${countOf(samples.total, "sample")} of ${samples.counter}`)];
      }
      if (rows.length) {
        return [matchingRows(table, FUNCTION_COLUMNS, report, rows.some((row) => row.unfinished)
          ? " · an unfinished call counts only up to the end of this time" : "")];
      }
      return [emptyNote(samples ? "No sample lies in this time."
        : trace.calls ? "No function was called in this time." : "This trace has no function calls.")];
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
