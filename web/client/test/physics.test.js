// The built-in movers, which must agree with the server to the last digit.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import test from "node:test";
import { roam, serveLevel } from "../bench/roam.js";
import { aim, predictMovers } from "../src/physics/index.js";
import { join } from "./live.js";

const TOWN = readFileSync(new URL("../../../worlds/demo/assets/levels/town.obj", import.meta.url), "utf8");
const moved = (place) =>
  TOWN.replace(/^v (\S+) (\S+) (\S+)/gm, (_, ...parts) => `v ${place(parts.slice(0, 3).map(Number)).join(" ")}`);

/** One collider of each shape around the start, all askew. */
const CLUTTER = `
  zone.on_start(function()
    for at, shape in { "Box", "Sphere", "Capsule", "Box" } do
      local position = START + vector.create(3 * math.cos(at * 1.5), 0, 3 * math.sin(at * 1.5))
      local rotation = require("@worldcast/rotation").about(vector.create(1, 2, 3), at)
      zone.spawn({ Transform = { position = position, rotation = rotation }, Collider = { shape = shape, size = vector.one * 2 } })
    end
  end)`;

const PLACES = {
  "among stairs and colliders": { bytes: TOWN, start: [-14, 0, 22], more: CLUTTER },
  "far from the origin": {
    bytes: moved(([x, y, z]) => [x + 95_000, y - 3000, z - 95_000]),
    start: [94_986, -3000, -94_978],
  },
  "with z up": { bytes: moved(([x, y, z]) => [x, -z, y]), start: [-14, -22, 0], settings: 'up = "z"\n' },
};

test("characters and cars are predicted without a rollback over a poor link", { concurrency: true }, async (t) => {
  const tries = Object.entries(PLACES).flatMap(([place, level]) =>
    ["Character", "Car"].map((mover) =>
      t.test(`a ${mover}, ${place}`, async (t) => {
        const settings = `${level.settings ?? ""}tick_rate = 60`;
        const server = await serveLevel(t, { ...level, name: "town.obj", settings });
        // Characters pass through one another, so each is as good as alone.
        const seeds = mover === "Car" ? [1] : [1, 2, 3, 4];
        for (const tally of await Promise.all(seeds.map((seed) => roam(t, server, { mover, inputs: 900, seed }))))
          assert.ok(tally.rollbacks === 0 && tally.ahead > 200, JSON.stringify(tally));
      }),
    ),
  );
  await Promise.all(tries);
});

test("a level answers rays, and one that is not the server's is refused", async (t) => {
  const server = await serveLevel(t, { name: "a b#.obj", bytes: TOWN, start: [0, 0, 0] });
  const { client } = join(t, server, { name: "Character" });
  await client.ready();
  const level = await predictMovers(client, server.web).load();
  const hit = level.raycast([15, 1, 5], aim({ yaw: Math.PI }), 50);
  assert.ok(Math.abs(hit.distance - 5) < 1e-9 && hit.normal[2] === -1, JSON.stringify(hit));
  assert.equal(level.raycast([15, 1, 5], [0, 1, 0], 50), undefined);
  assert.deepEqual([level.pieces[0].path, level.triangles().length % 9], ["assets/a b#.obj", 0]);
  await assert.rejects(
    predictMovers(client, async () => new Uint8Array(16)).load(),
    /a b#.obj: it is not the server's/,
  );
});
