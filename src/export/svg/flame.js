// Zoom and search for an exported flame graph. Names reach it only as the text of elements.
"use strict";

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const LEAST_LABELLED_WIDTH = 24;
const SEARCH_BOX = { x: -220, y: 9, width: 220, height: 26 };

/**
 * @typedef {object} Frame
 * @property {Element} element
 * @property {string} name
 * @property {number} start
 * @property {number} end
 * @property {number} y
 */

/**
 * @param {Element} parent
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 */
function add(parent, tag, attributes) {
  const element = document.createElementNS(SVG, tag);
  for (const [name, value] of Object.entries(attributes)) {
    element.setAttribute(name, String(value));
  }
  return parent.appendChild(element);
}

/**
 * @param {Element} element
 * @returns {Frame}
 */
function readFrame(element) {
  const start = Number(element.getAttribute("data-start"));
  const [name] = (element.querySelector("title")?.textContent ?? "").split("\n");
  const end = start + Number(element.getAttribute("data-total"));
  return { element, name, start, end, y: Number(element.getAttribute("y")) };
}

/**
 * @param {Frame} frame
 * @param {boolean} fits
 */
function setLabel(frame, fits) {
  const label = frame.element.querySelector("text");
  if (!fits) {
    label?.remove();
  } else if (!label) {
    add(frame.element, "text", { x: 4, y: 12.5 }).textContent = frame.name;
  }
}

/**
 * @param {Frame[]} frames
 * @param {Frame} target
 */
function zoom(frames, target) {
  const span = target.end - target.start;
  const pixels = document.documentElement.getBoundingClientRect().width;
  for (const frame of frames) {
    const start = Math.max(frame.start, target.start);
    const share = (Math.min(frame.end, target.end) - start) / span;
    frame.element.setAttribute("display", share > 0 ? "inline" : "none");
    if (share > 0) {
      frame.element.setAttribute("x", `${(100 * (start - target.start)) / span}%`);
      frame.element.setAttribute("width", `${100 * share}%`);
      frame.element.classList.toggle("caller", frame.y < target.y);
      setLabel(frame, share * pixels >= LEAST_LABELLED_WIDTH);
    }
  }
}

/**
 * Marks the frames whose names hold the text, and returns what to say of them.
 * @param {Frame[]} frames the root first
 * @param {string} text
 */
function search([root, ...frames], text) {
  const wanted = text.toLowerCase();
  const matches = [];
  for (const frame of frames) {
    const isMatch = wanted !== "" && frame.name.toLowerCase().includes(wanted);
    frame.element.classList.toggle("match", isMatch);
    if (isMatch) {
      matches.push(frame);
    }
  }
  // A match beneath another adds nothing.
  let covered = 0;
  let reached = 0;
  for (const { start, end } of matches.sort((a, b) => a.start - b.start)) {
    covered += Math.max(0, end - Math.max(start, reached));
    reached = Math.max(reached, end);
  }
  const share = ((100 * covered) / root.end).toFixed(2);
  return wanted
    ? `Matches among the drawn frames: ${matches.length}, with ${share}% of the total`
    : "Click to zoom, / to search, Esc to reset";
}

/**
 * @param {Element} graph
 * @param {Element} heading
 */
function addControls(graph, heading) {
  const frames = Array.from(graph.children, readFrame);
  const corner = add(heading, "svg", { x: "100%", overflow: "visible" });
  const input = /** @type {HTMLInputElement} */ (document.createElementNS(HTML, "input"));
  const status = add(corner, "text", { id: "status", y: 50 });
  const showMatches = () => (status.textContent = search(frames, input.value));
  let shown = frames[0];
  const show = (/** @type {Frame} */ frame) => zoom(frames, (shown = frame));
  const reset = () => {
    input.value = "";
    input.blur();
    showMatches();
    show(frames[0]);
  };

  input.type = "search";
  input.placeholder = input.ariaLabel = "Search";
  add(corner, "foreignObject", SEARCH_BOX).append(input);
  input.addEventListener("input", showMatches);
  for (const frame of frames) {
    frame.element.addEventListener("click", () => show(frame));
  }
  window.addEventListener("resize", () => show(shown));
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      reset();
    } else if (event.key === "/" && event.target !== input) {
      event.preventDefault();
      input.focus();
    }
  });
  graph.classList.add("live");
  reset();
}

const flameGraph = document.getElementById("frames");
const flameHeading = document.getElementById("heading");
if (flameGraph?.firstElementChild && flameHeading) {
  addControls(flameGraph, flameHeading);
}
