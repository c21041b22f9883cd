// Builds elements. Every string becomes a text node, so nothing from a trace is ever markup.
import { printable } from "./text.js";

/** @typedef {Node | string | null | false} Child */

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function fill(parent, ...children) {
  parent.replaceChildren(...children
    .filter((child) => child !== null && child !== false)
    .map((child) => (typeof child === "string" ? printable(child) : child)));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Record<string, string>} attributes or only the class
 * @param {Child[]} children
 */
export function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  const all = typeof attributes === "string" ? { class: attributes } : attributes;

  for (const [name, value] of Object.entries(all)) made.setAttribute(name, printable(value));
  fill(made, ...children);
  return made;
}

/**
 * @param {string | Record<string, string>} attributes
 * @param {() => void} action
 * @param {Child[]} children
 */
export function button(attributes, action, ...children) {
  const made = element("button", attributes, ...children);

  made.addEventListener("click", action);
  return made;
}

/**
 * @template {HTMLElement} Kind
 * @param {string} id
 * @param {new () => Kind} kind
 */
export function find(id, kind) {
  const found = document.getElementById(id);

  if (!(found instanceof kind)) throw new Error(`the page has no #${id}`);
  return found;
}

/** @param {string} id */
export function byId(id) {
  return find(id, HTMLElement);
}

/**
 * @param {HTMLElement} target
 * @param {Partial<Record<"left" | "top" | "width" | "height", number>>} box
 */
export function place(target, box, unit = "px") {
  for (const [side, size] of Object.entries(box)) target.style.setProperty(side, size + unit);
}

/**
 * Follows the pointer that went down in `start` until it is released.
 * @param {HTMLElement} target
 * @param {PointerEvent} start
 * @param {(event: PointerEvent) => void} move
 * @param {(event: PointerEvent) => void} [release]
 */
export function drag(target, start, move, release) {
  const listening = new AbortController();
  const { signal } = listening;

  target.setPointerCapture(start.pointerId);
  target.addEventListener("pointermove", move, { signal });
  target.addEventListener("pointerup", (event) => release?.(event), { signal });
  target.addEventListener("lostpointercapture", () => listening.abort(), { signal });
}

/**
 * @param {number} value
 * @param {number} least wins if the two cross
 * @param {number} most
 */
export function clamp(value, least, most) {
  return Math.max(least, Math.min(most, value));
}
