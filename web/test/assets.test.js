// Models and asset paths, which need no browser.

import assert from "node:assert/strict";
import { existsSync, readFileSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { assetUrl, cache, loadModel } from "../page/render/assets.js";
import { VERTEX_FLOATS, libraryOf, parseMaterials, parseModel } from "../page/render/obj.js";

const DEMO = new URL("../../worlds/demo/", import.meta.url);
const SQUARE = "v 0 0 0\nv 1 0 0\nv 1 1 0\nv 0 1 0\n";

const read = (url) => readFileSync(url, "utf8");
const filesOf = (ending) => readdirSync(DEMO, { recursive: true }).filter((name) => name.endsWith(ending));

test("no asset path leads out of the assets", () => {
  const root = assetUrl("").href;
  for (const path of ["..", "../worldcast.json", "a/../../b", "..\\b"])
    assert.throws(() => assetUrl(path), /leads out/);
  for (const path of ["//example.com/a", "https://example.com/a", "%2e%2e/a", "a?b#c", "data:,"]) {
    assert.equal(decodeURIComponent(assetUrl(path).href), decodeURIComponent(root) + path);
  }
  assert.equal(assetUrl("../palette.mtl", assetUrl("ships/a.obj")).href, `${root}palette.mtl`);
});

test("an asset is fetched again if the server was away, and not if the server lacks it", async (t) => {
  t.mock.timers.enable({ apis: ["setTimeout"] });
  t.mock.method(console, "warn", () => {});
  let isAway = true;
  const { mock } = t.mock.method(globalThis, "fetch", async (url) => {
    if (url.href.endsWith("missing.obj")) return new Response("", { status: 404 });
    if (isAway) throw new TypeError("Failed to fetch");
    return new Response(`${SQUARE}f 1 2 3`);
  });
  const model = cache(loadModel, "stand-in");
  const frames = async (done) => {
    for (let frame = 0; frame < 10_000 && !done(); frame++) await new Promise(setImmediate);
    assert.ok(done());
  };
  await frames(() => ["a.obj", "missing.obj"].map(model).every((asset) => asset === "stand-in"));
  isAway = false;
  t.mock.timers.tick(2000);
  await frames(() => model("missing.obj") === "stand-in" && model("a.obj") instanceof Float32Array);
  assert.equal(mock.callCount(), 3);
});

test("a model reads the same with a BOM, CRLF, comments and indices from the end", () => {
  const materials = parseMaterials("\uFEFFnewmtl red paint\r\n\tKd 1 0 0\r\n");
  const clean = parseModel(`${SQUARE}usemtl red paint\nf 1 2 3 4`, materials);
  const saved = `\uFEFF${SQUARE}\n# a square\nusemtl red paint \nf  -4 -3 -2 -1 # all\n`.replaceAll("\n", "\r\n");
  assert.deepEqual(parseModel(saved, materials), clean);
  assert.equal(clean.length, 6 * VERTEX_FLOATS);
  assert.deepEqual([...clean.slice(VERTEX_FLOATS, 2 * VERTEX_FLOATS)], [1, 0, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 0, 0]);
});

test("a broken model is refused with its fault", () => {
  assert.throws(() => parseModel(`${SQUARE}f 1 2 9`, new Map()), /refers to "9"/);
  assert.throws(() => parseModel("v 0,5 1 1", new Map()), /not numbers/);
  assert.throws(() => parseModel("<!doctype html>", new Map()), /no faces/);
});

test("the demo has each asset that it names, and each model's materials", () => {
  const named = filesOf(".luau").flatMap((name) => read(new URL(name, DEMO)).match(/[\w/-]+\.(obj|png)/g) ?? []);
  assert.ok(named.length > 0);
  for (const path of named) assert.ok(existsSync(new URL(path.replace(/^(assets\/)?/, "assets/"), DEMO)), path);
  for (const url of filesOf(".obj").map((name) => new URL(name, DEMO))) {
    const materials = parseMaterials(read(new URL(libraryOf(read(url)), url)));
    for (const [, name] of read(url).matchAll(/usemtl (.+)/g)) assert.ok(materials.has(name), `${url}: ${name}`);
    assert.ok(parseModel(read(url), materials).length > 0);
  }
});
