// Drives the page in Chromium, for the tests and the benchmark.
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const NAMES = ["chromium", "chromium-browser", "google-chrome"];

export function launch() {
  const executablePath = NAMES
    .flatMap((name) => process.env.PATH.split(delimiter).map((folder) => join(folder, name)))
    .find((path) => existsSync(path));

  if (!executablePath) throw new Error(`none of ${NAMES.join(", ")} is on PATH`);
  return chromium.launch({
    executablePath,
    args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
      "--disable-component-update", "--disable-sync"],
  });
}

/** One open page. `faults` has its errors, dialogs and requests to any but the given servers. */
export class Viewer {
  faults = [];

  constructor(page, addresses) {
    const origins = addresses.map((address) => new URL(address).origin);

    this.page = page;
    page.on("pageerror", (error) => this.faults.push(error.stack));
    page.on("dialog", (dialog) => this.faults.push(`dialog: ${dialog.message()}`));
    page.on("console", (message) => message.type() === "error" && this.faults.push(message.text()));
    page.on("request", (request) => {
      if (!origins.includes(new URL(request.url()).origin)) this.faults.push(`request: ${request.url()}`);
    });
  }

  /** Waits for a drawing of fresh data, and gives its window. */
  async drawn() {
    const timeline = this.page.locator("#timeline[data-drawn][data-refining=false]");
    const [from, to] = (await timeline.getAttribute("data-drawn")).split(",").map(Number);

    return { from, to, length: to - from };
  }

  /** Does something that moves the window, and gives the new one. */
  async moved(action) {
    const { from, to } = await this.drawn();

    await action();
    await this.page.waitForSelector(`#timeline[data-drawn]:not([data-drawn="${from},${to}"])`);
    return this.drawn();
  }

  /** Waits for the panel's answer, and gives its text. */
  async panel() {
    await this.page.waitForFunction(() => !document.querySelector("#panel [aria-busy=true]"));
    return (await this.page.locator("#tab").innerText()).replace(/\s+/g, " ");
  }

  async tab(name) {
    await this.page.getByRole("tab", { name }).click();
    return this.panel();
  }

  async column(index) {
    await this.panel();
    return this.page.locator(index ? `#tab td:nth-child(${index + 1})` : "#tab td .function")
      .allInnerTexts();
  }

  /** Where a time is on the screen, in a row of the first lane of that name. */
  async point(time, lane = "calls", row = 0) {
    const { from, length } = await this.drawn();
    const tracks = await this.page.locator("#tracks").boundingBox();
    const label = await this.page.locator("#gutter").getByText(lane, { exact: true }).first().boundingBox();

    return [tracks.x + (time - from) / length * tracks.width, label.y + (row + 0.5) * label.height];
  }

  /** The red, green, blue and opacity that the timeline has at a point of the screen. */
  pixel([x, y]) {
    return this.page.locator("#tracks").evaluate((canvas, [x, y]) => {
      const { left, top } = canvas.getBoundingClientRect();
      const copy = new OffscreenCanvas(1, 1).getContext("2d");

      copy.drawImage(canvas, Math.round((left - x) * devicePixelRatio),
        Math.round((top - y) * devicePixelRatio));
      return [...copy.getImageData(0, 0, 1, 1).data];
    }, [x, y]);
  }

  async hover(point) {
    await this.page.mouse.move(...point);
    return (await this.page.locator("#tooltip:visible").innerText()).replace(/\s+/g, " ");
  }

  async drag(from, to) {
    await this.page.mouse.move(...from);
    await this.page.mouse.down();
    await this.page.mouse.move(...to, { steps: 2 });
    await this.page.mouse.up();
  }

  /** Waits until an element has the text. */
  async sees(selector, text) {
    await this.page.locator(selector, { hasText: text }).first().waitFor();
  }
}
