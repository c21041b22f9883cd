import js from "@eslint/js";
import globals from "globals";

// Names from a trace must stay text, so the page has no way to parse markup.
const MARKUP = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

export default [
  { ignores: ["build*/"] },
  js.configs.recommended,
  {
    rules: {
      eqeqeq: "error",
      "max-len": ["error", 110],
      "max-lines-per-function": ["error", 80],
      "no-eval": "error",
      "no-restricted-properties": ["error", ...MARKUP.map((property) => ({ property }))],
      "no-var": "error",
      "prefer-const": "error",
    },
  },
  { files: ["src/**"], languageOptions: { globals: globals.browser } },
  { files: ["tests/e2e/*.cjs"], languageOptions: { globals: globals.node } },
  {
    // These hand functions to the browser.
    files: ["tests/browser/**", "bench/*.mjs"],
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
  },
];
