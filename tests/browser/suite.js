// One browser and one page for all tests. WEFT_VIEWERS has each trace's address, as JSON.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Viewer, launch } from "./viewer.js";

export const addresses = JSON.parse(process.env.WEFT_VIEWERS);

const browser = await launch();
const page = await browser.newPage({ viewport: { width: 1024, height: 768 } });
const viewer = new Viewer(page, Object.values(addresses));

after(() => browser.close());

// Loading costs more than most tests, so a trace that is open already is reset by its address.
async function open(trace, fragment = "#") {
  if (new URL(page.url()).origin === new URL(addresses[trace]).origin) {
    await page.evaluate((hash) => new Promise((resolve) => {
      document.activeElement.blur();
      addEventListener("hashchange", () => resolve(), { once: true });
      location.hash = `${hash}&reset=${performance.now()}`;
    }), fragment);
  } else {
    await page.goto(addresses[trace] + fragment);
  }
  await viewer.drawn();
  return viewer;
}

/**
 * `body` is given a function that opens a trace. The test fails if the page has a fault.
 * tests/e2e/test_view_page.py finds the tests by their calls of this.
 */
export function pageTest(name, body) {
  test(name, async () => {
    viewer.faults = [];
    try {
      await body(open);
    } catch (error) {
      await page.unrouteAll();
      await page.goto("about:blank");
      throw Object.assign(error, { faults: viewer.faults });
    }
    assert.deepEqual(viewer.faults, []);
  });
}

export function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not near ${expected}`);
}
