import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["client/types"] },
  js.configs.recommended,
  {
    languageOptions: { globals: globals.browser },
    rules: { eqeqeq: "error", "no-var": "error", "prefer-const": ["error", { destructuring: "all" }] },
  },
  { files: ["**/test/**", "**/bench/**"], languageOptions: { globals: globals.node } },
];
