// What a frame loop costs a client in the `arena` workload, in CPU time and in garbage: `node client/bench/playing.js`.
// It records a session that plays on a real server, and plays it again in fresh processes.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { GCProfiler, deserialize, getHeapStatistics, serialize } from "node:v8";
import WebSocket from "ws";
import { sessionOf } from "../src/client.js";
import { Client, connect } from "../src/index.js";
import { random, serve } from "../test/live.js";

/** In the warm-up, the engine is still compiling. */
const [WARM_UP, TICKS, RUNS] = [200, 900, 5];
const FRAME_TIME = 1000 / 60;
/** The workload's ground and a mover's stride, in 256ths of a centimetre. */
const [SIDE, STRIDE] = [20_000 * 256, 12_800 / 3];

/** The workload's step for an avatar: it turns, walks on, and bounces off the walls. */
function steer(step) {
  const { position, yaw } = step.get("Transform");
  const angle = yaw + step.input.value.turn;
  const [blockedX, blockedY] = [Math.cos(angle), Math.sin(angle)].map((share, axis) => {
    const [from, distance] = [Math.round(position[axis] * 100) * 256 + 128, Math.floor(share * STRIDE + 0.5)];
    const blocked = from + distance < 0 || from + distance >= SIDE;
    position[axis] = ((blocked ? from - distance : from + distance) >> 8) / 100;
    return blocked;
  });
  step.set("Transform", { position, yaw: (blockedX ? Math.PI - angle : angle) * (blockedY ? -1 : 1) });
}

/** Returns a game's frame, which gives the sum of all that it has read. */
function game(client, { plays, reads }) {
  const chance = random(1);
  if (plays) {
    client.interpolate();
    client.predict(["Transform"], steer);
  }
  return (now) => {
    if (plays) client.beginFrame(now);
    while (client.inputDue) client.input("Steer", { turn: (chance() - 0.5) * 0.2 });
    if (!reads) return 0;
    const reader = plays ? client.shown : client;
    let sum = 0;
    for (const entity of reader.entities("Transform")) {
      const { position, yaw } = reader.get(entity, "Transform");
      sum += position[0] + position[1] + position[2] + yaw;
    }
    return sum;
  };
}

const GAMES = {
  "watching, with no reads": { plays: false, reads: false },
  "playing, with no reads": { plays: true, reads: false },
  "watching, and reading all": { plays: false, reads: true },
  "playing, and reading all": { plays: true, reads: true },
};

/** The times of a live client's datagrams and frames, in order, and how its last frame came out. */
export async function record() {
  const server = await serve("arena");
  const [client, steps] = [connect(server.web, { WebSocket }), []];
  const frame = game(client, { plays: true, reads: true });
  client.handleDatagram = (now, bytes) => {
    steps.push({ now, bytes: Uint8Array.from(bytes) });
    Client.prototype.handleDatagram.call(client, now, bytes);
  };
  let sum;
  for (const start = performance.now(); client.stats.ticks < TICKS && client.status !== "disconnected";) {
    await sleep(FRAME_TIME - ((performance.now() - start) % FRAME_TIME) + 1);
    const now = performance.now();
    steps.push({ now });
    sum = frame(now);
  }
  const { rollbacks } = client.motionStats;
  await server.stop();
  return { steps, sum, rollbacks };
}

/** For a tick: microseconds of the process's CPU, with the compiler's and the collector's threads, and bytes allocated. */
function measure(name, { steps, sum, rollbacks }) {
  const client = new Client();
  sessionOf(client).replaying = true;
  const frame = game(client, GAMES[name]);
  let [at, frames, last] = [0, 0, 0];
  const playUntil = (ticks) => {
    for (; at < steps.length && sessionOf(client).stats.ticks < ticks; at++) {
      const { now, bytes } = steps[at];
      if (bytes) client.handleDatagram(now, bytes);
      else [last, frames] = [frame(now), frames + 1];
      while (client.pollEvent());
      while (client.pollTransmit(now));
    }
  };
  playUntil(WARM_UP);
  const collections = new GCProfiler();
  collections.start();
  const [framesBefore, heap, start] = [frames, getHeapStatistics().used_heap_size, process.cpuUsage()];
  playUntil(Infinity);
  const { user, system } = process.cpuUsage(start);
  let bytes = getHeapStatistics().used_heap_size - heap;
  for (const { beforeGC, afterGC } of collections.stop().statistics) {
    bytes += beforeGC.heapStatistics.usedHeapSize - afterGC.heapStatistics.usedHeapSize;
  }
  if (GAMES[name].plays) assert.equal(client.motionStats.rollbacks, rollbacks);
  if (GAMES[name].plays && GAMES[name].reads) assert.ok(Math.abs(last - sum) < 1, `it read ${last}, and not ${sum}`);
  const ticks = client.stats.ticks - WARM_UP;
  return { time: (user + system) / ticks, bytes: bytes / ticks, frames: (frames - framesBefore) / ticks };
}

const SCRIPT = fileURLToPath(import.meta.url);
if (process.argv[1] === SCRIPT && process.argv[2]) {
  console.log(JSON.stringify(measure(process.argv[2], deserialize(readFileSync(0)))));
} else if (process.argv[1] === SCRIPT) {
  const session = await record();
  const [input, results] = [serialize(session), Object.keys(GAMES).map((name) => ({ name, runs: [] }))];
  for (let run = 0; run < RUNS; run++) {
    for (const { name, runs } of results) runs.push(JSON.parse(execFileSync("node", [SCRIPT, name], { input })));
  }
  console.log(`a tick has ${results[0].runs[0].frames.toFixed(2)} frames; rollbacks in all: ${session.rollbacks}`);
  for (const { name, runs } of results) {
    const [times, bytes] = ["time", "bytes"].map((key) =>
      runs.map((run) => Math.round(run[key])).sort((a, b) => a - b),
    );
    console.log(
      `${name}: ${times[RUNS >> 1]} µs (${times[0]} to ${times.at(-1)}), ${bytes[RUNS >> 1]} bytes of garbage`,
    );
  }
}
