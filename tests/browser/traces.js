// Every kind and shape of trace.
import assert from "node:assert/strict";
import { addresses, pageTest } from "./suite.js";

pageTest("thousands of threads are asked for as they come into sight", async (open) => {
  const viewer = await open("crowd");
  const { page } = viewer;
  const asked = [];
  const note = (request) => {
    const { pathname, searchParams } = new URL(request.url());

    if (pathname === "/api/timeline") asked.push(searchParams.get("threads").split(",").length);
  };

  page.on("request", note);
  await page.keyboard.press("End");
  await viewer.sees("#gutter .number", "2999");
  await viewer.drawn();
  assert.ok(asked.length > 0 && Math.max(...asked) <= 32, `asked for ${asked}`);
  assert.ok(await page.locator("#gutter .heading").count() < 20);
  await page.fill("#thread-filter", "1234");
  await viewer.sees("#gutter .thread .number", "1234");
  assert.match(await viewer.hover(await viewer.point(3000)), /^work /);
  await page.locator("#gutter .thread .fold").click();
  await page.locator("#gutter .lane").waitFor({ state: "detached" });
  await page.fill("#thread-filter", "");
  page.removeListener("request", note);
});

pageTest("a very deep stack scrolls", async (open) => {
  const viewer = await open("crowd", "#threads=0");
  const { page } = viewer;

  await page.mouse.move(500, 300);
  await page.mouse.wheel(0, 5000);
  await page.getByRole("button", { name: "show 2,937 deeper levels" }).click();
  await viewer.drawn();
  await page.mouse.wheel(0, 100000);
  await viewer.sees("#gutter .lane", /from depth 29\d\d/);
  await viewer.drawn();
  const [x, y] = await viewer.point(5000, "kernel calls");

  assert.match(await viewer.hover([x, y]), /^vfs_write /);
  assert.match(await viewer.hover([x, y - 20]), /^bottom /);
});

pageTest("every kind of trace opens in every tab", async (open) => {
  for (const trace of Object.keys(addresses).filter((name) => name.endsWith(".weft"))) {
    const viewer = await open(trace);

    for (const tab of ["Functions", "System calls", "Flame graph"]) {
      assert.doesNotMatch(await viewer.tab(tab), /^$|undefined|NaN/, `${trace}: ${tab}`);
    }
    assert.equal(await viewer.page.locator("#failure:visible, #tab .error").count(), 0, trace);
    if (trace === "v1.weft") await viewer.sees("#notices.warning", /at least 7 .* 1 function not traced/);
    if (trace === "cut-off.weft") await viewer.sees("#notices.warning", "incomplete");
    if (trace === "samples.weft") await viewer.sees(".flame .footer", "3 samples");
    if (trace === "empty.weft") await viewer.sees("#no-threads", "no events");
  }
});

pageTest("damage that only drawing meets reaches the banner", async (open) => {
  const unread = await (await fetch(addresses.damaged.replace("/?", "/api/trace?"))).json();
  const viewer = await open("damaged", "#tab=details");

  assert.ok(unread.complete);
  await viewer.sees("#notices.harmed", "checksum is wrong");
  const lost = await viewer.page.evaluate(async () =>
    (await (await fetch("/api/timeline")).json()).threads[0].losses);

  // The hatching covers the lost call, and not only its start.
  assert.deepEqual(lost, [210, 10]);
  await viewer.moved(() => open("damaged", "#tab=details&from=200&to=230"));
  const [x, y] = await viewer.point(216, "calls", 1);
  const stripe = await Promise.all([0, 1, 2, 3, 4, 5, 6, 7].map((step) => viewer.pixel([x + step, y])));

  assert.ok(stripe.some(([red, green]) => red > 2 * green));
});

pageTest("an arrow leads from the waker to the woken", async (open) => {
  const viewer = await open("waking");
  const [x, y] = await viewer.point(50000);
  // Under the woken thread's only row of calls, nothing else but the grid is drawn.
  const inked = async () => {
    const [clear, ...near] = await Promise.all([20, -2, -3, -4, -5, -6, -7, -8]
      .map((offset) => viewer.pixel([x + offset, y + 13])));

    return near.some((pixel) => String(pixel) !== String(clear));
  };

  assert.ok(await inked());
  assert.match(await viewer.hover([x, y - 21]), /^Woken by thread-101/);
  await viewer.page.mouse.click(x, y - 21);
  await viewer.page.click("text=Go to the waker");
  await viewer.sees(".details dd", /^thread-101\/101$/);
  await open("waking", "#threads=0");
  await viewer.page.locator("#gutter .number", { hasText: "101" }).waitFor({ state: "detached" });
  await viewer.page.evaluate(() => new Promise(requestAnimationFrame));
  assert.ok(!await inked());
});
