// Says what the trace is, and what it lacks.
/** @import { Trace } from "./types.js" */
import { ask, showFailure } from "./api.js";
import { byId, element, fill, find } from "./dom.js";
import { lengthOf, state, trace, update, watch, whole } from "./state.js";
import { countOf, formatCount, formatDuration, printable } from "./text.js";

const RECHECK_MS = 300;

let shownNotices = "";
let recheckTimer = 0;

/** @param {Trace} trace */
function lacks(trace) {
  const { damage, lost, gaps, skipped_functions: skipped, partial_functions: partial } = trace;

  return [
    trace.grown && "the file has grown; start weft view again to see the rest",
    damage ?? (!trace.complete && "the recording was cut off"),
    lost > 0 && `${trace.unmeasured_gaps ? "at least " : ""}${countOf(lost, "event")} lost`,
    gaps > 0 && countOf(gaps, "gap"),
    skipped > 0 && `${countOf(skipped, "function")} not traced`,
    partial > 0 && `${countOf(partial, "function")} traced only part of the time`,
  ].filter((words) => words !== false);
}

/** @param {Trace} trace */
function showNotices(trace) {
  const missing = lacks(trace);
  const { remarks } = trace;
  const notices = byId("notices");
  const isHarmed = !trace.complete || trace.lost > 0 || trace.gaps > 0;
  const key = JSON.stringify([missing, remarks]);

  if (key === shownNotices) return;
  shownNotices = key;
  notices.hidden = !missing.length && !remarks.length;
  // Nearly every program has a few functions that are skipped, such as _start.
  notices.classList.toggle("warning", isHarmed || trace.partial_functions > 0);
  notices.classList.toggle("harmed", isHarmed);
  fill(byId("notice-summary"),
    element("strong", {}, isHarmed ? "This trace is incomplete: " : "Note: "),
    missing.length ? missing.join(" · ") : remarks[0] ?? "",
    remarks.length > (missing.length ? 0 : 1) &&
      element("span", "muted", ` (${countOf(remarks.length, "remark")})`));
  fill(byId("remarks"), ...[...missing, ...remarks].map((remark) => element("li", {}, remark)),
    element("li", "muted", "weft info has the whole account."));
}

/** The server learns of damage only as it reads, so this follows each reading and drawing. */
export function recheckNotices() {
  clearTimeout(recheckTimer);
  recheckTimer = setTimeout(() => ask("trace").then(showNotices, showFailure), RECHECK_MS);
}

function showThreadChoice() {
  const chip = byId("all-threads");

  chip.hidden = !state.threads;
  fill(chip, `${formatCount(state.threads?.length ?? 0)} of ${countOf(trace.threads.length, "thread")}`);
}

export function startHeader() {
  const file = trace.path.slice(trace.path.lastIndexOf("/") + 1);
  const help = find("help", HTMLDialogElement);

  document.title = printable(`${file} – weft`);
  fill(byId("command"), trace.command || file);
  byId("command").title =
    [trace.command, trace.path, trace.host, trace.kernel].map((line) => printable(line ?? ""))
      .filter(Boolean).join("\n");
  fill(byId("facts"), [
    formatDuration(trace.events ? lengthOf(whole) : 0),
    countOf(trace.events, "event"),
    countOf(trace.calls, "call"),
    countOf(trace.threads.length, "thread"),
  ].join(" · "));
  showNotices(trace);
  watch(["threads"], showThreadChoice);
  byId("all-threads").addEventListener("click", () => update({ threads: null }));
  byId("show-help").addEventListener("click", () => help.showModal());
  help.addEventListener("click", ({ target }) => target === help && help.close());
}
