// Moving, selecting and searching, on the trace that test_view_page.py calls `small`.
import assert from "node:assert/strict";
import { assertNear, pageTest } from "./suite.js";

pageTest("gaps and what else is lacking are shown", async (open) => {
  const viewer = await open("gaps");
  const gap = await viewer.point(50000, "calls", 1);
  const [red, green] = await viewer.pixel(gap);

  assert.ok(red > 2 * green);
  assert.match(await viewer.hover(gap), /Gap 7 events lost/);
  assert.match(await viewer.hover(await viewer.point(72000, "calls", 1)), /waited for weft 5\.000 µs/);
  await viewer.sees("#notices.warning", "7 events lost · 1 gap");
  await viewer.page.click("#notice-summary");
  await viewer.sees("#remarks li", "a remark");
});

pageTest("keys zoom at the pointer and pan", async (open) => {
  const viewer = await open("small", "#from=20000&to=60000");
  const { keyboard, mouse } = viewer.page;
  const pointer = await viewer.point(30000);

  await mouse.move(...pointer);
  const closer = await viewer.moved(() => keyboard.press("w"));

  assert.ok(closer.length < 40000);
  assertNear(closer.from + closer.length / 4, 30000, 100);
  const right = await viewer.moved(() => keyboard.press("d"));

  assert.ok(right.from > closer.from);
  assertNear(right.length, closer.length, 2);
  assert.ok((await viewer.moved(() => keyboard.press("a"))).from < right.from);

  // A key that is held goes on until the window is the whole trace.
  await keyboard.down("s");
  await viewer.page.waitForFunction(() => document.querySelector("#scope").innerText.includes("Whole"));
  await keyboard.up("s");
  assertNear((await viewer.drawn()).length, 100000, 1);
});

pageTest("the wheel and drags move the window", async (open) => {
  const viewer = await open("small", "#from=20000&to=60000");
  const { keyboard, mouse } = viewer.page;
  const [start, end] = [await viewer.point(50000), await viewer.point(40000)];

  await keyboard.down("Shift");
  assertNear((await viewer.moved(() => viewer.drag(start, end))).from, 30000, 100);
  await keyboard.up("Shift");
  assertNear((await viewer.moved(() => mouse.wheel(end[0] - start[0], 0))).from, 20000, 200);
  await keyboard.down("Control");
  const closer = await viewer.moved(() => mouse.wheel(0, -200));

  await keyboard.up("Control");
  assert.ok(closer.length < 30000);
  assertNear(closer.from + closer.length / 2, 40000, 200);

  const { x, y, width } = await viewer.page.locator("#overview").boundingBox();
  const at = (time) => [x + width * time / 100000, y + 20];
  const brushed = await viewer.moved(() => viewer.drag(at(40000), at(70000)));

  assertNear(brushed.from, closer.from + 30000, 300);
  assertNear(brushed.length, closer.length, 2);
});

pageTest("a dragged time is counted, fitted and cleared", async (open) => {
  const viewer = await open("small");

  await viewer.drag(await viewer.point(55000), await viewer.point(95000));
  assert.deepEqual(await viewer.column(0), ["main", "step"]);
  assert.ok(await viewer.page.locator("#notices").isHidden());
  const fitted = await viewer.moved(() => viewer.page.keyboard.press("f"));

  assert.ok(fitted.from > 45000 && fitted.from < 55000 && fitted.to > 95000);
  await viewer.sees("#scope", "Selected time");
  await viewer.page.keyboard.press("Escape");
  await viewer.sees("#scope", "Visible window");
});

pageTest("events have tooltips and details", async (open) => {
  const viewer = await open("small");
  const lex = await viewer.point(17000, "calls", 2);
  const failed = await viewer.point(43000, "system calls");

  assert.equal(await viewer.hover(lex), "lex 5.000 µs app");
  await viewer.page.mouse.click(...lex);
  await viewer.sees(".details h2", "lex");
  assert.match(await viewer.panel(), /duration 5\.000 µs.*lexer\.c:7.*parse main/);
  assert.match(await viewer.hover(failed), /^openat 4\.000 µs failed/);
  await viewer.page.mouse.click(...failed);
  await viewer.sees(".details dd", "ENOENT");
  assert.match(await viewer.hover(await viewer.point(35000, "marks")), /halfway/);
});

pageTest("search dims the rest and steps through the calls", async (open) => {
  const viewer = await open("small");
  const { keyboard } = viewer.page;
  const points = [await viewer.point(28000, "calls", 1), await viewer.point(85000, "calls", 1)];
  const colours = () => Promise.all(points.map((point) => viewer.pixel(point)));
  const [parse, step] = await colours();

  await keyboard.press("/");
  await keyboard.type("ste");
  await viewer.sees("#search-status", "1 function");
  for (const [key, start] of [["Enter", "013"], ["Enter", "040"], ["Enter", "060"],
    ["Shift+Enter", "040"]]) {
    await keyboard.press(key);
    await viewer.sees(".details dd", `0.000 ${start} 000 s`);
  }
  const [dimmed, kept] = await colours();

  assert.notDeepEqual(dimmed, parse);
  assert.deepEqual(kept, step);
});

pageTest("the theme follows the system until it is switched", async (open) => {
  const viewer = await open("small");
  const { page } = viewer;
  const point = await viewer.point(85000);
  const brightness = async (theme) => {
    await page.waitForSelector(`html[data-theme=${theme}]`);
    await page.evaluate(() => new Promise(requestAnimationFrame));
    return (await viewer.pixel(point)).reduce((sum, part) => sum + part);
  };
  const light = await brightness("light");

  await page.emulateMedia({ colorScheme: "dark" });
  assert.ok(await brightness("dark") < light - 100);
  await page.click("#theme");
  await page.reload();
  await viewer.drawn();
  assert.equal(await brightness("light"), light);
  await page.click("#theme");
  await page.emulateMedia({ colorScheme: "light" });
  assert.equal(await brightness("light"), light);
  await page.keyboard.press("?");
  await viewer.sees("dialog[open]", "zoom at the pointer");
  await page.keyboard.press("Escape");
});

pageTest("the address restores the view", async (open) => {
  const viewer = await open("small", "#from=10000&to=70000&threads=0");
  const { page } = viewer;

  await page.mouse.click(...await viewer.point(48000, "calls", 1));
  await page.locator(".details").getByRole("button", { name: "Histogram" }).click();
  await viewer.drag(await viewer.point(20000), await viewer.point(55000));
  await page.fill("#search", "step");
  await page.waitForURL(/search=step/);
  const before = await viewer.panel();

  assert.doesNotMatch(page.url(), /token/);
  await page.reload();
  assert.deepEqual(await viewer.drawn(), { from: 10000, to: 70000, length: 60000 });
  await viewer.sees(".why", "of step took 10.000 µs");
  assert.equal(await viewer.panel(), before);
  await viewer.sees("#scope", "Selected time");
  await viewer.sees("#all-threads", "1 of 2 threads");
  assert.equal(await page.inputValue("#search"), "step");
});

pageTest("garbage in the address is ignored", async (open) => {
  const viewer = await open("small",
    "#from=9e99&to=-4&threads=7,x&range=5,1&event=0,__proto__,0,1&tab=constructor&function=%&held=,");

  assertNear((await viewer.drawn()).length, 100000, 1);
  assert.ok((await viewer.column(0)).includes("worker"));
  assert.equal((await viewer.moved(() => viewer.page.evaluate(() => {
    location.hash = "from=500&to=900";
  }))).from, 500);
});
