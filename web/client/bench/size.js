// The size of the whole client, minified and gzipped: `node client/bench/size.js`.

import { fileURLToPath } from "node:url";
import { gzipSync } from "node:zlib";
import { build } from "esbuild";

export async function minifiedSize(entry) {
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    minify: true,
    format: "esm",
    write: false,
  });
  return gzipSync(outputFiles[0].contents).length;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(`${await minifiedSize(fileURLToPath(new URL("../src/index.js", import.meta.url)))} bytes`);
}
