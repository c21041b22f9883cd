// Names, times and counts as people read them.

// Controls, and what reorders or hides the text around it.
const UNSEEN = /[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\u200b\u2060\ufeff]/gu;

/** @type {[string, number][]} */
const UNITS = [["s", 1e9], ["ms", 1e6], ["µs", 1e3], ["ns", 1]];
const COUNTS = new Intl.NumberFormat("en-US");

/** @param {string} text */
export function printable(text) {
  return text.replace(UNSEEN, (character) => {
    const code = character.charCodeAt(0);
    const digits = code.toString(16);

    return code < 0x80 ? `\\x${digits.padStart(2, "0")}` : `\\u${digits.padStart(4, "0")}`;
  });
}

/** @param {number} ns */
function unitOf(ns) {
  return UNITS.find(([, scale]) => ns >= scale) ?? UNITS[UNITS.length - 1];
}

/**
 * Rounds down, as weft's commands do, so that both give the same figures.
 * @param {number | null} ns
 */
export function formatDuration(ns) {
  if (ns === null) return "–";
  const [unit, scale] = unitOf(ns);

  if (scale === 1) return `${Math.floor(ns)} ns`;
  return `${(Math.floor(ns / (scale / 1000)) / 1000).toFixed(3)} ${unit}`;
}

/**
 * For an axis: "20 ms", "1.5 s".
 * @param {number} ns
 */
export function formatRound(ns) {
  const [unit, scale] = unitOf(ns);

  return `${Number((ns / scale).toPrecision(3))} ${unit}`;
}

/**
 * The time since the trace's start, with the digits that tell moments `step` ns apart.
 * @param {number} ns
 * @param {number} largest of the moments beside it, which chooses the unit
 */
export function formatMoment(ns, step = 1, largest = Infinity) {
  const [unit, scale] = unitOf(largest);
  const digits = String(scale).length - 1;
  const decimals = Math.max(0, Math.min(digits, digits - Math.floor(Math.log10(step))));
  const whole = Math.round(ns);
  const fraction = String(whole % scale).padStart(digits, "0").slice(0, decimals);
  const grouped = fraction.replace(/\d{3}(?=\d)/g, "$&\u2009");

  return `${Math.floor(whole / scale)}${decimals ? "." : ""}${grouped} ${unit}`;
}

/** @param {number | null} count */
export function formatCount(count) {
  return count === null ? "–" : COUNTS.format(count);
}

/**
 * @param {number} count
 * @param {string} noun whose plural ends in s
 */
export function countOf(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/**
 * A field that no spreadsheet takes for a formula, by the rule of text_write_csv().
 * @param {string | number | boolean | null} value
 */
export function csvField(value) {
  if (typeof value !== "string") return String(value ?? "");
  const field = printable(value);
  const formula = /^ *[=+\-@]/.test(field);

  if (!formula && !/[,;"]/.test(field)) return field;
  return `"${formula ? "'" : ""}${field.replaceAll('"', '""')}"`;
}
