// @ts-check
// Zoom and search for an exported flame graph. Names reach it only as the text of elements.
"use strict";

(() => {
  const SVG = "http://www.w3.org/2000/svg";
  const HTML = "http://www.w3.org/1999/xhtml";
  const LEAST_LABELLED_WIDTH = 24;
  const SEARCH_WIDTH = 220;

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
    const [name = ""] = (element.querySelector("title")?.textContent ?? "").split("\n");
    const end = start + Number(element.getAttribute("data-total"));
    return { element, name, start, end, y: Number(element.getAttribute("y")) };
  }

  const graph = document.getElementById("frames");
  const heading = document.getElementById("heading");
  const frames = Array.from(graph?.children ?? [], readFrame);
  const root = frames[0];
  if (!graph || !heading || !root) {
    return;
  }
  const whole = root.end;
  let focus = root;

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

  /** @param {Frame} target */
  function zoom(target) {
    const span = target.end - target.start;
    const pixels = document.documentElement.getBoundingClientRect().width;
    focus = target;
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
   * @param {string} text
   */
  function search(text) {
    const wanted = text.toLowerCase();
    const matches = [];
    for (const frame of frames) {
      const isMatch = wanted !== "" && frame !== root && frame.name.toLowerCase().includes(wanted);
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
    const share = ((100 * covered) / whole).toFixed(2);
    return wanted
      ? `Matching frames: ${matches.length}, with ${share}% of the total`
      : "Click to zoom, / to search, Esc to reset";
  }

  // The search box lies over the end of a long title.
  const corner = add(heading, "svg", { x: "100%", overflow: "visible" });
  const place = { x: -SEARCH_WIDTH, y: 9, width: SEARCH_WIDTH, height: 26 };
  const input = /** @type {HTMLInputElement} */ (document.createElementNS(HTML, "input"));
  const status = add(corner, "text", { id: "status", y: 50 });
  const showMatches = () => {
    status.textContent = search(input.value);
  };

  input.type = "search";
  input.placeholder = input.ariaLabel = "Search";
  add(corner, "foreignObject", place).append(input);
  input.addEventListener("input", showMatches);
  for (const frame of frames) {
    frame.element.addEventListener("click", () => zoom(frame));
  }
  window.addEventListener("resize", () => zoom(focus));
  window.addEventListener("keydown", (event) => {
    if (event.key === "Escape") {
      input.value = "";
      input.blur();
      showMatches();
      zoom(root);
    } else if (event.key === "/" && event.target !== input) {
      event.preventDefault();
      input.focus();
    }
  });
  graph.classList.add("live");
  showMatches();
  zoom(root);
})();
