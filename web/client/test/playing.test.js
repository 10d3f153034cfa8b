// What must agree with the server to the last digit: prediction, poses, safe zones and recordings.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join as joinPath } from "node:path";
import test, { after } from "node:test";
import { fileURLToPath } from "node:url";
import { alarmNotice, pose, safeZonesAt } from "../src/index.js";
import { Playback, Recorder } from "../src/recording/index.js";
import { BINARY, join, serve, until } from "./live.js";

const server = await serve();
const folder = mkdtempSync(joinPath(tmpdir(), "worldcast-"));
after(() => server.stop());
after(() => rmSync(folder, { recursive: true }));

function drain(playback) {
  const events = [];
  for (let event; (event = playback.pollEvent());) events.push(event);
  return events;
}

async function drive(client, inputs, name = "Throttle", fields = { push: 0.3 }) {
  await until(() => {
    client.beginFrame();
    for (; inputs > 0 && client.inputDue; inputs--) client.input(name, fields);
    return inputs === 0;
  });
}

test("each input applies once under loss, and only the server's own push is a rollback", async (t) => {
  const { client, link, avatar } = join(t, server);
  client.interpolate();
  client.predict(["Cart"], (step) => step.set("Cart", { x: step.get("Cart").x + step.input.value.push }));
  await client.ready();
  link.loss = 0.2;
  await drive(client, 80);
  assert.equal(client.predicted(avatar(), "Cart").x, 20);
  await until(() => client.motionStats.unconfirmed === 0 && client.get(avatar(), "Cart").x === 20);
  assert.equal(client.motionStats.rollbacks, 0);

  await client.request("Shove");
  await drive(client, 4);
  await until(() => client.get(avatar(), "Cart").x === 31 && client.predicted(avatar(), "Cart").x === 31);
  assert.equal(client.motionStats.rollbacks, 1);
});

test("far from the origin, a prediction is exact only if it rounds as Luau's vectors do", async (t) => {
  const far = await serve(fileURLToPath(new URL("far", import.meta.url)), "127.0.0.1:0", "--drain", "0");
  t.after(() => far.stop());
  for (const round of [Math.fround, Number]) {
    const { client } = join(t, far);
    client.predict(["Transform"], (step) => {
      step.set("Transform", { position: [round(round(step.get("Transform").position[0]) + round(0.06)), 0, 0] });
    });
    await client.ready();
    await drive(client, 40, "Stride", {});
    await until(() => client.motionStats.unconfirmed === 0);
    assert.equal(client.motionStats.rollbacks === 0, round === Math.fround);
  }
});

test("an attached entity's pose is the server's, with each lock", async (t) => {
  const { client } = join(t, server);
  await client.ready();
  const attached = client.entities("Attachment");
  assert.equal(attached.length, 4);
  for (const entity of attached) {
    const { at, facing } = await client.request("Locate", {}, { entity });
    const { position, rotation } = pose(client, entity);
    assert.ok(Math.hypot(...at.map((part, axis) => part - position[axis])) < 1e-3, `${at} and ${position}`);
    assert.ok(Math.abs(facing.reduce((dot, part, axis) => dot + part * rotation[axis], 0)) > 0.9999);
  }
});

test("a point is in a safe zone exactly when the server says so", async (t) => {
  const { client } = join(t, server);
  await until(() => client.entities("OutlineBox").length > 0);
  const steps = Array.from({ length: 41 }, (_, step) => step / 4 - 1);
  const points = steps.flatMap((x) => steps.flatMap((z) => [0, 4, 4.25].map((y) => [x, y, z])));
  const answers = await client.request("AreSafe", { points });
  assert.deepEqual(
    points.map((point) => safeZonesAt(client, point).length > 0),
    answers,
  );
  assert.ok(answers.includes(true) && answers.includes(false));
});

test("an alarm is shown when it is raised or cleared, but calm is not announced to one who walks in", () => {
  const notice = (raised, initial) =>
    alarmNotice({ get: () => ({ zone: "1v1", raised }) }, { type: "change", component: "Alarm", initial })?.raised;
  assert.deepEqual(
    [notice(true, true), notice(true, false), notice(false, false), notice(false, true)],
    [true, true, false, undefined],
  );
});

async function recordTrip(t) {
  const { client, events, avatar } = join(t, server);
  const recorder = new Recorder(client);
  await client.ready();
  client.call("Shove");
  const start = await new Promise((resolve) => {
    const stop = client.on("change", ({ entity }) => entity === avatar() && resolve(recorder.take(), stop()));
  });
  client.call("Travel");
  await until(() => client.zone === "shed" && client.synced);
  client.disconnect("done");
  await until(() => client.status === "disconnected");
  return { events, file: Buffer.concat([start, recorder.finish()]), yard: new Playback(start).duration };
}

test("a recording plays the notifications that were told, here and in `worldcast replay`", async (t) => {
  const { events, file } = await recordTrip(t);
  const playback = new Playback(file);
  playback.playTo(Infinity);
  assert.deepEqual([drain(playback), playback.ending], [events, "complete"]);

  writeFileSync(joinPath(folder, "trip"), file);
  const printed = execFileSync(BINARY, ["replay", joinPath(folder, "trip"), "--json"], {
    encoding: "utf8",
    stdio: "pipe",
  });
  const entered = printed
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line))
    .filter(({ event }) => event === "enter");
  const entities = (list) => list.map(({ entity }) => entity);
  assert.deepEqual(entities(entered), entities(events.filter(({ type }) => type === "enter")));
});

test("a recording by `worldcast watch` plays here", () => {
  execFileSync(BINARY, ["watch", server.listen, "--seconds", "1", "--record", joinPath(folder, "watched")], {
    stdio: "pipe",
  });
  const playback = new Playback(readFileSync(joinPath(folder, "watched")));
  playback.playTo(Infinity);
  assert.equal(drain(playback)[0].type, "connected");
  assert.equal(playback.client.entities("Attachment").length, 4);
});

test("a seek tells only the difference, back or forth", async (t) => {
  const { file, yard } = await recordTrip(t);
  const playback = new Playback(file);
  const { client } = playback;
  client.interpolate();
  const known = new Set();
  const seek = (time) => {
    playback.seek(time);
    const events = drain(playback);
    for (const { type, entity } of events) {
      if (type === "enter") known.add(entity);
      if (type === "leave") assert.ok(known.delete(entity));
    }
    assert.deepEqual([known, known], [new Set(client.entities()), new Set(client.shown.entities())]);
    return events;
  };
  const x = () =>
    client.get(
      client.entities("Cart").find((cart) => client.owns(cart)),
      "Cart",
    ).x;
  assert.deepEqual([seek(Infinity).at(-1).type, x()], ["synced", 1.5]);
  assert.deepEqual([seek(yard).filter(({ type }) => type === "moved").length, x()], [1, 10]);
  const back = seek(yard - 0.001).filter(({ component }) => component === "Cart");
  assert.deepEqual([back.map(({ fields }) => fields), x()], [[["x"]], 0]);
});

test("a recording that is cut or damaged plays up to that point, and another file is refused", async (t) => {
  const { file } = await recordTrip(t);
  const damaged = Buffer.from(file);
  damaged[file.length - 1] ^= 1;
  for (const [bytes, ending] of [
    [file.subarray(0, -1), "cut"],
    [damaged, "damaged"],
  ]) {
    const playback = new Playback(bytes);
    playback.playTo(Infinity);
    drain(playback);
    assert.deepEqual([playback.ending, playback.client.zone], [ending, "shed"]);
  }
  assert.throws(() => new Playback(Buffer.from("time,id,x,y")), /not a Worldcast recording/);
  assert.throws(() => new Playback(new Uint8Array()), /is empty/);
  assert.throws(() => new Playback(Buffer.from(file).fill(9, 12, 13)), /format 9/);
});
