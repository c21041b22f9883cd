// Usage: node bench/view_page.mjs WEFT TRACE
//
// Starts `weft view` beside an open Chromium, with no GPU, and prints as JSON how many ms it took
// from there to the first timeline, and each zoom and pan down to single events and back.
// A time runs from the input event's own stamp to the end of the frame that shows the server's answer
// for the new window. `refined` goes on until no part of that answer is coarser than a pixel.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { launch } from "../tests/browser/viewer.js";

const VIEWPORT = { width: 1600, height: 1000 };
const NARROWEST_NS = 500;
const BROWSER_SETTLES_MS = 2000;
const TIMEOUT_MS = 120_000;

// Runs in the page, before its own scripts.
function installProbe() {
  let measure;
  // A message is handled once the frame has been painted.
  const afterFrame = (action) => {
    const { port1, port2 } = new MessageChannel();

    port1.onmessage = action;
    port2.postMessage(null);
  };
  const arm = () => {
    const before = document.querySelector("#timeline")?.dataset.drawn;

    globalThis.measured = new Promise((resolve) => (measure = { before, start: 0, resolve }));
  };

  for (const type of ["keydown", "wheel"]) {
    addEventListener(type, ({ timeStamp }) => measure && (measure.start = timeStamp), true);
  }
  new MutationObserver(([{ target }]) => {
    const { drawn, refining } = target.dataset;
    const current = measure;

    if (!current || !drawn || drawn === current.before) return;
    if (refining === "false") measure = null;
    afterFrame(() => {
      const ms = performance.now() - current.start;
      const [from, to] = drawn.split(",").map(Number);

      current.ms ??= ms;
      if (refining === "false") current.resolve({ ms: current.ms, refined: ms, window_ns: to - from });
    });
  }).observe(document, { subtree: true, attributeFilter: ["data-drawn"] });
  globalThis.arm = arm;
  arm();
}

function round(ms) {
  return Math.round(ms * 10) / 10;
}

function summarise(times) {
  const sorted = times.toSorted((a, b) => a - b);
  const at = (share) => round(sorted[Math.ceil(share * sorted.length) - 1]);

  return { count: sorted.length, median: at(0.5), p95: at(0.95), max: at(1) };
}

async function result(page) {
  const late = setTimeout(() => page.close({ reason: "the page drew nothing new" }), TIMEOUT_MS);

  return page.evaluate(() => globalThis.measured).finally(() => clearTimeout(late));
}

async function sweep(page, wholeNs) {
  const { keyboard, mouse } = page;
  const steps = [];
  const time = async (input, action) => {
    await page.evaluate(() => globalThis.arm());
    await action();
    steps.push({ input, ...await result(page) });
  };
  const zoom = async (delta) => {
    await keyboard.down("Control");
    await time("wheel zoom", () => mouse.wheel(0, delta));
    await keyboard.up("Control");
  };
  // Both at once, so that the key is a tap however slow the machine.
  const tap = (key) => Promise.all([keyboard.down(key), keyboard.up(key)]);

  await mouse.move(0.45 * VIEWPORT.width, 0.3 * VIEWPORT.height);
  do {
    await zoom(-200);
    await time("key zoom", () => tap("w"));
    await time("key pan", () => tap("d"));
    await time("wheel pan", () => mouse.wheel(steps.length % 8 < 4 ? 1000 : -1000, 0));
  } while (steps.at(-1).window_ns > NARROWEST_NS);
  // Out again about another point, so that less is in the server's cache.
  await mouse.move(0.8 * VIEWPORT.width, 0.3 * VIEWPORT.height);
  while (steps.at(-1).window_ns < wholeNs) await zoom(200);
  return steps;
}

const [weft, trace] = process.argv.slice(2);

if (!trace) {
  console.error("usage: node bench/view_page.mjs WEFT TRACE");
  process.exit(2);
}
const browser = await launch();
let server;

try {
  const page = await browser.newPage({ viewport: VIEWPORT });

  await page.addInitScript(installProbe);
  await page.waitForTimeout(BROWSER_SETTLES_MS);
  const started = Date.now();

  server = spawn(weft, ["view", "--no-open", trace], { stdio: ["ignore", "pipe", "ignore"] });
  await page.goto(String(await once(server.stdout, "data")).trim(), { waitUntil: "commit" });
  const first = await result(page);
  const beforeMs = await page.evaluate(() => performance.timeOrigin) - started;
  const steps = await sweep(page, first.window_ns);
  const inputs = [...new Set(steps.map(({ input }) => input))];

  console.log(JSON.stringify({
    first_ms: round(beforeMs + first.ms),
    first_refined_ms: round(beforeMs + first.refined),
    server_peak_kb: Number(/VmHWM:\s+(\d+)/.exec(readFileSync(`/proc/${server.pid}/status`, "utf8"))[1]),
    input_ms: summarise(steps.map(({ ms }) => ms)),
    refined_ms: summarise(steps.map(({ refined }) => refined)),
    by_input: Object.fromEntries(inputs.map((name) =>
      [name, summarise(steps.filter(({ input }) => input === name).map(({ ms }) => ms))])),
    steps: steps.map((step) => ({ ...step, ms: round(step.ms), refined: round(step.refined) })),
  }));
} finally {
  server?.kill();
  await browser.close();
}
