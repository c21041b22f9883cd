// The tabs under the timeline.
import assert from "node:assert/strict";
import { readFile } from "node:fs/promises";
import { assertNear, pageTest } from "./suite.js";

const HTML_NAME = "<img src=x onerror=alert(1)>";
const SLOW_BAR = /slowest (\d\d+\.\d+ ms|\S+ s)$/;

async function openHistogram(viewer, name) {
  await viewer.page.locator("#tab").getByRole("button", { name, exact: true }).click();
  await viewer.sees(".histogram h2", name);
}

// A busy machine adds slow calls of its own, so this reads every bar of 10 ms or more.
async function readSlowCalls(viewer) {
  const texts = [];

  await openHistogram(viewer, "request");
  for (const bar of await viewer.page.getByRole("button", { name: SLOW_BAR }).all()) {
    const duration = (await bar.getAttribute("aria-label")).split("slowest ")[1];
    const start = Number((await bar.getAttribute("data-slowest")).split(",")[1]);
    const { from, to, length } = await viewer.moved(() => bar.click());
    const durationNs = parseFloat(duration) * (duration.endsWith("ms") ? 1e6 : 1e9);

    assert.ok(from <= start && start < to && length < 2 * durationNs);
    await viewer.sees(".why h2", `took ${duration}`);
    assert.equal(await bar.getAttribute("aria-pressed"), "true");
    texts.push(await viewer.panel());
  }
  return texts.join("\n");
}

pageTest("the table sorts", async (open) => {
  const viewer = await open("small");
  const sortBy = (name) => viewer.page.locator("th").getByRole("button", { name }).click();

  assert.deepEqual(await viewer.column(0), ["main", "step", "worker", "parse", "lex"]);
  await sortBy("Function");
  assert.deepEqual(await viewer.column(0), ["lex", "main", "parse", "step", "worker"]);
  await sortBy("Calls");
  assert.deepEqual(await viewer.column(2), ["3", "1", "1", "1", "1"]);
  await sortBy("Calls");
  assert.deepEqual(await viewer.column(2), ["1", "1", "1", "1", "3"]);
  await sortBy("Total");
  assert.equal((await viewer.column(3))[0], "100.000 µs");
  assert.match(await viewer.tab("System calls"), /openat 1 1 4\.000 µs/);
});

pageTest("the panel is resized by its edge", async (open) => {
  const viewer = await open("small");
  const edge = async () => (await viewer.page.locator("#splitter").boundingBox()).y + 3;
  const before = await edge();

  await viewer.drag([500, before], [500, before - 40]);
  assertNear(await edge(), before - 40, 1);
  await viewer.page.locator("#splitter").press("ArrowDown");
  assertNear(await edge(), before, 1);
});

pageTest("the flame graph zooms", async (open) => {
  const viewer = await open("small", "#tab=flame&threads=0");

  await viewer.panel();
  const { x, y, width } = await viewer.page.locator(".flame canvas").boundingBox();
  const at = (share, row) => [x + share * width, y + 18 * row + 9];

  assert.match(await viewer.hover(at(0.5, 2)), /^parse total 20\.000 µs \(20\.0%\) self 15\.000 µs/);
  await viewer.page.mouse.click(...at(0.5, 2));
  assert.match(await viewer.hover(at(0.2, 3)), /^lex /);
  await viewer.page.keyboard.press("ArrowLeft");
  await viewer.sees(".flame .footer", "step: 40.000 µs");
});

pageTest("progress, errors and a dead server are said", async (open) => {
  const viewer = await open("small");
  const { page } = viewer;
  let answer = { status: 202, json: { progress: 0.4 } };

  await page.reload(); // or it may still have this flame graph, and not ask
  await viewer.drawn();
  await page.route("**/api/flame*", (route) => route.fulfill(answer));
  await page.getByRole("tab", { name: "Flame graph" }).click();
  await viewer.sees(".progress:visible", "40%");
  await viewer.moved(() => page.keyboard.press("w"));
  answer = { status: 500, json: { error: "the file has changed" } };
  await viewer.sees("#tab [role=alert]", "the file has changed");
  await page.route("**/api/**", (route) => route.abort("connectionrefused"));
  await page.keyboard.press("w");
  await viewer.sees("#failure:visible", "weft view is not answering");
  await page.goto("about:blank");
  await page.unrouteAll();
  viewer.faults = viewer.faults.filter((fault) => !fault.startsWith("Failed to load resource"));
});

let reasons;

pageTest("the histogram leads to a slow call and its cause", async (open) => {
  reasons ??= await readSlowCalls(await open("requests"));
  assert.match(reasons, /Call #500 of request .*\+\S+ m?s (running )?in request > lookup > scan_table/);
});

pageTest("slow calls name their system calls and wakers", async (open) => {
  reasons ??= await readSlowCalls(await open("requests"));
  assert.match(reasons, /Call #1000 .*blocked in request > write_log > clock_nanosleep woken by a timer/);
  assert.match(reasons,
    /Call #1500 .*blocked in request > lookup > futex woken by compactor\/\d+ in compactor > compact/);
});

pageTest("names stay text", async (open) => {
  const viewer = await open("names");
  const { page } = viewer;
  const point = await viewer.point(20000, "calls", 1);

  assert.deepEqual(await viewer.column(0), ["main", HTML_NAME, "=1+cmd|'x'", "a\\x1b[2J\\u202eb"]);
  const [download] = await Promise.all([page.waitForEvent("download"), page.click("text=Save as CSV")]);
  const lines = (await readFile(await download.path(), "utf8")).split("\n");

  assert.equal(lines[0], "name,module,calls,total_ns,self_ns,min_ns,p50_ns,p99_ns,max_ns,unfinished,partial");
  assert.match(lines[3], /^"'=1\+cmd\|'x'",libnamed\.so,1,20000,/);
  assert.match(lines[4], /^a\\x1b\[2J\\u202eb,/);

  assert.ok((await viewer.hover(point)).startsWith(HTML_NAME));
  await page.mouse.click(...point);
  await viewer.sees(".details dd", "<script>alert(2)</script>.c");
  assert.ok((await viewer.tab("Why")).includes(HTML_NAME));
  await viewer.tab("Functions");
  await openHistogram(viewer, HTML_NAME);
  await page.fill("#search", "<img");
  await viewer.sees("#suggestions li", HTML_NAME);
  await viewer.sees("#gutter .name", "<b>bold</b>");
  await viewer.sees("#notices", "<i>remark</i>");
  assert.equal(await page.title(), `${HTML_NAME}.weft – weft`);
  assert.equal(await page.locator("body img:not(h1 img), body script, body b").count(), 0);
});

pageTest("long names are shortened", async (open) => {
  const viewer = await open("templates", "#event=0,calls,0,5");
  const long = "std::vector<int, std::allocator<int> >";

  assert.deepEqual(await viewer.column(0), ["cache<…>::get<…>(…) const"]);
  assert.match(await viewer.tab("Details"), /^cache<…>::get.* full name int cache<std::pair<int, long>/);
  assert.match(await viewer.tab("Why"), /^Call #1 of cache<…>::get<…>\(…\) const took/);
  for (const [name, short] of [
    ["f<int>(int)", "f<int>(int)"],
    [`${long}::operator<<(${long}&)`, "std::vector<…>::operator<<(…)"],
    [`bool std::operator< <int>(${long} const&)`, "std::operator< <…>(…)"],
    [`${long}::operator bool() const`, "std::vector<…>::operator bool() const"],
    [`void (anonymous namespace)::run<${long} >()`, "(anonymous namespace)::run<…>()"],
    [`${long}::operator()(int) [clone .cold]`, "std::vector<…>::operator()(…) [clone .cold]"],
    ["<alloc::vec::Vec<T,A> as core::ops::drop::Drop>::drop",
      "<alloc::vec::Vec<…> as core::ops::drop::Drop>::drop"],
    [`${long}::unpaired(${long}`, `${long}::unpaired(${long}`],
  ]) {
    assert.equal(await viewer.page.evaluate(async (text) =>
      (await import(`${location.origin}/names.js`)).shortName(text), name), short);
  }
});

pageTest("the selected call's histogram counts recursion or not", async (open) => {
  const viewer = await open("templates", "#event=0,calls,0,5&tab=histogram");

  await viewer.sees(".histogram h2", "3 calls");
  await viewer.sees(".recursion", "With 2 recursive calls");
  await viewer.page.click("text=Count only the outermost");
  await viewer.sees(".histogram h2", "1 call ");
  await viewer.page.waitForURL(/outermost=1/);
  await viewer.page.reload();
  await viewer.sees(".recursion", "Without 2 recursive calls");
});

pageTest("a small window cuts off no figure and no control", async (open) => {
  const viewer = await open("templates");
  const { page } = viewer;
  const usual = page.viewportSize();

  await viewer.panel();
  await page.setViewportSize({ width: 480, height: 600 });
  const cut = await page.locator("td.figure").evaluateAll((cells) =>
    cells.filter((cell) => cell.scrollWidth > cell.clientWidth).map((cell) => cell.textContent));
  const help = await page.locator("#show-help").boundingBox();

  await page.setViewportSize(usual);
  assert.deepEqual(cut, []);
  assert.ok(help.x + help.width <= 480);
});

pageTest("samples have a table, which leads to the flame graph", async (open) => {
  const viewer = await open("samples.weft", "#tab=functions");

  assert.deepEqual(await viewer.column(0), ["main", "work", "rest"]);
  assert.deepEqual(await viewer.column(3), ["0 (0.0%)", "2 (66.7%)", "1 (33.3%)"]);
  await viewer.page.locator("#tab").getByRole("button", { name: "work" }).click();
  await viewer.sees(".flame .footer", "of cycles");
  assert.equal(await viewer.page.inputValue("#search"), "work");
});

pageTest("the flame graph says what its frames may lack", async (open) => {
  const viewer = await open("templates");

  await viewer.page.route("**/api/flame*", async (route) =>
    route.fulfill({ json: { ...await (await route.fetch()).json(), uncertainty: 2000 } }));
  assert.match(await viewer.tab("Flame graph"), /a frame may lack up to 2\.000 µs/);
  await viewer.page.unrouteAll();
});
