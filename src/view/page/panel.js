// The tabs under the timeline.
/** @import { Tab } from "./pane.js" */
import { detailsTab } from "./details.js";
import { button, byId, clamp, drag, fill, place } from "./dom.js";
import { flameTab } from "./flame.js";
import { histogramTab } from "./histogram.js";
import { functionsTab, syscallsTab } from "./report.js";
import { lengthOf, state, update, watch, whole } from "./state.js";
import { formatDuration, formatMoment } from "./text.js";
import { whyTab } from "./why.js";

const SETTLE_MS = 250; // that the window must rest before it is counted
const LEAST_HEIGHT = 34;
const LEAST_ABOVE = 220;
const KEY_STEP = 40;

/** @type {Record<string, [string, () => Tab]>} */
export const TABS = {
  functions: ["Functions", functionsTab],
  syscalls: ["System calls", syscallsTab],
  flame: ["Flame graph", flameTab],
  histogram: ["Histogram", histogramTab],
  details: ["Details", detailsTab],
  why: ["Why", whyTab],
};

function showScope() {
  const held = state.tab === "histogram" && !state.range ? state.held : null;
  const span = state.range ?? held ?? state.view;
  const length = lengthOf(span);
  const isWhole = length >= lengthOf(whole);
  const kind = state.range ? "Selected time" : isWhole ? "Whole trace"
    : held ? "Earlier window" : "Visible window";

  byId("scope").hidden = state.tab === "details" || state.tab === "why";
  fill(byId("scope"), `${kind}: ${formatDuration(length)}`,
    !isWhole && ` from ${formatMoment(span.from, length / 1000, span.to)}`,
    Boolean(state.range ?? held) &&
      button("link", () => update({ range: null, held: null }), "use the visible window"));
}

function startSplitter() {
  const panel = byId("panel");
  const splitter = byId("splitter");
  const resize = (/** @type {number} */ wanted) => {
    const height = clamp(wanted, LEAST_HEIGHT, innerHeight - LEAST_ABOVE);

    place(panel, { height });
    splitter.ariaValueNow = String(Math.round(100 * height / innerHeight));
  };

  splitter.addEventListener("pointerdown", (start) => {
    const height = panel.offsetHeight;

    drag(splitter, start, (event) => resize(height + start.clientY - event.clientY));
  });
  splitter.addEventListener("keydown", ({ key }) => {
    if (key === "ArrowUp") resize(panel.offsetHeight + KEY_STEP);
    if (key === "ArrowDown") resize(panel.offsetHeight - KEY_STEP);
  });
}

function startTabList() {
  const ids = Object.keys(TABS);
  const buttons = ids.map((id) => button({ role: "tab", id: `tab-${id}`, "aria-controls": "tab" },
    () => update({ tab: id }), TABS[id][0]));
  const mark = () => buttons.forEach((each, n) => {
    each.ariaSelected = String(ids[n] === state.tab);
    each.tabIndex = ids[n] === state.tab ? 0 : -1;
  });

  fill(byId("tabs"), ...buttons);
  byId("tabs").addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    const next = (ids.indexOf(state.tab) + (key === "ArrowLeft" ? ids.length - 1 : 1)) % ids.length;

    update({ tab: ids[next] });
    buttons[next].focus();
  });
  watch(["tab"], mark);
  mark();
}

export function startPanel() {
  const tabs = new Map(Object.entries(TABS).map(([id, [, create]]) => [id, create()]));
  const body = byId("tab");
  let timer = 0;
  const refresh = () => {
    clearTimeout(timer);
    body.ariaBusy = "false";
    tabs.get(state.tab)?.refresh();
  };
  const open = () => {
    for (const [id, tab] of tabs) {
      if (id === state.tab) fill(body, tab.root);
      else tab.leave();
    }
    body.setAttribute("aria-labelledby", `tab-${state.tab}`);
    refresh();
  };

  startSplitter();
  startTabList();
  watch(["view", "range"], () => {
    clearTimeout(timer);
    body.ariaBusy = "true";
    timer = setTimeout(refresh, SETTLE_MS);
  });
  watch(["view", "range", "held", "tab"], showScope);
  watch(["threads", "held", "function", "outermost", "event", "matches", "theme"], refresh);
  watch(["tab"], open);
  showScope();
  open();
}
