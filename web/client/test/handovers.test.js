// The picture while an entity changes its owner, its parent or its timeline.

import assert from "node:assert/strict";
import test from "node:test";
import { pose } from "../src/index.js";
import { Writer } from "../src/wire/bits.js";
import { InputLine, Puppet, ship, types } from "./puppet.js";

/** How far a ship goes in a frame. */
const STRIDE = 0.25;

const strides = (film) => film.slice(1).map((x, frame) => x - film[frame]);
const roll = (step) => step.set("Ship", { x: step.get("Ship").x + step.input.value.by });

/**
 * Where each frame shows a ship that moves by one in each tick: by its owner's inputs, or by itself while it has none.
 * `change` may alter it, or the client, before each tick.
 */
function voyage(roundTrip, change) {
  const puppet = new Puppet();
  const [line, state, film] = [new InputLine(puppet, roundTrip), { x: -1000, owned: false, teleports: 0 }, []];
  puppet.client.interpolate();
  const items = (tick) => {
    const [hasInput, report] = line.spend();
    change(tick, state, puppet.client);
    if (hasInput || !state.owned) state.x++;
    return [report, ship(state)];
  };
  puppet.play(200, items, () => line.give());
  puppet.play(200, items, (shown) => (line.give(), film.push(shown.get("0v1", "Ship").x)));
  return { film, puppet, state };
}

function assertSmooth(film) {
  const [least, most] = [Math.min(...strides(film)), Math.max(...strides(film))];
  assert.ok(least > -1e-9 && most < 2 * STRIDE, `${least} to ${most}`);
}

test("the picture does not jump when an entity is taken or let go, and nothing is left of that", () => {
  for (const roundTrip of [20, 150, 300]) {
    const { film, puppet, state } = voyage(roundTrip, (tick, state, client) => {
      if (tick === 1) client.predict(["Ship"], roll);
      state.owned = tick >= 220 && tick < 300;
    });
    assertSmooth(film);
    assert.ok(Math.abs(film.at(-1) - state.x - (puppet.client.shown.time - 400)) < 1e-6);
  }
});

test("the picture does not jump when a rule of prediction is added", () => {
  const { film } = voyage(150, (tick, state, client) => {
    state.owned = true;
    if (tick === 1) client.predict(["Teleports"], () => {});
    if (tick === 250) client.predict(["Ship"], roll);
  });
  assertSmooth(film);
});

test("a teleport near a change of owner is shown once and whole", () => {
  for (const isTaken of [true, false]) {
    for (let teleportAt = 245; teleportAt < 260; teleportAt++) {
      const { film } = voyage(150, (tick, state, client) => {
        if (tick === 1) client.predict(["Ship"], roll);
        state.owned = tick >= 250 === isTaken;
        if (tick === teleportAt) Object.assign(state, { x: state.x + 1000, teleports: 1 });
      });
      const leaps = strides(film).filter((by) => Math.abs(by) > 20);
      assert.ok(leaps.length === 1 && Math.abs(leaps[0] - 1000) < 20, `${isTaken}, ${teleportAt}: ${leaps}`);
    }
  }
});

/** The whole state of the next entity: a `Parent` if it has one, a `Transform` and `Teleports`. */
function body({ parent, x = 0, teleports = 0 }) {
  const item = new Writer().bits(7, 4).number(1, 1).bit(false);
  if (parent) item.number(3, 1).number(0, 0).number(0, 0);
  else item.number(2, 1).number(1, 0);
  item.number(0, 0).number(0, 2);
  if (parent) item.entity(parent).bits(0, 32);
  return item
    .bits(x + 1024, 11)
    .bits(1024, 11)
    .bits(1024, 11)
    .bits(teleports, 8);
}

/** Where each frame puts a rider that moves by 50 as it gains a parent, and back as it loses that. */
function ride(teleports) {
  const [puppet, film] = [new Puppet({ Transform: { position: types.vec3 }, Teleports: { count: types.byte } }), []];
  puppet.client.interpolate();
  const items = (tick) => {
    const changes = (tick >= 40) + (tick >= 80);
    const place = changes === 1 ? { parent: "0v1", x: 50 } : {};
    return [body({}), body({ ...place, teleports: teleports ? changes : 0 })];
  };
  puppet.play(20, items);
  puppet.play(100, items, (shown) => film.push(pose(shown, "1v1").position[0]));
  assert.deepEqual(pose(puppet.client.shown, "1v1"), pose(puppet.client, "1v1"));
  return film;
}

test("a pose moves over at a change of parent, unless that is a teleport", () => {
  const film = ride(false);
  assert.ok(film.includes(50) && strides(film).every((by) => Math.abs(by) < 2), film.join());
  assert.deepEqual([...new Set(ride(true))], [0, 50]);
});

test("an attached entity is placed by the smoothed pose of its parent", () => {
  const rotation = [0, 0, 0, 1];
  const entities = {
    "0v1": { Transform: { position: [1, 0, 0], rotation } },
    "1v1": { Attachment: { parent: "0v1", lock: "Weld", offset: [0, 2, 0], rotation } },
  };
  const reader = {
    get: (entity, name) => entities[entity][name],
    smoothPose: (entity, pose) => (entity === "0v1" ? { position: [5, 0, 0], rotation } : pose),
  };
  assert.deepEqual(pose(reader, "1v1").position, [5, 2, 0]);
});
