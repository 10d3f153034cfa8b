import assert from "node:assert/strict";
import test from "node:test";
import { shift } from "../src/motion/blend.js";
import { turn } from "../src/motion/geometry.js";
import { Type } from "../src/schema/type.js";
import { random } from "./live.js";
import { InputLine, Puppet, TICK, despawnFirst, packet, report, ship } from "./puppet.js";

const near = (actual, expected, within = 1e-6) =>
  assert.ok(Math.abs(actual - expected) <= within, `${actual} is not ${expected}`);
const xOf = (reader, entity = "0v1") => reader.get(entity, "Ship")?.x;

function watching(settings) {
  const puppet = new Puppet();
  puppet.client.interpolate(settings);
  return puppet;
}

test("steady movement is shown on its line in every frame, also under loss", () => {
  for (const [loss, longestDelay] of [
    [0, 25],
    [0.2, 110],
  ]) {
    const [puppet, chance] = [watching(), random(3)];
    const items = (tick) => chance() >= loss && [ship({ x: 2 * tick })];
    puppet.play(250, items);
    puppet.play(200, items, (shown) => near(xOf(shown), 2 * shown.time));
    const { delay } = puppet.client.motionStats;
    assert.ok(delay >= 20 + 100 * loss && delay <= longestDelay, `${delay} ms`);
    near(puppet.client.serverTime, 450.75, 0.01);
  }
});

test("an entity that is sent every fifth tick moves evenly", () => {
  const puppet = watching();
  const items = (tick) => (tick % 5 ? [] : [ship({ x: tick, heading: tick })]);
  puppet.play(100, items);
  puppet.play(50, items, (shown) => near(xOf(shown), shown.time - 4));
});

test("an entity is carried on for 100 ms past its last state, and no further", () => {
  const puppet = watching();
  puppet.play(100, (tick) => [ship({ x: tick })]);
  puppet.play(30, () => undefined);
  near(xOf(puppet.client.shown), 105);
  assert.ok(puppet.client.shown.isExtrapolated("0v1"));
});

test("an angle takes the short way round, and a teleport is never blended", () => {
  const puppet = watching();
  const [places, headings] = [new Set(), new Set()];
  const items = (tick) => [ship({ x: tick < 20 ? 0 : 500, teleports: +(tick >= 20), heading: tick < 30 ? 120 : 136 })];
  puppet.play(10, items);
  puppet.play(40, items, (shown) => {
    places.add(xOf(shown));
    headings.add(shown.get("0v1", "Ship").heading);
  });
  assert.deepEqual([...places], [0, 500]);
  assert.ok(headings.size > 2 && [...headings].every((heading) => Math.abs(heading) > 2.9), [...headings].join());
});

test("a rotation turns evenly, whichever sign it has", () => {
  const [from, to, quarter] = [0.2, 2.2, 0.7].map((angle) => turn([1, 2, 2], angle));
  for (const end of [to, to.map((part) => -part)]) {
    shift(new Type("rotation", { bits: 9 }), from, from, end, 0.25).forEach((part, at) => near(part, quarter[at]));
  }
});

test("a leave is shown when the picture reaches it, and its entity can still be read", () => {
  const puppet = watching({ events: true, minDelay: 100 });
  const shownAt = {};
  const items = (tick) => (tick < 20 ? [ship({ x: tick })] : tick === 20 ? [despawnFirst()] : []);
  puppet.play(100, items, (shown) => {
    for (let event; (event = puppet.client.pollShownEvent());) {
      shownAt[event.type] = [Math.floor(shown.time), shown.contains("0v1"), Math.floor(xOf(shown))];
    }
  });
  assert.deepEqual(
    [shownAt.enter, shownAt.leave],
    [
      [1, true, 1],
      [20, false, 19],
    ],
  );
  assert.equal(xOf(puppet.client.shown), undefined);
});

function predicting() {
  const puppet = watching();
  const steps = [];
  puppet.client.predict(["Ship"], (step) => {
    steps.push([step.input.tick, step.isReplay, step.set("Ship", { x: step.get("Ship").x + step.input.value.by })]);
  });
  puppet.play(5, () => [ship({ x: 0, owned: true })]);
  return { puppet, client: puppet.client, steps };
}

test("a wrong prediction is replayed from the server's state, and the correction fades from the picture", () => {
  const { puppet, client, steps } = predicting();
  for (const by of [10, 10.4, 1020]) client.input("Push", { by });
  puppet.play(5, () => []);
  assert.deepEqual([xOf(client), client.predicted("0v1", "Ship").x, xOf(client.shown)], [0, 20, 20]);
  const seen = [];
  puppet.play(
    1,
    () => [report(1), ship({ x: 110, owned: true })],
    (shown) => seen.push(xOf(shown)),
  );
  puppet.play(
    50,
    () => [],
    (shown) => seen.push(xOf(shown)),
  );
  assert.deepEqual(steps, [
    [1, false, true],
    [2, false, true],
    [3, false, false],
    [2, true, true],
    [3, true, false],
  ]);
  near(seen[20], 120 - 100 / Math.E);
  assert.deepEqual([seen[0], seen.at(-1), client.motionStats.rollbacks], [20, 120, 1]);
});

test("a prediction never starts from a guess of which inputs a state includes", () => {
  const puppet = watching();
  const { client } = puppet;
  client.predict(["Ship"], (step) => step.set("Ship", { x: step.get("Ship").x + step.input.value.by }));
  for (const by of [1, 10, 100]) client.input("Push", { by });
  puppet.play(1, () => [ship({ x: 1, owned: true })]);
  assert.equal(client.predicted("0v1", "Ship"), undefined);
  puppet.play(1, () => [report(2), ship({ x: 11, owned: true })]);
  assert.deepEqual([client.predicted("0v1", "Ship").x, client.motionStats.rollbacks], [111, 0]);
});

test("a player who gives no more inputs asks for the report that a prediction needs", () => {
  const puppet = watching();
  const { client } = puppet;
  client.input("Push", { by: 1 });
  puppet.play(1, () => [ship({ x: 1, owned: true })]);
  puppet.play(1, () => [report(1)]);
  puppet.play(5, () => undefined);
  assert.ok(!client.pollTransmit(puppet.now));
  client.predict(["Ship"], () => {});
  assert.ok(client.pollTransmit(puppet.now));
});

test("inputs come due at the tick rate, until a second of them is unconfirmed", () => {
  const { puppet, client } = predicting();
  const give = () => {
    while (client.inputDue) client.input("Push");
  };
  puppet.play(20, () => [], give);
  assert.equal(client.motionStats.unconfirmed, 21);
  puppet.play(100, () => [], give);
  assert.equal(client.motionStats.unconfirmed, 50);
  assert.throws(() => client.input("Push"), /only while `inputDue`/);
  assert.throws(() => client.input("Pull"), /`Pull` is no input here; there are Push/);
});

test("inputs come just in time from a clock that runs slow or fast", () => {
  for (const speed of [0.9, 0.97, 0.99, 1, 1.03, 1.1]) {
    const puppet = Object.assign(new Puppet(), { speed });
    const line = new InputLine(puppet, 100);
    const play = (ticks) =>
      puppet.play(
        ticks,
        () => [line.spend()[1]],
        () => line.give(),
      );
    play(200);
    const before = line.missing;
    play(1000);
    assert.ok(line.missing - before <= 20, `${speed}: ${line.missing - before} ticks had no input`);
    assert.ok(Math.max(...line.waits.slice(-500)) < TICK, `${speed}: inputs came early`);
  }
});

test("a predicted spawn becomes the server's entity, or is withdrawn", () => {
  const { puppet, client } = predicting();
  assert.throws(() => client.predictSpawn({ Ship: {} }), /give that first/);
  const [made, refused] = [100, 200].map(
    (x) => (client.input("Push", { by: 1 }), client.predictSpawn({ Ship: { x } })),
  );
  assert.deepEqual(client.shown.entities("Ship"), ["0v1", made, refused]);
  puppet.play(1, () => [report(1, 1), ship({ x: 1, owned: true }), ship({ x: 100, owned: true, input: 1 })]);
  assert.deepEqual(puppet.told("matched"), [{ type: "matched", spawn: made, entity: "1v1" }]);
  assert.deepEqual([client.predicted("1v1", "Ship").x, client.shown.entities()], [101, ["0v1", "1v1", refused]]);
  puppet.play(1, () => [report(2, 2)]);
  assert.deepEqual(puppet.told("withdrawn"), [{ type: "withdrawn", spawn: refused }]);
  assert.equal(client.motionStats.rollbacks, 0);
});

test("after a minute with no frames, the picture is at the present", () => {
  const puppet = watching();
  const items = (tick) => [ship({ x: tick % 1000 })];
  puppet.play(50, items);
  const { beginFrame } = puppet.client;
  puppet.client.beginFrame = () => {};
  puppet.play(3000, items);
  puppet.client.beginFrame = beginFrame;
  puppet.play(1, items, (shown) => near(xOf(shown), 50, 2));
});

test("while no frame is drawn, movement does not crowd out the other notifications", () => {
  const { client } = watching({ events: true });
  for (let tick = 1; tick <= 3000; tick++) {
    client.handleDatagram(tick * TICK, packet(tick, tick, ...Array(100).fill(ship({ x: tick % 2 }))));
    while (client.pollEvent());
  }
  client.beginFrame(3001 * TICK);
  const counts = { enter: 0, change: 0 };
  for (let event; (event = client.pollShownEvent());) counts[event.type]++;
  assert.equal(counts.enter, 100);
  assert.ok(counts.change < 2 ** 18);
});
