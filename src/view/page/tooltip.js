// The one tooltip, beside the pointer.
/** @import { Words } from "./hits.js" */
import { byId, element, fill, place } from "./dom.js";

const DISTANCE = 14;

/**
 * @param {MouseEvent} pointer
 * @param {Words} words
 */
export function showTooltip({ clientX, clientY }, { title, lines }) {
  const tooltip = byId("tooltip");

  fill(tooltip, element("strong", {}, title),
    ...lines.map((line) => (line ? element("div", {}, line) : null)));
  tooltip.hidden = false;
  const { offsetWidth: width, offsetHeight: height } = tooltip;

  place(tooltip, {
    left: clientX + (clientX + DISTANCE + width > innerWidth ? -DISTANCE - width : DISTANCE),
    top: clientY + (clientY + DISTANCE + height > innerHeight ? -DISTANCE - height : DISTANCE),
  });
}

export function hideTooltip() {
  byId("tooltip").hidden = true;
}
