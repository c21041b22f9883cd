// Asks the server, and remembers the functions that its answers name.
/** @import { FunctionInfo, Routes } from "./types.js" */
import { byId, fill } from "./dom.js";
import { shortName } from "./names.js";

/**
 * @typedef {Record<string, string | number | number[] | null>} Query
 * @typedef {{signal?: AbortSignal, onProgress?: (share: number) => void}} Options
 */

const POLL_MS = 100;
const SERVER_GONE = "weft view is not answering. Start it again, and open the address it prints.";

/** @type {Map<number, FunctionInfo>} */
const functions = new Map();

/** @param {number} id */
export function functionInfo(id) {
  return functions.get(id) ?? { name: `function ${id}`, module: null, kernel: false };
}

/** @type {Map<number, string>} */
const labels = new Map();

/**
 * A function's name where room is short.
 * @param {number} id
 */
export function functionLabel(id) {
  const info = functions.get(id);

  if (info && !labels.has(id)) labels.set(id, shortName(info.name));
  return labels.get(id) ?? functionInfo(id).name;
}

/**
 * @param {string} address
 * @param {AbortSignal} [signal]
 */
async function request(address, signal) {
  try {
    const response = await fetch(address, { signal });

    return { status: response.status, body: await response.text() };
  } catch (error) {
    if (signal?.aborted) throw error;
    showFailure(new Error(SERVER_GONE));
    throw new Error(SERVER_GONE, { cause: error });
  }
}

/**
 * @param {number} status
 * @param {string} body
 */
function parse(status, body) {
  try {
    return JSON.parse(body);
  } catch {
    throw new Error(`The server's answer, with status ${status}, is not JSON.`);
  }
}

/**
 * Asks again for as long as the server is working on it.
 * @template {keyof Routes} Route
 * @param {Route} route
 * @param {Query} query
 * @param {Options} options
 * @returns {Promise<Routes[Route]>}
 */
export async function ask(route, query = {}, { signal, onProgress } = {}) {
  const parameters = new URLSearchParams();

  for (const [name, value] of Object.entries(query)) {
    if (value !== null) parameters.set(name, String(value));
  }
  for (;;) {
    const { status, body } = await request(`/api/${route}?${parameters}`, signal);
    const answer = parse(status, body);

    signal?.throwIfAborted();
    if (status >= 400) throw new Error(answer.error ?? `The server answered ${status}.`);
    if (status !== 202) {
      for (const [id, info] of Object.entries(answer.functions ?? {})) functions.set(+id, info);
      return answer;
    }
    onProgress?.(answer.progress ?? 0);
    await new Promise((resolve) => setTimeout(resolve, POLL_MS));
  }
}

/** @param {unknown} error */
export function messageOf(error) {
  return (error instanceof Error ? error.message : String(error)).replaceAll("\n", "; ");
}

/**
 * Says it across the top of the page, unless the question had been withdrawn.
 * @param {unknown} error
 */
export function showFailure(error) {
  if (error instanceof DOMException && error.name === "AbortError") return;
  fill(byId("failure-text"), messageOf(error));
  byId("failure").hidden = false;
}

/** Lets one question at a time be open: each new one withdraws the last. */
export class Newest {
  #open = new AbortController();

  begin() {
    this.#open.abort();
    this.#open = new AbortController();
    return this.#open.signal;
  }
}
