// Chromium, and tabs of the built-in pages.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

const installed = process.env.PATH.split(delimiter).map((folder) => join(folder, "chromium"));
const executablePath = process.env.CHROMIUM ?? installed.find(existsSync);

export const skip = !executablePath && "needs `chromium` on the PATH, or CHROMIUM";

export function launch() {
  const args = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"];
  return chromium.launch({ executablePath, args });
}

/** A tab that closes with the test, and fails it by any uncaught error. */
export async function open(t, browser, url, viewport = { width: 800, height: 480 }) {
  const [tab, faults] = [await browser.newPage({ viewport }), []];
  tab.on("pageerror", (fault) => faults.push(fault.stack));
  t.after(() => tab.close().then(() => assert.deepEqual(faults, [])));
  await tab.goto(url);
  return tab;
}

/** A player's tab, whose scripts can read `game`, `client`, and `place(name)` of a shown entity. */
export async function play(t, browser, server, options, viewport) {
  const tab = await open(t, browser, `${server.web}?${new URLSearchParams(options)}`, viewport);
  await tab.evaluate(async () => {
    const [{ game }, { pose }] = [await import("/page/play/main.js"), await import("/client/src/index.js")];
    const { client } = game;
    const named = (name) => client.entities("Name").find((entity) => client.get(entity, "Name").text === name);
    Object.assign(globalThis, { game, client, place: (name) => pose(client.shown, named(name))?.position });
  });
  return tab;
}

/** The same with no picture, which without a GPU takes most of a tab's time. */
export async function playUnlit(...settings) {
  const tab = await play(...settings);
  await tab.evaluate("game.stage.element.style.cssText = 'width: 8px; height: 8px'");
  return tab;
}

/** Holds a key until an expression is true in a tab. */
export async function hold(tab, key, until, watcher = tab) {
  await tab.keyboard.down(key);
  await eventually(() => watcher.evaluate(until));
  await tab.keyboard.up(key);
}

/** The mean red, green and blue of the models in the next frame, and how many pixels they cover. */
export const painted = (tab) =>
  tab.evaluate(async () => {
    await new Promise(requestAnimationFrame);
    const pen = new OffscreenCanvas(200, 120).getContext("2d");
    pen.drawImage(document.getElementById("models"), 0, 0, 200, 120);
    const { data } = pen.getImageData(0, 0, 200, 120);
    const solid = [...Array(200 * 120).keys()].filter((at) => data[4 * at + 3] === 255);
    const [red, green, blue] = [0, 1, 2].map(
      (part) => solid.reduce((sum, at) => sum + data[4 * at + part], 0) / solid.length,
    );
    return { red, green, blue, pixels: solid.length };
  });

export async function eventually(condition) {
  for (const start = Date.now(); !(await condition());)
    assert.ok(Date.now() - start < 60_000, `never true: ${condition}`);
}
