// All that `worldcast` exports, minified by Vite's bundler and gzipped: `node client/bench/size.js`.

import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "rolldown";

export async function minifiedSize(input) {
  const { output } = await build({ input, write: false, output: { minify: true, comments: false } });
  return gzipSync(output[0].code).length;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(`${await minifiedSize(fileURLToPath(new URL("../src/index.js", import.meta.url)))} bytes`);
}
