// Shortens C++ and Rust names, in which the part that tells functions apart comes after pages of types.

const LONGEST_LEFT_WHOLE = 48;

// Brackets that open or close nothing come first.
const TOKENS = /\boperator(?:\(\)|<=>|<<=?|>>=?|->\*?|[<>]=?)|\(anonymous namespace\)|->|[^]/g;

/**
 * Replaces what is in brackets by an ellipsis.
 * @param {string} name
 * @returns {string[] | null} its tokens, or null if the brackets do not pair
 */
function collapse(name) {
  const kept = [];
  // Rust's `<Type as Trait>::method` has its subject in the first pair.
  let shown = name.startsWith("<") ? 1 : 0;
  let depth = 0;

  for (const token of name.match(TOKENS) ?? []) {
    if ((token === ">" || token === ")") && --depth < 0) return null;
    if (depth <= shown) kept.push(token);
    else if (kept.at(-1) !== "…") kept.push("…");
    if (token === "<" || token === "(") depth++;
    if (!depth) shown = 0;
  }
  return depth ? null : kept;
}

/**
 * A long name without its template arguments, parameters and return type.
 * @param {string} name
 */
export function shortName(name) {
  const tokens = name.length > LONGEST_LEFT_WHOLE && collapse(name);

  if (!tokens) return name;
  const text = tokens.join("");

  // Only a template's name begins with a return type.
  if (name.startsWith("<") || !text.includes("<…>(")) return text;
  const [head] = text.replaceAll("(anonymous namespace)", (words) => "_".repeat(words.length))
    .split(/(?<!decltype )\(|\boperator\b/);

  return text.slice(head.lastIndexOf(" ") + 1);
}
