// One browser for all tests. WEFT_VIEWERS has each trace's address, as JSON.
import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Viewer, launch } from "./viewer.js";

export const addresses = JSON.parse(process.env.WEFT_VIEWERS);

const browser = await launch();
// A new page for each test would cost more than the test.
const page = await browser.newPage({ viewport: { width: 1024, height: 768 } });

after(() => browser.close());

/**
 * `body` is given a function that opens a trace. The test fails if the page has a fault.
 * tests/e2e/test_view_page.py finds the tests by their calls of this.
 */
export function pageTest(name, body) {
  test(name, async () => {
    const viewers = [];
    const open = async (trace, fragment = "") => {
      page.removeAllListeners();
      viewers.push(new Viewer(page, addresses[trace]));
      await page.goto(addresses[trace] + fragment);
      await viewers.at(-1).drawn();
      return viewers.at(-1);
    };

    try {
      await body(open);
    } finally {
      await page.unrouteAll();
      await page.emulateMedia({ colorScheme: "light" });
      assert.deepEqual(viewers.flatMap(({ faults }) => faults), []);
    }
  });
}

export function assertNear(actual, expected, tolerance) {
  assert.ok(Math.abs(actual - expected) <= tolerance, `${actual} is not near ${expected}`);
}
