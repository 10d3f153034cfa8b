// The page and the inspector, as a person uses them, in Chromium against the real server.

import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { fileURLToPath } from "node:url";
import { BINARY, serve } from "../client/test/live.js";
import { eventually, hold, launch, open, painted, play, skip } from "./browser.js";

const DEMO = fileURLToPath(new URL("../../worlds/demo", import.meta.url));
const MARKUP = "<img src=x onerror=alert(1)>";

const folder = mkdtempSync(join(tmpdir(), "worldcast-page-"));
let browser;
before(async () => (browser = !skip && (await launch())));
after(async () => {
  if (browser) await browser.close();
  rmSync(folder, { recursive: true });
});

async function start(t, ...settings) {
  const server = await serve(...settings);
  t.after(() => server.stop());
  return server;
}

/** A copy of the demo with some text replaced. Each change is a file, its text and what takes its place. */
function edited(...changes) {
  const world = mkdtempSync(join(folder, "world-"));
  cpSync(DEMO, world, { recursive: true });
  for (const [file, old, fresh] of changes) {
    const text = readFileSync(join(world, file), "utf8");
    assert.ok(text.includes(old), `${file} no longer has ${old}`);
    writeFileSync(join(world, file), text.replace(old, fresh));
  }
  return world;
}

const press = (tab, name) => tab.getByRole("button", { name }).first().click();
const sees = (tab, selector, hasText) => tab.locator(selector, { hasText }).first().waitFor();

for (const transport of ["webtransport", "websocket"]) {
  test(`a click on a wingman chooses the squadron, which flies predicted, over ${transport}`, { skip }, async (t) => {
    const tab = await play(t, browser, await start(t, DEMO), { transport });
    await sees(tab, ".ship", "Squadron of 5");
    assert.equal(await tab.evaluate("client.transport"), transport);
    const { x, y } = await tab.evaluate("game.stage.camera.project(place('Fighter 2'))");
    await tab.mouse.click(x, y);
    await sees(tab, ".ship[aria-pressed=true]", "Fighter 1");
    await press(tab, "Launch");
    await sees(tab, "#speed", "0 m/s");
    const [predicted, held] = ["predicted", "get"].map(
      (read) => `client.${read}(client.entities("Pilot")[0], "Transform").position[2]`,
    );
    await hold(tab, "w", `${held} < -30 && ${predicted} < ${held}`);
    const [leader, wingman] = await tab.evaluate("[place('Fighter 1'), place('Fighter 5')]");
    assert.deepEqual(
      wingman.map((part, axis) => Math.abs(Math.round(part - leader[axis]))),
      [14, 0, 12],
    );
  });

  test(`a second player is seen to move, and the inspector explains, over ${transport}`, { skip }, async (t) => {
    const server = await start(t, DEMO);
    const ann = await play(t, browser, server, { transport, zone: "town", name: "Ann" });
    const bo = await play(t, browser, server, { transport, zone: "town", name: MARKUP });
    await eventually(() => ann.evaluate(`place("${MARKUP}")?.[0] === 0`));
    await sees(bo, "#left b", MARKUP);
    await hold(bo, "a", `place("${MARKUP}")[0] < -3`, ann);
    await bo.close();

    await sees(ann, ".badge", "Market");
    const inspector = await open(t, browser, await ann.locator("#inspect").evaluate((link) => link.href));
    await inspector.locator("#tree button", { hasText: "Ann" }).click();
    await sees(inspector, "#why", "For Ann, in view: its rule holds");
    await inspector.fill("#search", "safepoint");
    await inspector.locator("#tree button", { hasText: "SafePoint" }).first().click();
    await sees(inspector, "#why", "not in view: the client is not in its audience");
    await sees(inspector, "#stages", "game");
    await inspector.fill("#delay", "400");
    await sees(inspector, "#client dd", /^([3-9]\d\d|\d{4}) ms$/);
  });
}

test("a ship is drawn with its texture, and one whose model cannot be had gets a stand-in", { skip }, async (t) => {
  const world = edited(["lib/fleet.luau", "ships/destroyer.obj", "ships/nothing.obj"]);
  const tab = await play(t, browser, await start(t, world), {});
  await press(tab, "Corvette");
  await eventually(() => painted(tab).then(({ red, blue }) => red > 1.3 * blue));
  await press(tab, "Destroyer");
  await eventually(() => painted(tab).then(({ red, blue, pixels }) => red < blue && pixels > 1000));
});

test("a player boards a truck, changes seats and gets off", { skip }, async (t) => {
  const tab = await play(t, browser, await start(t, DEMO), { zone: "town", name: MARKUP });
  await sees(tab, ".keys", "board");
  await tab.keyboard.press("e");
  await sees(tab, "#seats [aria-pressed=true]", `1 · ${MARKUP}`);
  await hold(tab, "w", `place("${MARKUP}")[2] < -6`);
  await press(tab, "3 · free");
  await sees(tab, "#seats [aria-pressed=true]", `3 · ${MARKUP}`);
  assert.equal(await tab.locator("img").count(), 0);
  await tab.keyboard.press("e");
  await tab.locator("#seats").waitFor({ state: "detached" });
});

test("a safe zone's alarm is shown inside it, where nobody may fire", { skip }, async (t) => {
  const world = edited(["zones/town.luau", "ground(90, -10), wait = 0", "ground(31, -10), wait = 600"]);
  const tab = await play(t, browser, await start(t, world), { zone: "town" });
  await sees(tab, ".badge.alarm", "Market");
  await tab.keyboard.press("Space");
  await sees(tab, "#toasts", "No firing");
});

test("a player shoots a crate, collects its orb, and picks up a chest's item", { skip }, async (t) => {
  const world = edited(
    ["lib/treasure.luau", 'killed = "crate"', 'killed = "shards"'],
    ["lib/treasure.luau", 'interacted = "chest"', 'interacted = "gear"'],
    ["zones/field.luau", "CAMP_RADIUS = 25", "CAMP_RADIUS = 100"],
  );
  const tab = await play(t, browser, await start(t, world), { zone: "field", name: "Ann" });
  const shows = (selector, hasText) => tab.locator(selector, { hasText }).isVisible();
  /** Steps towards a drop, or else towards a point, until `done`. */
  const approach = (otherwise, done) =>
    eventually(async () => {
      const [from, to] = await tab.evaluate(
        `[place("Ann"), client.entities("Pickup").map((it) => client.get(it, "Pickup").position)[0]]`,
      );
      const [x, , z] = (to ?? otherwise).map((part, axis) => part - from[axis]);
      await tab.keyboard.press(Math.abs(x) > Math.abs(z) ? (x > 0 ? "d" : "a") : z > 0 ? "s" : "w", { delay: 100 });
      return done();
    });
  await sees(tab, "#left", "Credits");
  const { x, y } = await tab.evaluate("game.stage.camera.project([8, 0, 6])");
  await tab.mouse.move(x, y);
  await hold(tab, "Space", "client.entities('Pickup').length > 0");
  await approach([8, 0, 6], () => shows("#left", "Shards"));
  await approach([3, 0, -2], () => tab.keyboard.press("e").then(() => shows("#left", /Sword|Shield|Ring/)));
});

test("a player rerolls a mission, answers the party's dialog, and sees the run's timer go", { skip }, async (t) => {
  const world = edited(["lib/quests.luau", "reroll = 25", "reroll = 0"]);
  const tab = await play(t, browser, await start(t, world), { zone: "field" });
  await sees(tab, "#missions button", "Reroll");
  const before = await tab.locator("#missions").innerText();
  await press(tab, "Reroll");
  await eventually(async () => (await tab.locator("#missions").innerText()) !== before);
  await press(tab, "Use");
  await sees(tab, ".keys", "portal");
  await tab.keyboard.press("e");
  await sees(tab, "[role=dialog]", "Enter level 1");
  await press(tab, /^Go$/);
  await sees(tab, "#timer", /:(?!00)\d\d/);
});

test("the inspector draws a population's heat, and lets it be turned off", { skip }, async (t) => {
  const tab = await open(t, browser, `${(await start(t, DEMO)).web}inspect?zone=field`);
  const isWarm = () =>
    tab.locator("#map").evaluate((map) => {
      const [red, , blue] = map.getContext("2d").getImageData(map.width / 2 + 7, map.height / 2 - 27, 1, 1).data;
      return red > 2 * blue;
    });
  await eventually(isWarm);
  await tab.getByLabel("Heat").uncheck();
  assert.equal(await isWarm(), false);
});

test("a refusal, a mismatch and a lost server are said plainly, and the page comes back", { skip }, async (t) => {
  const server = await start(t, edited(["lib/walker.luau", 'stride = { type = "int"', 'stride = { type = "float"']));
  const refused = await open(t, browser, `${server.web}?zone=nowhere`);
  await sees(refused, "#trouble", "there is no zone `nowhere`");
  await refused.close();
  const tab = await open(t, browser, `${server.web}?zone=town`);
  await sees(tab, "#trouble", "Walker.stride is float on the server");
  await server.stop();
  await sees(tab, "#trouble", "The connection to the server is lost");
  const next = await start(t, DEMO, server.listen);
  await sees(tab, ".badge", "Market");
  assert.equal(await tab.locator("#trouble").isVisible(), false);
  await next.stop();
  await sees(tab, "#trouble", "Trying again");
});

test("a trace is dots that move, and its recording is scrubbed behind the admin token", { skip }, async (t) => {
  const [trace, tape, token] = [join(folder, "walk.csv"), join(folder, "walk.wcr"), "0123456789abcdef"];
  const rows = Array.from({ length: 100 }, (_, at) => `${at / 10},bee,${at},${at % 7},0\n${at / 10},hive,0,9,0\n`);
  writeFileSync(trace, `time,id,x,y,z\n${rows.join("")}`);
  assert.equal(
    spawnSync(BINARY, ["serve", trace, "--listen", "127.0.0.1:0", "--record", tape, "--seconds", "4"]).status,
    0,
  );
  const server = await start(t, trace, "127.0.0.1:0", "--replay", tape, "--admin-token", token);

  const tab = await open(t, browser, server.web);
  await sees(tab, "#link", "2 entities");
  const pictures = new Set();
  await eventually(async () => pictures.add(await tab.locator("#dots").evaluate((dots) => dots.toDataURL())).size > 5);

  await tab.goto(`${server.web}inspect`);
  await tab.getByLabel("Admin token").fill(token);
  await press(tab, "Open");
  await sees(tab, "#position", "0:00.0");
  await tab.locator("#seconds").press("End");
  await tab.locator("#tree button", { hasText: "bee" }).click();
  const x = async () => Number(/\(([\d.]+)/.exec(await tab.locator("#entity").innerText())?.[1]);
  await eventually(async () => (await x()) > 0);
  const last = await x();
  await tab.fill("#seconds", "2");
  await eventually(async () => (await x()) < last);
});
