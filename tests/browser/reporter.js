// For node:test: a line of JSON for each test, which tests/e2e/test_view_page.py reads.
import { inspect } from "node:util";

export default async function* report(events) {
  for await (const { type, data } of events) {
    if (type !== "test:pass" && type !== "test:fail") continue;
    const { error } = data.details;
    const failure = error ? inspect(error.cause ?? error) : null;

    yield `${JSON.stringify({ name: data.name, skipped: Boolean(data.skip), failure })}\n`;
  }
}
