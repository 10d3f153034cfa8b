// Counts a predicting client's rollbacks in a level, at a round trip of 150 ms and 5% loss each way, in real time:
// `node client/bench/roam.js LEVEL X,Y,Z [INPUTS]`. It runs the binary in WORLDCAST_BIN, or else the debug build.

import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { basename, dirname, join as joinPath } from "node:path";
import { fileURLToPath } from "node:url";
import { predictMovers } from "../src/physics/index.js";
import { join, random, serve, until } from "../test/live.js";

/** A client that is stopped for this many milliseconds may be stepped without an input, which it cannot foresee. */
const STALL = 200;
const SETTLING_INPUTS = 90;

/**
 * Serves a zone in which each player gets a mover at `start`. `more` is further Luau, and `settings` further TOML.
 * @param {{ after: (job: () => unknown) => void }} scope
 * @param {{ name: string, bytes: string | Uint8Array, start: number[], more?: string, settings?: string }} level
 */
export async function serveLevel(scope, { name, bytes, start, more = "", settings = "" }) {
  const folder = mkdtempSync(joinPath(tmpdir(), "worldcast-roam-"));
  const files = {
    "world.toml": `[zones.level]\nlevel = ${JSON.stringify(`assets/${name}`)}\n${settings}`,
    [`assets/${name}`]: bytes,
    "zones/level.luau": `
      local physics, zone = require("@worldcast/physics"), require("@worldcast/zone")
      local START = vector.create(${start})
      zone.on_join(function(player)
        player.avatar = zone.spawn({ Transform = { position = START }, [player.name:match("%a+")] = {} })
      end)
      physics.on_fall(function(entity) entity.position = START end)
      ${more}`,
  };
  for (const [path, contents] of Object.entries(files)) {
    mkdirSync(dirname(joinPath(folder, path)), { recursive: true });
    writeFileSync(joinPath(folder, path), contents);
  }
  const server = await serve(folder, "127.0.0.1:0", "--drain", "0");
  scope.after(() => server.stop().then(() => rmSync(folder, { recursive: true })));
  return server;
}

/**
 * Plays a `Character` or a `Car` with random inputs. `excused` counts the rollbacks that came just after this process stalled.
 * @param {{ after: (job: () => unknown) => void }} scope @param {{ web: string }} server
 * @param {{ mover?: string, inputs: number, seed?: number }} options
 */
export async function roam(scope, server, { mover = "Character", inputs, seed = 1 }) {
  const [{ client, link }, chance] = [join(scope, server, { name: `${mover} ${seed}` }), random(seed)];
  Object.assign(link, { loss: 0.05, delay: 75 });
  client.interpolate();
  const levels = predictMovers(client, server.web);
  await client.ready();
  await levels.load();
  const own = client.entities(mover).find((entity) => client.owns(entity));
  const tally = { rollbacks: 0, excused: 0, ahead: 0 };
  let [given, counted, last, excusedUntil, controls] = [-SETTLING_INPUTS, 0, Date.now(), 0, {}];
  await until(() => {
    if (Date.now() - last > STALL) excusedUntil = Date.now() + 10 * STALL;
    last = Date.now();
    client.beginFrame();
    for (; client.inputDue; given++) {
      if (chance() < 1 / 30)
        controls = { forward: chance() < 0.8 ? 1 : -1, right: Math.floor(3 * chance()) - 1, yaw: 6 * chance() };
      client.input("Controls", given < 0 ? {} : { ...controls, sprint: controls.yaw < 2, jump: chance() < 0.03 });
      const [predicted, told] = [client.predicted(own, "Transform"), client.get(own, "Transform")];
      tally.ahead += Number(String(predicted?.position ?? told.position) !== String(told.position));
    }
    if (given > 0) tally[last < excusedUntil ? "excused" : "rollbacks"] += client.motionStats.rollbacks - counted;
    counted = client.motionStats.rollbacks;
    return given >= inputs;
  }, Infinity);
  return tally;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  const [[path, start, inputs = "10000"], jobs] = [process.argv.slice(2), []];
  const scope = { after: (job) => jobs.unshift(job) };
  const level = { name: basename(path), bytes: readFileSync(path), start: start.split(",").map(Number) };
  console.log(await roam(scope, await serveLevel(scope, level), { inputs: Number(inputs) }));
  for (const job of jobs) await job();
}
